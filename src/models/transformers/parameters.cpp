#include "models/transformers/parameters.hpp"

#include <algorithm>
#include <utility>

namespace berth::models::torch {
namespace {

/// Half a byte, a byte of scale for each 64 weights, and a 32-bit scale for each 256 of those.
constexpr double nf4_size = 0.5 + (1.0 / 64) + (4.0 / 64 / 256);

/// bitsandbytes keeps smaller tensors in 32 bits, and has a 32-bit scale for each 256 numbers.
constexpr double least_8_bit_count = 4096;
constexpr double state_size_in_8_bits = 1 + (4.0 / 256);

/// prepare_model_for_kbit_training casts all unquantised weights to 32 bits.
int stored_size_for(const ModelOptions& options) {
    return options.train == TrainMethod::qlora || options.dtype == Dtype::fp32 ? single : half;
}

}  // namespace

bool shards(const ModelOptions& options) {
    return options.train && options.sharding == Sharding::fsdp && options.count > 1;
}

Parameters::Parameters(const Architecture& model, const ModelOptions& options)
    : model_(model),
      options_(options),
      trains_all_(options.train == TrainMethod::full),
      stored_size_(stored_size_for(options)),
      compute_size_(shards(options) && options.train != TrainMethod::qlora ? half : stored_size_) {
    std::vector<LayerGroup> groups = model.layers;
    LayerGroup first = groups.front();
    first.count = 1;
    --groups.front().count;
    LayerGroup last = groups.back();
    last.count = std::min(last.count, 1.0);
    groups.back().count -= last.count;
    groups.insert(groups.begin(), first);
    groups.push_back(last);
    for (const LayerGroup& group : groups) {
        if (group.count > 0) {
            times_ = group.count;
            layers.push_back(add_layer(group));
            totals.largest_layer = std::max(totals.largest_layer, std::exchange(gathered_, 0));
        }
    }
    times_ = 1;
    embedding = add(model.vocabulary, model.width, stored_size_, trains_all_, true);
    if (model.family.learns_positions) {
        positions = add(model.positions, model.width, stored_size_, trains_all_, true);
    }
    add_head();
    totals.outside_layers = gathered_;
    totals.weights += (model.idle_parameters * stored_size_) + model.adapter_bytes;
}

Tensor Parameters::norm_weight() const {
    return Tape::parameter(model_.width, compute_size_, trains_all_);
}

Tensor Parameters::add(double rows, double columns, int size, bool is_trained, bool is_embedding) {
    const double count = rows * columns;
    const int computed_size = shards(options_) ? std::min(size, compute_size_) : size;
    totals.weights += times_ * count * size;
    gathered_ += count * computed_size;
    if (is_trained) {
        totals.gradients += times_ * count * size;
        add_optimizer(rows, columns, size, is_embedding);
    }
    return Tape::parameter(count, computed_size, is_trained);
}

void Parameters::add_optimizer(double rows, double columns, int size, bool is_embedding) {
    const double count = rows * columns;
    double state = 0;
    switch (options_.optimizer) {
        case Optimizer::adamw_torch:
            // This optimizer takes the square roots of all second moments at once.
            totals.optimizer_scratch += times_ * count * size;
            [[fallthrough]];
        case Optimizer::adamw_torch_fused:
            state = 2 * count * size;
            break;
        case Optimizer::adamw_bnb_8bit:
            // Trainer keeps the embeddings' state in 32 bits.
            state = 2 * count *
                    (is_embedding || count < least_8_bit_count ? single : state_size_in_8_bits);
            break;
        case Optimizer::adafactor:
            // One parameter at a time: two 32-bit temporaries, and copies of it and its gradient.
            totals.optimizer_scratch =
                std::max(totals.optimizer_scratch, count * single * (size == single ? 2 : 4));
            state = (rows + columns) * single;
            break;
        case Optimizer::sgd:
            break;
    }
    totals.optimizer_state += times_ * state;
}

bool Parameters::is_target(std::string_view name) const {
    const auto names_it = [&](const std::string& target) { return is_named(name, target); };
    if (!options_.train || trains_all_) {
        return false;
    }
    return options_.lora_targets.empty() ? name != "lm_head"
                                         : std::ranges::any_of(options_.lora_targets, names_it);
}

/// peft keeps adapters in 32 bits.
void Parameters::add_adapter(Linear& linear, double rank) {
    linear.rank = rank;
    linear.lora_a = add(rank * linear.experts, linear.inputs, single, true);
    linear.lora_b = add(linear.outputs, rank * linear.experts, single, true);
}

Linear Parameters::add_matrix(double inputs, double outputs, double experts) {
    Linear linear{inputs, outputs, experts};
    linear.is_in_4_bits = options_.train == TrainMethod::qlora || model_.is_in_4_bits;
    if (linear.is_in_4_bits) {
        totals.weights += times_ * experts * inputs * outputs * nf4_size;
        gathered_ += experts * inputs * outputs * nf4_size;
    } else {
        linear.weight = add(experts * outputs, inputs, stored_size_, trains_all_);
    }
    return linear;
}

Linear Parameters::add_linear(std::string_view name, double inputs, double outputs) {
    if (name.empty()) {
        return {};
    }
    Linear linear = add_matrix(inputs, outputs, 1);
    if (is_target(name)) {
        add_adapter(linear, options_.lora_rank);
    }
    return linear;
}

FeedForward Parameters::add_feed_forward(double inner) {
    const Names& names = model_.family.names;
    return {add_linear(names.gate, model_.width, names.up.empty() ? 2 * inner : inner),
            add_linear(names.up, model_.width, inner), add_linear(names.down, inner, model_.width)};
}

LayerParameters Parameters::add_layer(LayerGroup group) {
    const Names& names = model_.family.names;
    const double width = model_.width;
    const double queries = model_.heads * model_.head_length;
    const double keys = model_.kv_heads * model_.head_length;
    LayerParameters layer{
        group, add_linear(names.query, width, names.key.empty() ? queries + (2 * keys) : queries),
        add_linear(names.key, width, keys), add_linear(names.value, width, keys),
        add_linear(names.attention_out, queries, width)};
    // The layer's norms and biases.
    add(model_.family.norm == Norm::layer ? 13 : 2, width, stored_size_, trains_all_);
    if (!group.has_experts) {
        layer.dense = add_feed_forward(model_.inner);
        return layer;
    }
    if (model_.shared_expert_inner > 0) {
        layer.dense = add_feed_forward(model_.shared_expert_inner);
    }
    layer.router = add_linear("mlp.gate", width, model_.experts);
    FeedForward& experts = layer.experts;
    experts.gate = add_matrix(width, 2 * model_.expert_inner, model_.experts);
    experts.down = add_matrix(model_.expert_inner, width, model_.experts);
    // peft doubles the rank for a matrix that fuses two of the checkpoint's.
    if (is_target(names.gate) || is_target("w1")) {
        add_adapter(experts.gate, 2.0 * options_.lora_rank);
    }
    if (is_target(names.down) || is_target("w2")) {
        add_adapter(experts.down, options_.lora_rank);
    }
    return layer;
}

void Parameters::add_head() {
    if (model_.head == Head::classifier) {
        // peft trains all weights of a new head.
        transform = {model_.width, model_.is_encoder() ? model_.width : 1};
        transform.weight =
            add(transform.outputs, model_.width, stored_size_, options_.train.has_value());
        return;
    }
    if (model_.head == Head::masked_token) {
        transform = add_linear("dense", model_.width, model_.width);
    }
    output = {model_.width, model_.vocabulary};
    output.weight = model_.is_tied
                        ? embedding
                        : add(model_.vocabulary, model_.width, stored_size_, trains_all_);
    if (is_target("lm_head")) {
        add_adapter(output, options_.lora_rank);
    }
}

}  // namespace berth::models::torch
