// The attention of a forward pass.
#include "models/transformers/forward.hpp"

namespace berth::models::torch {

/// x * cos + rotate_half(x) * sin. The tables have the embeddings' type.
Tensor Forward::rotate(const Tensor& x) {
    const Tensor table{0, embedding_size_};
    const Tensor first = tape_.multiply(x, table);
    Tensor second = tape_.scale(x);
    second = tape_.multiply(second, table);
    return tape_.add(first, second);
}

Tensor Forward::attention(const LayerParameters& layer, const Tensor& x, Tensor& scores) {
    const QueryNorm query_norm = model_.family.query_norm;
    const auto project = [&](const Linear& projection) {
        Tensor result = linear(projection, x);
        if (query_norm == QueryNorm::none) {
            return result;
        }
        return norm(result,
                    query_norm == QueryNorm::each_head ? model_.head_length : projection.outputs);
    };
    Tensor query = project(layer.query);
    Tensor key;
    Tensor value;
    if (layer.key.inputs == 0) {
        key = tape_.view(query, tokens_ * model_.kv_heads * model_.head_length);
        value = tape_.view(query, key.count);
        query = tape_.view(query, tokens_ * model_.heads * model_.head_length);
    } else {
        key = project(layer.key);
        value = linear(layer.value, x);
    }
    if (!model_.family.learns_positions) {
        const Tensor rotated = rotate(query);
        key = rotate(key);
        query = rotated;
    }
    if (!trains_ && !model_.is_encoder()) {
        key = tape_.keep_in_cache(key);
        value = tape_.keep_in_cache(value);
    }
    // No fused kernel supports 32-bit numbers with fewer key heads than query heads.
    const bool has_mask = needs_mask(layer.group.has_window);
    const bool has_no_kernel =
        !trains_ && query.size == single && !has_mask && model_.kv_heads != model_.heads;
    Tensor result = options_.flash_attention && !has_no_kernel
                        ? fused_attention(query, key, value, has_mask)
                        : eager_attention(query, key, value, scores);
    scores = options_.flash_attention ? Tensor{} : scores;
    return linear(layer.attention_out, result);
}

Tensor Forward::repeat_heads(const Tensor& x) {
    const double count = x.count / model_.kv_heads * model_.heads;
    if (model_.kv_heads == model_.heads) {
        return x;
    }
    return model_.kv_heads == 1 ? tape_.view(x, count) : tape_.apply({{x}, count, x.size});
}

/// With a mask, the keys are repeated for each head, and each layer saves the mask as numbers.
Tensor Forward::fused_attention(const Tensor& query, Tensor key, Tensor value, bool has_mask) {
    if (has_mask) {
        key = repeat_heads(key);
        value = repeat_heads(value);
    }
    const std::vector inputs{tape_.autocast(query, half), tape_.autocast(key, half),
                             tape_.autocast(value, half)};
    const int size = inputs.front().size;
    std::vector saved = inputs;
    saved.push_back(tape_.empty(has_mask ? tokens_ * sequence_ : 0, size));
    saved.push_back(tape_.empty(tokens_ * model_.heads, single));
    return tape_.apply({inputs, query.count, size, saved, true});
}

Tensor Forward::eager_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                Tensor& scores) {
    // A batched product needs every head in memory.
    const auto expand = [&](const Tensor& x) {
        return x.count == query.count ? x : tape_.apply({{x}, query.count, x.size});
    };
    const Tensor keys = expand(key);
    const Tensor values = expand(value);
    scores = tape_.matmul(query, keys, tokens_ * model_.heads * sequence_);
    scores = tape_.scale(scores);
    if (model_.caps_scores) {
        scores = soft_cap(std::move(scores));
    }
    if (!model_.is_encoder() || needs_mask(false)) {
        scores = tape_.add(scores, {0, model_.is_encoder() && trains_ ? single : embedding_size_});
    }
    const bool widens = trains_ || !model_.family.learns_positions;
    Tensor chances = widens ? tape_.cast(scores, single) : scores;
    chances = tape_.apply({{chances}, chances.count, chances.size, {}, true});
    scores = model_.is_encoder() ? chances : tape_.cast(chances, query.size);
    chances = {};
    scores = tape_.dropout(scores, trains_ && model_.drops_scores);
    return tape_.scale(tape_.matmul(scores, values, query.count));
}

}  // namespace berth::models::torch
