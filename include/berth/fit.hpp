// Whether a model fits, where, and how fast it would run. docs/fit.md has the rules.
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
    std::string reference{};  ///< Names this variant alone.
    std::string format{};     ///< "gguf", "safetensors", "pytorch" or "onnx".
    std::optional<std::string> architecture{};
    std::optional<std::string> quantization{};
    std::uint64_t parameters{};
    std::optional<std::uint64_t> active_parameters{};  ///< Without the experts that a token skips.
    std::optional<int> layers{};
    std::optional<std::uint64_t> trained_context{};
    std::optional<ModelKind> kind{};
    std::optional<std::string> base{};  ///< For an adapter, the model that the other facts are of.

    friend bool operator==(const ModelFacts&, const ModelFacts&) = default;
};

/// What the engine allocates with all of the model on one device, without a driver's overhead. In
/// training it is the peak of live tensors on each GPU.
struct ModelMemory {
    Bytes weights_bytes{};                  ///< With a projector's.
    std::optional<Bytes> kv_cache_bytes{};  ///< With recurrent state.
    std::optional<Bytes> compute_bytes{};
    std::optional<Bytes> total_bytes{};  ///< The sum of the three above.

    // Under transformers. Each is at its own largest, so together they may exceed `compute_bytes`.
    std::optional<Bytes> gradients_bytes{};
    std::optional<Bytes> optimizer_bytes{};
    std::optional<Bytes> activations_bytes{};

    friend bool operator==(const ModelMemory&, const ModelMemory&) = default;
};

/// A model's part of one device.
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

    // The parts of `compute_bytes` that are not activations, at the peak of a training step.
    Bytes gradients_bytes{};
    Bytes optimizer_bytes{};

    friend bool operator==(const PlacedPart&, const PlacedPart&) = default;
};

struct Placement {
    std::string node{};
    Strategy strategy{};
    std::vector<PlacedPart> devices{};  ///< The GPUs, then the CPU if it runs a part of the model.
    std::optional<PlacedPart> host{};   ///< What the host holds where the GPUs run it all.
    bool fits_now{};
    bool fits_when_idle{};
    std::optional<std::uint64_t> max_context{};  ///< Now if it fits now, and otherwise when idle.
    std::optional<double> tokens_per_second{};   ///< An estimate, for one short sequence.
    std::vector<std::string> argv{};             ///< Empty for an engine that is a library.
    std::map<std::string, std::string> environment{};

    // Under transformers, each with the other as it was asked for.
    std::optional<int> max_batch{};
    std::optional<std::uint64_t> max_sequence{};

    // More estimates. The real speed lies between the first two 19 times in 20.
    std::optional<double> least_tokens_per_second{};
    std::optional<double> most_tokens_per_second{};
    std::optional<double> full_context_tokens_per_second{};  ///< Once the context has filled.
    std::optional<double> prompt_tokens_per_second{};

    friend bool operator==(const Placement&, const Placement&) = default;
};

/// One file or set of shards: one quantisation of a repository.
struct Variant {
    ModelFacts model{};
    ModelOptions options{};  ///< With the engine and the context filled in.
    ModelMemory memory{};
    Accuracy accuracy{};
    std::vector<std::string> assumptions{};
    std::optional<bool> fits{};           ///< Whether it fits now. Empty where that is unknown.
    std::vector<Placement> placements{};  ///< Those that fit now, then when idle; 20 at most.
    std::string reason{};
    std::optional<Bytes> short_by_bytes{};     ///< Of the nearest miss, where it does not fit now.
    std::vector<std::string> hints{};          ///< What would make it fit, or fit better.
    std::vector<std::string> warnings{};       ///< Where the command may not do what was asked.
    std::vector<std::string> assumed_calls{};  ///< Under transformers, as Python.

    friend bool operator==(const Variant&, const Variant&) = default;
};

struct Fit {
    /// The smallest first. Those of fit_known_models() are in the order of its list.
    std::vector<Variant> variants{};
    std::optional<std::size_t> best{};      ///< The variant to run, if any fits now.
    bool complete = true;                   ///< As in the inventory.
    std::vector<Diagnostic> diagnostics{};  ///< The inventory's, and files that were left out.

    friend bool operator==(const Fit&, const Fit&) = default;
};

/// Pure and deterministic. Throws Error for a model whose headers could not be found.
[[nodiscard]] Fit fit(const Inventory& inventory, const Model& model);

/// Discovers first, as resolve() does: it wakes sleeping GPUs, and asks the configured nodes.
[[nodiscard]] Fit fit(const Model& model, const Options& options = {});

/// The well-known models and those on this disk that fit now, each as its best variant. It sends no
/// request. Of the options it heeds the context, the sequences and the cache.
[[nodiscard]] Fit fit_known_models(const Inventory& inventory, const ModelOptions& options = {});

[[nodiscard]] std::string to_json(const Fit& answer);

}  // namespace berth
