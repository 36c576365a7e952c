// Whether a model fits, where, and how fast it would run. docs/models.md has the rules.
#pragma once

#include <berth/discover.hpp>
#include <berth/inventory.hpp>
#include <berth/model.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace berth {

struct ModelFacts {
    std::string reference{};  ///< A reference that selects exactly this variant.
    std::string format{};     ///< "gguf", "safetensors", "pytorch" or "onnx".
    std::optional<std::string> architecture{};
    std::optional<std::string> quantization{};
    std::uint64_t parameters{};
    std::optional<std::uint64_t> active_parameters{};  ///< Excludes the experts that a token skips.
    std::optional<int> layers{};
    std::optional<std::uint64_t> trained_context{};
    std::optional<ModelKind> kind{};
    /// For an adapter, its base model. The other facts describe that model.
    std::optional<std::string> base{};

    friend bool operator==(const ModelFacts&, const ModelFacts&) = default;
};

/// What the engine allocates when the whole model is on one device, excluding driver overhead. For
/// training, this is the peak size of the live tensors on each GPU.
struct ModelMemory {
    Bytes weights_bytes{};                  ///< Includes the multimodal projector.
    std::optional<Bytes> kv_cache_bytes{};  ///< Includes recurrent state.
    std::optional<Bytes> compute_bytes{};
    std::optional<Bytes> total_bytes{};  ///< The sum of the three above.

    // Only for transformers. Each figure is its own peak, so their sum may exceed `compute_bytes`.
    std::optional<Bytes> gradients_bytes{};
    std::optional<Bytes> optimizer_bytes{};
    std::optional<Bytes> activations_bytes{};

    friend bool operator==(const ModelMemory&, const ModelMemory&) = default;
};

/// The memory that a model uses on one device.
struct PlacedPart {
    std::string id{};
    Bytes bytes{};  ///< The sum of the four below.
    int layers{};
    Bytes weights_bytes{};
    Bytes kv_cache_bytes{};
    Bytes compute_bytes{};
    Bytes overhead_bytes{};  ///< What the driver and the engine take for themselves.
    std::optional<Bytes> available_bytes{};
    std::optional<Bytes> idle_bytes{};  ///< What would be available if nothing else ran.

    // The gradients and optimizer state within `compute_bytes`, at the peak of a training step.
    Bytes gradients_bytes{};
    Bytes optimizer_bytes{};

    friend bool operator==(const PlacedPart&, const PlacedPart&) = default;
};

struct Placement {
    std::string node{};
    Strategy strategy{};
    std::vector<PlacedPart> devices{};  ///< The GPUs, then the CPU if it runs a part of the model.
    std::optional<PlacedPart> host{};   ///< The host memory used when the GPUs run the whole model.
    bool fits_now{};
    bool fits_when_idle{};
    /// The longest context that fits now, or when idle if `fits_now` is false.
    std::optional<std::uint64_t> max_context{};
    std::optional<double> tokens_per_second{};  ///< An estimate, for one short sequence.
    std::vector<std::string> argv{};            ///< Empty for an engine that is a library.
    std::map<std::string, std::string> environment{};

    // Only for transformers: the largest batch at the requested sequence length, and the longest
    // sequence at the requested batch size.
    std::optional<int> max_batch{};
    std::optional<std::uint64_t> max_sequence{};

    // More speed estimates. In 19 cases out of 20, the real speed is between `least` and `most`.
    std::optional<double> least_tokens_per_second{};
    std::optional<double> most_tokens_per_second{};
    std::optional<double> full_context_tokens_per_second{};  ///< When the context is full.
    std::optional<double> prompt_tokens_per_second{};

    friend bool operator==(const Placement&, const Placement&) = default;
};

/// One quantisation of a model: a single file, or a set of shards.
struct Variant {
    ModelFacts model{};
    ModelOptions options{};  ///< With the engine and the context filled in.
    ModelMemory memory{};
    Accuracy accuracy{};
    std::vector<std::string> assumptions{};
    std::optional<bool> fits{};  ///< Whether it fits now. Empty if unknown.
    /// At most 20. Those that fit now come before those that fit when idle.
    std::vector<Placement> placements{};
    std::string reason{};
    /// If it does not fit now, how much the closest placement lacks.
    std::optional<Bytes> short_by_bytes{};
    std::vector<std::string> hints{};     ///< What would make it fit, or fit better.
    std::vector<std::string> warnings{};  ///< Ways in which the command may not do what was asked.
    /// For transformers, the Python calls that the figures assume.
    std::vector<std::string> assumed_calls{};

    friend bool operator==(const Variant&, const Variant&) = default;
};

struct Fit {
    /// Smallest first. fit_known_models() returns them in the order that `berth fit` lists them.
    std::vector<Variant> variants{};
    std::optional<std::size_t> best{};  ///< The index of the variant to run, if any fits now.
    bool complete = true;               ///< See Inventory::complete.
    /// The inventory's diagnostics, plus any model files that were skipped.
    std::vector<Diagnostic> diagnostics{};

    friend bool operator==(const Fit&, const Fit&) = default;
};

/// Pure and deterministic. Throws Error if the model's headers were not found.
[[nodiscard]] Fit fit(const Inventory& inventory, const Model& model);

/// Runs discovery first. Like resolve(), it wakes sleeping GPUs and queries the configured nodes.
[[nodiscard]] Fit fit(const Model& model, const Options& options = {});

/// Returns the best variant of each well-known or locally stored model that fits now. It makes no
/// network request. It uses only the options `context`, `parallel`, `kv_type` and
/// `flash_attention`.
[[nodiscard]] Fit fit_known_models(const Inventory& inventory, const ModelOptions& options = {});

[[nodiscard]] std::string to_json(const Fit& answer);

}  // namespace berth
