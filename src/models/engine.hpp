// All that differs from one engine to another. Nothing outside an engine's files asks which it is.
#pragma once

#include "models/memory/rules.hpp"

namespace berth::models {

struct CacheType {
    std::string_view name;
    double size;  ///< The bytes of one number.
};

struct EngineTable {
    std::span<const CacheType> cache_types;

    /// Takes a variant whose header still has its tensors, and whose facts hold only the reference
    /// as it was given, and fills in the rest of it.
    /// Throws Error for a model that the engine cannot load.
    void (*load)(ModelVariant& variant);

    /// Throws Error for options that the engine would refuse.
    void (*check)(const ModelVariant& variant);

    /// Null for an engine under which only the weights are sized.
    std::unique_ptr<Rules> (*make_rules)(const ModelVariant& variant, const ModelOptions& options);

    bool has_command;
};

extern const EngineTable llama_cpp_engine;
extern const EngineTable ollama_engine;
extern const EngineTable vllm_engine;
extern const EngineTable transformers_engine;
extern const EngineTable weights_only_engine;

const EngineTable& table_of(Engine engine);

/// One that can run that model with those options.
Engine default_engine(const Header& header, const ModelOptions& options);

/// For a variant whose accuracy is not unknown.
std::unique_ptr<Rules> make_rules(const ModelVariant& variant, const ModelOptions& options);

/// Throws Error for options that the engine would refuse.
void check_options(const ModelVariant& variant);

/// The cache's types, of any engine.
std::span<const std::string_view> cache_type_names();

/// The bytes of one number in the cache. Throws Error for a type that the engine lacks.
double cache_number_size(const ModelOptions& options);

// For the engines' own use.

[[noreturn]] void refuse_options(const std::string& message, const std::string& hint = "");

/// Says which engine the model is for.
[[noreturn]] void refuse_model(const ModelVariant& variant);

/// For an engine that does not train.
void refuse_transformers_options(const ModelOptions& options);

/// 4096 tokens for each sequence, or what the model was trained for if that is less.
void fill_in_context(ModelVariant& variant);

}  // namespace berth::models
