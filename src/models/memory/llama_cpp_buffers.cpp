#include "models/memory/llama_cpp_buffers.hpp"

#include "models/engine.hpp"

#include <algorithm>
#include <cmath>

namespace berth::models {
namespace {

constexpr double cell_padding = 256;

/// The masks are freed before the logits are made, but the allocator cannot always reuse the gap.
constexpr double most_lost_to_gaps = 192 * mebibyte;

}  // namespace

std::uint64_t batch_size(const Network& network, const ModelOptions& options) {
    const std::uint64_t each = *options.context / static_cast<std::uint64_t>(options.parallel);
    const std::uint64_t longest = std::min(each, network.longest_sequence().value_or(each));
    return network.takes_input_whole ? std::max(longest, default_batch) : default_batch;
}

LlamaCppBuffers::LlamaCppBuffers(const Network& network, const ModelOptions& options)
    : network_(network),
      sequences_(options.parallel),
      batch_(static_cast<double>(std::min(batch_size(network, options), *options.context))),
      cells_(round_up(
          std::floor(round_up(static_cast<double>(*options.context), cell_padding) / sequences_),
          cell_padding)),
      number_size_(cache_number_size(options)),
      flash_attention_(options.flash_attention) {
    for (const Layer& layer : network.layers) {
        longest_values_ = std::max(longest_values_, layer.kv_heads * layer.value_length);
    }
    sums_.reserve(network.layers.size() + 1);
    sums_.emplace_back();
    for (const Layer& layer : network.layers) {
        const double cache = layer.has_cache ? cached_numbers(layer) * number_size_ : 0;
        const bool runs = sums_.size() + network.draft_layers <= network.layers.size();
        Sums sums = sums_.back();
        sums.weights += layer.weights;
        sums.experts += layer.experts;
        sums.cache += cache + (layer.state * sequences_);
        sums.read += runs ? network.read_by_token(layer) : 0;
        sums_.push_back(sums);
        largest_tensor_ = std::max(largest_tensor_, layer.largest_tensor);
        largest_cache_ = std::max(largest_cache_, cache);
    }
    unpacking_ = number_size_ < 2 ? largest_cache_ / number_size_ * 2 : 0;
    size_compute();
}

double LlamaCppBuffers::cells(const Layer& layer) const {
    if (network_.encoder) {
        return batch_;
    }
    return layer.window > 0 ? round_up(std::min(cells_, layer.window + batch_), cell_padding)
                            : cells_;
}

/// Without flash attention, values are stored transposed and padded to the longest of any layer.
double LlamaCppBuffers::cached_numbers(const Layer& layer) const {
    const double values = flash_attention_ ? layer.kv_heads * layer.value_length : longest_values_;
    return ((layer.kv_heads * layer.key_length) + values) * cells(layer) * sequences_;
}

/// The compute buffer is sized for the peak of live tensors during a batch.
void LlamaCppBuffers::size_compute() {
    const double row = batch_ * sizeof(float);
    const double kept = (3 * network_.width) + network_.inputs_per_token;
    double full_cells = 0;
    double window_cells = 0;
    double step = 0;
    for (const Layer& layer : network_.layers) {
        const double seen = layer.kv_heads > 0 ? cells(layer) : 0;
        double& widest = layer.window > 0 ? window_cells : full_cells;
        widest = std::max(widest, seen);
        const double queries = layer.heads * layer.key_length * (layer.is_latent() ? 3 : 2);
        const double attention = queries + (2 * layer.kv_heads * layer.key_length) +
                                 (flash_attention_ ? 0 : layer.heads * seen);
        const double others = (layer.activations * row) + (3 * layer.state * sequences_);
        step = std::max({step, attention * row, others});
    }
    const double mask = (full_cells + window_cells) * row;
    // Flash attention takes a 16-bit copy of the mask.
    masks_ = mask * (flash_attention_ ? 1.5 : 1);
    inputs_ = mask + (kept * row);
    layer_peak_ = step + masks_ + ((kept + network_.width) * row);
    const bool has_logits = !network_.encoder || !network_.embeds;
    output_peak_ = ((has_logits ? network_.vocabulary : 0) + kept + network_.width) * row;
}

Part LlamaCppBuffers::layers(int first, int end) const {
    const Sums& before = sums_[static_cast<std::size_t>(first)];
    const Sums& after = sums_[static_cast<std::size_t>(end)];
    return {.weights = after.weights - before.weights,
            .cache = after.cache - before.cache,
            .read = after.read - before.read,
            .layers = end - first};
}

Part LlamaCppBuffers::experts(int first, int end) const {
    const double weights = sums_[static_cast<std::size_t>(std::max(first, end))].experts -
                           sums_[static_cast<std::size_t>(first)].experts;
    return {.weights = weights, .read = weights * network_.active_share};
}

double LlamaCppBuffers::compute(bool with_layers, bool with_output) const {
    const double gaps = with_layers ? std::min(masks_, most_lost_to_gaps) : 0;
    return std::max(with_layers ? layer_peak_ : 0, with_output ? output_peak_ + gaps : 0);
}

double LlamaCppBuffers::staging(bool with_cache) const {
    return largest_tensor_ + (with_cache ? largest_cache_ : 0);
}

double LlamaCppBuffers::draft_head() const {
    const double cache = cached_numbers(network_.layers.back()) * number_size_;
    return (cache * static_cast<double>(network_.draft_layers)) + compute(true, true);
}

Part LlamaCppBuffers::whole() const {
    Part part = layers(0, layers());
    part.weights += network_.input + network_.output;
    part.read += network_.output + network_.tied;
    part.compute = compute(true, true);
    return part;
}

}  // namespace berth::models
