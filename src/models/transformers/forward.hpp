// The forward passes of transformers 5.17, peft 0.22 and bitsandbytes, on a tape of sizes.
#pragma once

#include "models/transformers/parameters.hpp"

namespace berth::models::torch {

/// Each statement mirrors one in those libraries, so that tensors have the same lifetimes.
class Forward {
public:
    /// Keeps references to all four arguments. The options must have their defaults filled in.
    Forward(Tape& tape, const Architecture& model, const Parameters& parameters,
            const ModelOptions& options);

    /// The forward pass as Trainer runs it.
    Tensor loss();

    /// The first pass of generate(), or an encoder's only one.
    void infer();

private:
    Tensor hidden_states();
    Tensor embed();
    void make_masks(int size);
    Tensor layer(const LayerParameters& parameters, const Tensor& x);
    Tensor logits(Tensor x);

    Tensor norm(const Tensor& x, double length);
    Tensor norm(const Tensor& x) { return norm(x, model_.width); }
    Tensor linear(const Linear& layer, const Tensor& x);
    Tensor linear_in_4_bits(const Linear& layer, const Tensor& x);
    Tensor activate(const Tensor& x);
    Tensor soft_cap(Tensor x);
    Tensor rotate(const Tensor& x);
    Tensor attention(const LayerParameters& layer, const Tensor& x, Tensor& scores);
    Tensor repeat_heads(const Tensor& x);
    Tensor fused_attention(const Tensor& query, Tensor key, Tensor value, bool has_mask);
    Tensor eager_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                           Tensor& scores);
    Tensor feed_forward(const LayerParameters& layer, const Tensor& x);
    Tensor dense(const FeedForward& layer, const Tensor& x);
    Tensor experts(const LayerParameters& layer, const Tensor& x);
    Tensor expert_weights(const Linear& layer);
    Tensor grouped(const Linear& layer, const Tensor& weights, const Tensor& x);
    [[nodiscard]] bool needs_mask(bool has_window) const;

    Tape& tape_;
    const Architecture& model_;
    const Parameters& parameters_;
    const ModelOptions& options_;
    bool trains_;
    double batch_;
    double sequence_;
    double tokens_;
    int embedding_size_;
    std::vector<Tensor> shared_;  ///< The masks and the rotary tables.
};

}  // namespace berth::models::torch
