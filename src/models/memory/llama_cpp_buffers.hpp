// The sizes of llama.cpp's buffers, for any run of a model's layers.
#pragma once

#include "models/memory/rules.hpp"

namespace berth::models {

inline constexpr std::uint64_t default_batch = 512;

/// The default batch, or a whole sequence for a model that cannot split its input.
std::uint64_t batch_size(const Network& network, const ModelOptions& options);

class LlamaCppBuffers {
public:
    /// Keeps a reference to the network.
    LlamaCppBuffers(const Network& network, const ModelOptions& options);

    [[nodiscard]] int layers() const { return static_cast<int>(sums_.size()) - 1; }

    /// The weights, cache and reads of the layers from `first` up to `end`.
    [[nodiscard]] Part layers(int first, int end) const;

    /// Like layers(), but only for the routed experts.
    [[nodiscard]] Part experts(int first, int end) const;

    /// The compute buffer of a device that runs layers, the output, or both.
    [[nodiscard]] double compute(bool with_layers, bool with_output) const;

    /// One copy of a batch's inputs: the attention masks and the embeddings.
    [[nodiscard]] double inputs() const { return inputs_; }

    /// The extra memory that a GPU needs to run a batch through a layer whose weights are on the
    /// CPU.
    [[nodiscard]] double staging(bool with_cache) const;

    /// What a GPU needs to unpack one layer's quantised cache.
    [[nodiscard]] double unpacking() const { return unpacking_; }

    /// What the built-in draft head would add if it were turned on.
    [[nodiscard]] double draft_head() const;

    [[nodiscard]] Part whole() const;

private:
    struct Sums {
        double weights = 0;
        double experts = 0;
        double cache = 0;
        double read = 0;
    };

    [[nodiscard]] double cells(const Layer& layer) const;
    [[nodiscard]] double cached_numbers(const Layer& layer) const;
    void size_compute();

    const Network& network_;
    double sequences_;
    double batch_;
    double cells_;  ///< The capacity of each sequence, in tokens.
    double number_size_;
    bool flash_attention_;
    double longest_values_ = 0;
    std::vector<Sums> sums_;  ///< Prefix sums over the layers.

    double masks_ = 0;
    double inputs_ = 0;
    double layer_peak_ = 0;
    double output_peak_ = 0;
    double largest_tensor_ = 0;
    double largest_cache_ = 0;
    double unpacking_ = 0;
};

}  // namespace berth::models
