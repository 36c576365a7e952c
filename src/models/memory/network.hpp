// A model's shape, layer by layer: all that the memory rules need, whatever the file's format.
// Sizes are doubles, which are exact for any real model and cannot overflow for a made-up one.
#pragma once

#include <berth/fit.hpp>

#include "models/header.hpp"

namespace berth::models {

inline constexpr double mebibyte = 1 << 20U;
inline constexpr double gibibyte = 1 << 30U;

/// Four times what llama.cpp loads.
inline constexpr double max_layers = 2048;

struct Layer {
    double weights = 0;  ///< With its experts.
    double experts = 0;  ///< The routed experts, of which a token reads a few.
    double largest_tensor = 0;

    // Parts of `weights` that tensor parallelism does not cut evenly.
    double common_weights = 0;  ///< Each GPU has all of them.
    double kv_weights = 0;      ///< Each GPU has those of one head at least.

    double heads = 0;
    double kv_heads = 0;
    double key_length = 0;
    double value_length = 0;  ///< 0 under latent attention, whose key holds the value too.
    double window = 0;        ///< 0 where it attends to the whole context.
    bool has_cache = false;
    double state = 0;         ///< Bytes of recurrent state for each sequence.
    double common_state = 0;  ///< The part of it that all heads share.
    bool is_chunked = false;  ///< Whether the window moves in jumps of its own length.
    double index_bytes = 0;   ///< For each cached token, by which sparse attention picks tokens.
    double compression = 0;   ///< The tokens that share one cached vector, if several do.

    /// The numbers that its feed-forward or recurrent part holds at once, for each token.
    double activations = 0;

    [[nodiscard]] bool is_latent() const { return kv_heads > 0 && value_length == 0; }
};

/// An encoder for images or sound.
struct Projector {
    double weights = 0;
    double activations = 0;  ///< Bytes, for its largest input.
    double scores = 0;       ///< Bytes more without flash attention.
};

struct Network {
    ModelFacts facts{};
    Accuracy accuracy = Accuracy::unknown;
    std::vector<std::string> notes{};

    std::vector<Layer> layers{};   ///< Empty where the accuracy is unknown.
    std::size_t draft_layers = 0;  ///< How many of the last are a built-in draft head.
    double input = 0;              ///< Tables of which a token reads one row.
    double output = 0;
    double tied = 0;    ///< The part of `input` that serves as the output matrix too.
    double common = 0;  ///< Of the weights outside the layers, those that each GPU of a split has.

    /// Of weights that alone are sized, what loading in 16 bits would save.
    double narrowable = 0;
    Projector projector{};
    double width = 0;
    double inputs_per_token = 0;  ///< Numbers kept through all layers, beside the hidden state.
    double vocabulary = 0;
    double active_share = 1;  ///< Of the routed experts.
    double rope_context = 0;  ///< The sequence that `rope_scaling` stretches it to, if any.
    std::optional<std::uint64_t> engines_limit{};  ///< On a sequence, where the engine has its own.
    bool encoder = false;
    bool hears_an_encoder = false;   ///< Whether the layers' `state` is what an encoder gave them.
    bool embeds = false;             ///< Whether its speed cannot be told in tokens a second.
    bool takes_input_whole = false;  ///< Whether an input must fit into one batch.

    [[nodiscard]] double weights() const;
    [[nodiscard]] double bits_per_weight() const;

    /// The longest sequence that the engine takes, else that it was trained for or is stretched to.
    [[nodiscard]] std::optional<std::uint64_t> longest_sequence() const;

    /// The bytes of a layer that one token reads, apart from the cache.
    [[nodiscard]] double read_by_token(const Layer& layer) const {
        return layer.weights - (layer.experts * (1 - active_share)) + (2 * layer.state);
    }
};

Network gguf_network(const Weights& weights, const std::optional<Weights>& projector = {});
Network safetensors_network(const Header& header);

/// With no layers: the facts, and the weights as they would be loaded with those options.
Network weights_network(const Header& header, const ModelOptions& options);

/// The number that follows `marker` in a tensor's name: 7 for "blk." in "blk.7.attn_q.weight".
std::optional<std::size_t> layer_after(std::string_view name, std::string_view marker);

/// Fills in the counts of parameters and layers.
void count_parameters(Network& network, double all, double in_experts);

/// Rounds up, and saturates.
Bytes to_bytes(double size);

inline double to_double(Bytes size) {
    return static_cast<double>(size.count());
}

double round_up(double value, double step);

}  // namespace berth::models
