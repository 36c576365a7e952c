#include "models/transformers/forward.hpp"

#include <algorithm>

namespace berth::models::torch {

Forward::Forward(Tape& tape, const Architecture& model, const Parameters& parameters,
                 const ModelOptions& options)
    : tape_(tape),
      model_(model),
      parameters_(parameters),
      options_(options),
      trains_(options.train.has_value()),
      batch_(trains_ ? *options.batch : options.parallel),
      sequence_(trains_ ? static_cast<double>(*options.sequence)
                        : static_cast<double>(*options.context) / batch_),
      tokens_(batch_ * sequence_),
      embedding_size_(parameters.embedding.size) {}

Tensor Forward::loss() {
    if (model_.head == Head::classifier) {
        const Tensor states = hidden_states();
        return linear(parameters_.transform, tape_.view(states, batch_ * model_.width));
    }
    Tensor states = hidden_states();
    const Tensor scores = logits(states);
    Tensor widened = tape_.cast(scores, single);
    const Tensor logarithms = tape_.apply({{widened}, widened.count, single, {}, true});
    Tensor result = tape_.apply({{logarithms}, 1, single});
    widened = {};
    states = {};
    tape_.leave_autocast();
    // Trainer converts the outputs to 32 bits, and drops them before the backward pass.
    static_cast<void>(tape_.empty(scores.size == single ? 0 : scores.count, single));
    return result;
}

void Forward::infer() {
    const Tensor states = hidden_states();
    if (model_.head == Head::masked_token) {
        logits(states);
    } else if (model_.head == Head::next_token) {
        logits(tape_.view(states, batch_ * model_.width));
    }
}

Tensor Forward::logits(Tensor x) {
    if (model_.head == Head::masked_token) {
        x = linear(parameters_.transform, x);
        x = activate(x);
        x = norm(x);
    }
    x = linear(parameters_.output, x);
    return model_.caps_logits ? soft_cap(std::move(x)) : x;
}

Tensor Forward::embed() {
    Tensor x = tape_.apply({{parameters_.embedding}, tokens_ * model_.width, embedding_size_});
    if (trains_ && options_.gradient_checkpointing) {
        tape_.require_gradient(x);
    }
    if (model_.family.learns_positions) {
        x = tape_.add(
            x, tape_.apply({{parameters_.positions}, sequence_ * model_.width, embedding_size_}));
    }
    x = model_.is_encoder() ? norm(x) : x;
    return tape_.dropout(x, trains_ && model_.drops_embeddings);
}

bool Forward::needs_mask(bool has_window) const {
    return (batch_ > 1 && !options_.packed) || (has_window && sequence_ >= model_.window);
}

void Forward::make_masks(int size) {
    const bool is_padded = needs_mask(false);
    for (const bool has_window : {false, true}) {
        if (std::ranges::count(model_.layers, has_window, &LayerGroup::has_window) == 0) {
            continue;
        }
        if (!options_.flash_attention && (is_padded || !model_.is_encoder())) {
            shared_.push_back(tape_.empty(tokens_ * sequence_, size));
        } else if (needs_mask(has_window)) {
            shared_.push_back(tape_.empty((is_padded ? tokens_ : sequence_) * sequence_, 1));
        }
    }
    if (!model_.family.learns_positions) {
        shared_.push_back(tape_.empty(2 * sequence_ * model_.head_length, size));
    }
}

Tensor Forward::hidden_states() {
    const Tensor embeddings = embed();
    make_masks(embeddings.size);
    Tensor x = embeddings;
    for (const LayerParameters& each : parameters_.layers) {
        Tape::Block block = [this, &each](const Tensor& input) { return layer(each, input); };
        if (trains_ && options_.gradient_checkpointing) {
            block = [this, block](const Tensor& input) { return tape_.checkpoint(block, input); };
        }
        x = tape_.repeat(each.group.count, block, std::move(x));
    }
    x = model_.is_encoder() ? x : norm(x);
    // Gradient checkpointing needs these again in the backward pass.
    if (!options_.gradient_checkpointing) {
        shared_.clear();
    }
    return x;
}

Tensor Forward::layer(const LayerParameters& parameters, const Tensor& x) {
    const Layout layout = model_.family.layout;
    const bool drops = trains_ && model_.drops_branches;
    const bool norms_before = layout != Layout::after && layout != Layout::after_sum;
    const bool norms_after = layout == Layout::after || layout == Layout::before_and_after;
    const bool is_parallel = layout == Layout::parallel || layout == Layout::parallel_with_one_norm;
    const auto join = [&](const Tensor& residual, Tensor branch) {
        branch = tape_.dropout(branch, drops);
        branch = norms_after ? norm(branch) : branch;
        branch = tape_.add(residual, branch);
        return layout == Layout::after_sum ? norm(branch) : branch;
    };

    Tensor scores;  // Eager attention returns them, so they last as long as the layer runs.
    Tensor input = norms_before ? norm(x) : x;
    const Tensor middle = join(x, attention(parameters, input, scores));
    if (layout != Layout::parallel_with_one_norm) {
        input = is_parallel ? x : middle;
        input = norms_before ? norm(input) : input;
    }
    Tensor branch = feed_forward(parameters, input);
    input = {};
    return join(middle, std::move(branch));
}

Tensor Forward::norm(const Tensor& x, double length) {
    const Tensor weight = parameters_.norm_weight();
    if (model_.family.norm == Norm::layer) {
        const Tensor input = tape_.autocast(x, single);
        return tape_.apply({{input, weight}, input.count, input.size, {input}});
    }
    Tensor wide = tape_.cast(x, single);
    Tensor squares = tape_.apply({{wide}, wide.count, single, {wide}, false, 2 * wide.bytes()});
    const Tensor factors = tape_.apply({{squares}, x.count / length, single, {}, true});
    squares = {};
    wide = tape_.multiply(wide, factors);
    if (model_.family.norm == Norm::rms) {
        return tape_.multiply(weight, tape_.cast(wide, x.size));
    }
    wide = tape_.multiply(weight, wide);
    return tape_.cast(wide, x.size);
}

/// The weight is unpacked temporarily in each pass, and nothing is saved.
Tensor Forward::linear_in_4_bits(const Linear& layer, const Tensor& x) {
    const double matrix = layer.inputs * layer.outputs;
    const Tensor input = tape_.cast(x, half);
    Tensor unpacked = tape_.empty(matrix, half);
    const Tensor result = tape_.apply(
        {{input}, x.count / layer.inputs * layer.outputs, half, {}, false, matrix * half});
    unpacked = {};
    return tape_.cast(result, x.size);
}

Tensor Forward::linear(const Linear& layer, const Tensor& x) {
    const double rows = x.count / layer.inputs;
    Tensor result = layer.is_in_4_bits ? linear_in_4_bits(layer, x)
                                       : tape_.matmul(x, layer.weight, rows * layer.outputs);
    if (layer.rank == 0) {
        return result;
    }
    // peft widens the input for its adapter, and autocast then saves a copy for each adapter.
    const Tensor input = layer.is_in_4_bits ? x : tape_.cast(x, single);
    Tensor update = tape_.matmul(input, layer.lora_a, rows * layer.rank);
    update = tape_.matmul(update, layer.lora_b, rows * layer.outputs);
    update = tape_.scale(update);
    return tape_.add(result, update);
}

Tensor Forward::activate(const Tensor& x) {
    if (!model_.has_unfused_gelu) {
        return tape_.apply({{x}, x.count, x.size, {x}});
    }
    // 0.5 * x * (1 + tanh(a * (x + b * pow(x, 3))))
    const Tensor halved = tape_.scale(x);
    Tensor term = tape_.autocast(x, single);
    term = tape_.apply({{term}, term.count, term.size, {term}, false, 2 * term.bytes()});
    term = tape_.scale(term);
    term = tape_.add(x, term);
    term = tape_.scale(term);
    term = tape_.apply({{term}, term.count, term.size, {}, true});
    term = tape_.add(term, {});
    return tape_.multiply(halved, term);
}

/// cap * tanh(x / cap)
Tensor Forward::soft_cap(Tensor x) {
    x = tape_.scale(x);
    x = tape_.apply({{x}, x.count, x.size, {}, true});
    return tape_.scale(x);
}

Tensor Forward::feed_forward(const LayerParameters& layer, const Tensor& x) {
    if (!layer.group.has_experts) {
        return dense(layer.dense, x);
    }
    if (layer.dense.down.inputs == 0) {
        return experts(layer, x);
    }
    const Tensor shared = dense(layer.dense, x);
    const Tensor routed = experts(layer, x);
    const Tensor gate = tape_.apply({{x}, tokens_, shared.size});
    return tape_.add(routed, tape_.multiply(gate, shared));
}

Tensor Forward::dense(const FeedForward& layer, const Tensor& x) {
    Tensor inner;
    if (layer.gate.inputs == 0) {
        inner = linear(layer.up, x);
        inner = activate(inner);
    } else if (layer.up.inputs == 0) {
        const Tensor both = linear(layer.gate, x);
        const Tensor gate = tape_.view(both, both.count / 2);
        inner = tape_.multiply(activate(gate), tape_.view(gate, gate.count));
        return linear(layer.down, inner);
    } else {
        inner = linear(layer.gate, x);
        inner = activate(inner);
        inner = tape_.multiply(inner, linear(layer.up, x));
    }
    return linear(layer.down, inner);
}

/// peft merges an adapter into a copy of all experts' weights.
Tensor Forward::expert_weights(const Linear& layer) {
    if (layer.rank == 0 || layer.is_in_4_bits) {
        return layer.weight;
    }
    const int size = layer.weight.size;
    const Tensor left = tape_.cast(layer.lora_a, size);
    const Tensor right = tape_.cast(layer.lora_b, size);
    return tape_.apply({{left, right}, layer.weight.count, size, {left, right}});
}

/// Autocast does not apply to a grouped product.
Tensor Forward::grouped(const Linear& layer, const Tensor& weights, const Tensor& x) {
    if (layer.is_in_4_bits) {
        return linear(layer, x);
    }
    const Tensor input = tape_.cast(x, weights.size);
    return tape_.apply({{input, weights},
                        x.count / layer.inputs * layer.outputs,
                        weights.size,
                        {weights.gradient ? input : Tensor{}, weights}});
}

Tensor Forward::experts(const LayerParameters& layer, const Tensor& x) {
    const double rows = tokens_ * model_.used_experts;
    const Tensor scores = linear(layer.router, x);
    const Tensor chances = tape_.apply({{scores}, scores.count, single, {}, true});
    // Only Mixtral keeps the chosen experts' routing weights in 32 bits.
    const Tensor shares =
        tape_.apply({{chances}, rows, model_.family.type == "mixtral" ? single : scores.size});
    const Tensor first_weights = expert_weights(layer.experts.gate);
    const Tensor second_weights = expert_weights(layer.experts.down);

    // Each token is copied for each of its experts, and every product is masked into a new tensor.
    const Tensor sorted = tape_.apply({{x}, rows * model_.width, x.size});
    Tensor inner = grouped(layer.experts.gate, first_weights, sorted);
    inner = tape_.scale(inner);
    {
        const Tensor gate = tape_.view(inner, inner.count / 2);
        inner = tape_.multiply(activate(gate), tape_.view(gate, gate.count));
    }
    inner = grouped(layer.experts.down, second_weights, inner);
    inner = tape_.scale(inner);
    Tensor weighted = tape_.multiply(inner, shares);
    weighted = tape_.scale(weighted);
    return tape_.cast(tape_.apply({{weighted}, x.count, weighted.size}), x.size);
}

}  // namespace berth::models::torch
