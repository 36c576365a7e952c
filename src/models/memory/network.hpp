// A model's shape, layer by layer: everything that the memory rules need, independent of the file
// format. Sizes are doubles, which are exact for any real model and cannot overflow on a corrupt
// one.
#pragma once

#include <berth/fit.hpp>

#include "models/header.hpp"

namespace berth::models {

inline constexpr double mebibyte = 1 << 20U;
inline constexpr double gibibyte = 1 << 30U;

/// Four times llama.cpp's limit.
inline constexpr double max_layers = 2048;

struct Layer {
    double weights = 0;  ///< Includes the experts.
    double experts = 0;  ///< The routed experts, of which a token reads a few.
    double largest_tensor = 0;

    // Parts of `weights` that tensor parallelism does not split evenly.
    double common_weights = 0;  ///< Copied whole to every GPU.
    double kv_weights = 0;      ///< Every GPU holds at least one head's worth.

    double heads = 0;
    double kv_heads = 0;
    double key_length = 0;
    double value_length = 0;  ///< 0 under latent attention, whose key holds the value too.
    double window = 0;        ///< 0 if the layer attends to the whole context.
    bool has_cache = false;
    double state = 0;         ///< Bytes of recurrent state for each sequence.
    double common_state = 0;  ///< The part of `state` that all heads share.
    bool is_chunked = false;  ///< Whether the window moves in jumps of its own length.
    double index_bytes = 0;   ///< Sparse attention's index, per cached token.
    double compression = 0;   ///< The tokens that share one cached vector, if several do.

    /// How many numbers the feed-forward or recurrent part holds at once, per token.
    double activations = 0;

    [[nodiscard]] bool is_latent() const { return kv_heads > 0 && value_length == 0; }
};

/// An encoder for images or sound.
struct Projector {
    double weights = 0;
    double activations = 0;  ///< Bytes, for its largest input.
    double scores = 0;       ///< Extra bytes without flash attention.
};

struct Network {
    ModelFacts facts{};
    Accuracy accuracy = Accuracy::unknown;
    std::vector<std::string> notes{};

    std::vector<Layer> layers{};   ///< Empty where the accuracy is unknown.
    std::size_t draft_layers = 0;  ///< How many of the last layers form a built-in draft head.
    double input = 0;              ///< Embedding tables. A token reads one row of each.
    double output = 0;
    double tied = 0;    ///< The part of `input` that serves as the output matrix too.
    double common = 0;  ///< The weights outside the layers that are copied to every GPU of a split.

    /// If only the weights are sized: the bytes that loading them in 16 bits would save.
    double narrowable = 0;
    Projector projector{};
    double width = 0;
    double inputs_per_token = 0;  ///< Numbers kept through all layers, beside the hidden state.
    double vocabulary = 0;
    double active_share = 1;  ///< The fraction of routed experts that a token uses.
    double rope_context = 0;  ///< The sequence length that `rope_scaling` allows, if any.
    std::optional<std::uint64_t> engines_limit{};  ///< The engine's own limit on sequence length.
    bool encoder = false;
    bool has_cross_attention = false;  ///< Whether the layers' `state` is an encoder's output.
    bool embeds = false;               ///< Whether tokens per second is meaningless for this model.
    bool takes_input_whole = false;    ///< Whether an input must fit into one batch.

    [[nodiscard]] double weights() const;
    [[nodiscard]] double bits_per_weight() const;

    /// The engine's limit if it has one. Otherwise the trained context, or its `rope_scaling`
    /// extension.
    [[nodiscard]] std::optional<std::uint64_t> longest_sequence() const;

    /// The bytes of a layer that one token reads, apart from the cache.
    [[nodiscard]] double read_by_token(const Layer& layer) const {
        return layer.weights - (layer.experts * (1 - active_share)) + (2 * layer.state);
    }
};

Network gguf_network(const Weights& weights, const std::optional<Weights>& projector = {});
Network safetensors_network(const Header& header);

/// A network without layers: only the facts, and the weights as these options would load them.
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
