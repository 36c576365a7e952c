// A model to run, described by the headers of its files. See docs/models.md.
#pragma once

#include <berth/enums.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace berth {

namespace models {
struct Contents;
}

/// How the model is to be run.
struct ModelOptions {
    std::optional<Engine> engine{};  ///< The default is an engine that can run this kind of model.

    /// Total tokens across all sequences. The default is 4096 per sequence, or the model's trained
    /// context if that is shorter.
    std::optional<std::uint64_t> context{};
    int parallel = 1;             ///< The number of concurrent sequences.
    std::string kv_type = "f16";  ///< As the engine names it: "q8_0", "fp8".
    bool flash_attention = true;

    /// The exact number of GPUs. Requirement::count overrides it. For training, the default is 1.
    std::optional<int> count{};

    // The options below are for the transformers engine, which `train` selects. See
    // docs/training.md.
    /// The type of the loaded weights. The default is the checkpoint's type.
    std::optional<Dtype> dtype{};
    bool packed = false;  ///< True if sequences are packed without padding.
    std::optional<TrainMethod> train{};
    std::optional<int> batch{};  ///< Sequences per GPU per step. The default is 1.
    /// The default is 2048 tokens, or the model's limit if lower.
    std::optional<std::uint64_t> sequence{};
    bool gradient_checkpointing = false;
    Optimizer optimizer = Optimizer::adamw_torch_fused;
    int accumulation = 1;  ///< Steps between updates.
    int lora_rank = 16;
    std::vector<std::string> lora_targets{};  ///< Such as "q_proj". Empty means "all-linear".
    Sharding sharding = Sharding::ddp;

    /// Sizes a checkpoint as llama.cpp would quantise it: "Q4_K_M".
    std::optional<std::string> quant{};

    friend bool operator==(const ModelOptions&, const ModelOptions&) = default;
};

/// Immutable, cheap to copy, and safe to share between threads.
class Model {
public:
    /// Called on the constructing thread, with the number of headers downloaded so far.
    using Progress = std::function<void(std::size_t done, std::size_t total)>;

    /// Reads the headers, never the weights, of a file, a folder, "[hf:]ORG/REPO[:QUANT]" or
    /// "ollama:NAME". Throws Error. A name that is missing from the local Ollama store is not an
    /// error yet, because another node may have the model. `timeout` covers all requests together,
    /// and defaults to 10 minutes.
    Model(std::string reference, ModelOptions options = {}, const Progress& progress = {},
          std::optional<std::chrono::milliseconds> timeout = {});
    Model(const char* reference) : Model(std::string(reference)) {}

    [[nodiscard]] const std::string& reference() const { return reference_; }
    [[nodiscard]] const ModelOptions& options() const { return options_; }

    friend bool operator==(const Model& left, const Model& right) {
        return left.reference_ == right.reference_ && left.options_ == right.options_;
    }

private:
    friend struct models::Contents;

    std::string reference_;
    ModelOptions options_;
    std::shared_ptr<const models::Contents> contents_;
};

}  // namespace berth
