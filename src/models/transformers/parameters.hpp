// A model's parameters once it is loaded, quantised and given adapters.
#pragma once

#include <berth/model.hpp>

#include "models/transformers/architecture.hpp"
#include "models/transformers/tape.hpp"

namespace berth::models::torch {

struct Linear {
    double inputs = 0;  ///< 0 if the module is absent.
    double outputs = 0;
    double experts = 1;
    Tensor weight{};
    bool is_in_4_bits = false;
    double rank = 0;  ///< 0 without an adapter.
    Tensor lora_a{};
    Tensor lora_b{};
};

/// If `up` is absent, `gate` holds both matrices. If `gate` is absent, the part is two matrices and
/// an activation.
struct FeedForward {
    Linear gate{};
    Linear up{};
    Linear down{};
};

struct LayerParameters {
    LayerGroup group{};
    Linear query{};  ///< If `key` is absent, this holds all three.
    Linear key{};
    Linear value{};
    Linear attention_out{};
    FeedForward dense{};  ///< In a layer with experts, the shared expert.
    Linear router{};
    FeedForward experts{};
};

/// In bytes, over all parameters.
struct Totals {
    double weights = 0;
    double gradients = 0;
    double optimizer_state = 0;
    double optimizer_scratch = 0;

    // The units in which FSDP gathers weights.
    double largest_layer = 0;
    double outside_layers = 0;
};

/// Whether FSDP divides the parameters among several GPUs.
bool shards(const ModelOptions& options);

class Parameters {
public:
    /// The options must have their defaults filled in.
    Parameters(const Architecture& model, const ModelOptions& options);

    /// Returns a new weight on each call, because each norm has its own.
    [[nodiscard]] Tensor norm_weight() const;

    /// The first and last layers are modelled separately, because the peaks occur there.
    std::vector<LayerParameters> layers;
    Tensor embedding;
    Tensor positions;
    Linear transform;  ///< Between an encoder and its output.
    Linear output;
    Totals totals;

private:
    Tensor add(double rows, double columns, int size, bool is_trained, bool is_embedding = false);
    void add_optimizer(double rows, double columns, int size, bool is_embedding);
    [[nodiscard]] bool is_target(std::string_view name) const;
    void add_adapter(Linear& linear, double rank);
    Linear add_matrix(double inputs, double outputs, double experts);
    Linear add_linear(std::string_view name, double inputs, double outputs);
    FeedForward add_feed_forward(double inner);
    LayerParameters add_layer(LayerGroup group);
    void add_head();

    const Architecture& model_;
    const ModelOptions& options_;
    bool trains_all_;
    int stored_size_;   ///< Bytes per unquantised weight.
    int compute_size_;  ///< FSDP gathers 32-bit weights as 16-bit ones, except under QLoRA.
    double times_ = 1;
    double gathered_ = 0;
};

}  // namespace berth::models::torch
