// Everything that differs between engines. Code outside an engine's own files never checks which
// engine it has.
#pragma once

#include "models/memory/rules.hpp"

namespace berth::models {

struct CacheType {
    std::string_view name;
    double size;  ///< Bytes per number.
};

struct EngineTable {
    std::span<const CacheType> cache_types;

    /// Completes a variant. On entry its header still has its tensors, and its facts hold only the
    /// reference. Throws Error if the engine cannot load the model.
    void (*load)(ModelVariant& variant);

    /// Throws Error for options that the engine would refuse.
    void (*check)(const ModelVariant& variant);

    /// Null for an engine for which berth sizes only the weights.
    std::unique_ptr<Rules> (*make_rules)(const ModelVariant& variant, const ModelOptions& options);

    bool has_command;
};

extern const EngineTable llama_cpp_engine;
extern const EngineTable ollama_engine;
extern const EngineTable vllm_engine;
extern const EngineTable transformers_engine;
extern const EngineTable weights_only_engine;

const EngineTable& table_of(Engine engine);

/// An engine that can run this model with these options.
Engine default_engine(const Header& header, const ModelOptions& options);

/// The variant's accuracy must not be `unknown`.
std::unique_ptr<Rules> make_rules(const ModelVariant& variant, const ModelOptions& options);

/// Throws Error for options that the engine would refuse.
void check_options(const ModelVariant& variant);

/// The cache types of all engines.
std::span<const std::string_view> cache_type_names();

/// Bytes per number in the cache. Throws Error if the engine lacks the cache type.
double cache_number_size(const ModelOptions& options);

// Helpers for the engines. Each `refuse_` function throws an Error.

[[noreturn]] void refuse_options(const std::string& message, const std::string& hint = "");

/// The message names the engine that can run the model.
[[noreturn]] void refuse_model(const ModelVariant& variant);

/// For an engine that does not train.
void refuse_transformers_options(const ModelOptions& options);

/// Defaults the context to 4096 tokens per sequence, or the trained context if that is shorter.
void fill_in_context(ModelVariant& variant);

}  // namespace berth::models
