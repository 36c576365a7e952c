#include "models/engine.hpp"

#include "models/kind.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth::models {
namespace {

/// llama.cpp never shrinks a context below this.
constexpr std::uint64_t default_context = 4096;

}  // namespace

const EngineTable& table_of(Engine engine) {
    switch (engine) {
        case Engine::llama_cpp:
            return llama_cpp_engine;
        case Engine::ollama:
            return ollama_engine;
        case Engine::vllm:
            return vllm_engine;
        case Engine::transformers:
            return transformers_engine;
        default:
            return weights_only_engine;
    }
}

Engine default_engine(const Header& header, const ModelOptions& options) {
    if (header.format == Format::gguf || options.quant) {
        return Engine::llama_cpp;
    }
    if (header.format == Format::onnx) {
        return Engine::onnxruntime;
    }
    if (is_for_diffusers(header)) {
        return Engine::diffusers;
    }
    if (is_for_mlx(header.model.metadata)) {
        return Engine::mlx;
    }
    const bool is_for_pytorch =
        options.dtype || options.packed || header.adapter || header.format == Format::pytorch;
    return is_for_pytorch || !vllm_serves(header) ? Engine::transformers : Engine::vllm;
}

std::unique_ptr<Rules> make_rules(const ModelVariant& variant, const ModelOptions& options) {
    std::unique_ptr<Rules> rules = table_of(*options.engine).make_rules(variant, options);
    rules->count = options.count;
    return rules;
}

void check_options(const ModelVariant& variant) {
    cache_number_size(variant.options);
    table_of(*variant.options.engine).check(variant);
    if (variant.options.quant && variant.options.engine != Engine::llama_cpp) {
        refuse_options(
            text::format("--quant is for llama.cpp, not {}", to_string(*variant.options.engine)),
            "leave out --quant, or leave out both --engine and --train");
    }
}

std::span<const std::string_view> cache_type_names() {
    static const std::vector<std::string_view> names = [] {
        std::vector<std::string_view> found;
        for (const EngineTable* engine : {&llama_cpp_engine, &vllm_engine}) {
            for (const CacheType& type : engine->cache_types) {
                add_once(found, type.name);
            }
        }
        return found;
    }();
    return names;
}

double cache_number_size(const ModelOptions& options) {
    std::vector<std::string_view> known;
    for (const CacheType& type : table_of(*options.engine).cache_types) {
        if (type.name == options.kv_type) {
            return type.size;
        }
        known.push_back(type.name);
    }
    refuse_options(text::format("{} has no cache type '{}'", to_string(*options.engine),
                                text::excerpt(options.kv_type)),
                   "its cache types are " + text::join(known, ", "));
}

void refuse_options(const std::string& message, const std::string& hint) {
    throw Error(ErrorCode::invalid_argument, message, hint);
}

void refuse_model(const ModelVariant& variant) {
    const std::string_view able = to_string(default_engine(variant.header, {}));
    const bool trains = variant.options.train.has_value();
    refuse_options(
        text::format("{} cannot {} this model, which is for {}", to_string(*variant.options.engine),
                     trains ? "train" : "run", able),
        trains ? "berth can size training only for text models, from their original safetensors"
               : "leave out --engine");
}

void refuse_transformers_options(const ModelOptions& options) {
    if (options.train || options.dtype || options.packed) {
        refuse_options(text::format("--train, --dtype and --packed are for transformers, not {}",
                                    to_string(*options.engine)),
                       "give --engine transformers, or leave them out");
    }
}

void fill_in_context(ModelVariant& variant) {
    ModelOptions& options = variant.options;
    const Network& network = variant.network;
    const std::uint64_t each =
        std::min({network.facts.trained_context.value_or(default_context),
                  network.engines_limit.value_or(default_context), default_context});
    options.context = options.context.value_or(each * static_cast<std::uint64_t>(options.parallel));
}

}  // namespace berth::models
