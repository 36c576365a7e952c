// A model to run, known by its headers. docs/fit.md describes it.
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
    std::optional<Engine> engine{};  ///< By default one that can run that kind of model.

    /// Tokens over all sequences. By default 4096 for each, or what the model was trained for if
    /// that is less.
    std::optional<std::uint64_t> context{};
    int parallel = 1;             ///< Sequences at once.
    std::string kv_type = "f16";  ///< As the engine names it: "q8_0", "fp8".
    bool flash_attention = true;

    /// Exactly so many GPUs, unless the need has a count. For training it is 1 by default.
    std::optional<int> count{};

    // For the engine transformers, which `train` implies. docs/training.md describes them.
    std::optional<Dtype> dtype{};  ///< Of the weights as loaded. By default the checkpoint's.
    bool packed = false;           ///< Whether no sequence is padded.
    std::optional<TrainMethod> train{};
    std::optional<int> batch{};               ///< Sequences on each GPU in one step. By default 1.
    std::optional<std::uint64_t> sequence{};  ///< By default 2048 tokens, or the model's limit.
    bool gradient_checkpointing = false;
    Optimizer optimizer = Optimizer::adamw_torch_fused;
    int accumulation = 1;  ///< Steps between updates.
    int lora_rank = 16;
    std::vector<std::string> lora_targets{};  ///< Such as "q_proj". Empty is "all-linear".
    Sharding sharding = Sharding::ddp;

    /// Sizes a checkpoint as llama.cpp would quantise it: "Q4_K_M".
    std::optional<std::string> quant{};

    friend bool operator==(const ModelOptions&, const ModelOptions&) = default;
};

/// Immutable, cheap to copy, and safe to share between threads.
class Model {
public:
    /// Told how many of a download's headers have arrived, on the constructing thread.
    using Progress = std::function<void(std::size_t done, std::size_t total)>;

    /// Reads the headers, never the weights, of a file, a folder, "[hf:]ORG/REPO[:QUANT]" or
    /// "ollama:NAME". Throws Error. A name that Ollama's store here lacks is no error yet, since
    /// another node may hold it. `timeout` is for all requests together; 10 minutes by default.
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
