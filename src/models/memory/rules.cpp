#include "models/memory/rules.hpp"

#include "core/device.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace berth::models {
namespace {

struct CacheType {
    Engine engine;
    std::string_view name;
    double size;
};

/// llama.cpp's quantised types come in blocks of this many numbers.
constexpr double block = 32;
constexpr int most_llama_cpp_sequences = 256;

constexpr auto cache_types = std::to_array<CacheType>({{Engine::llama_cpp, "f32", 4},
                                                       {Engine::llama_cpp, "f16", 2},
                                                       {Engine::llama_cpp, "bf16", 2},
                                                       {Engine::llama_cpp, "q8_0", 34 / block},
                                                       {Engine::llama_cpp, "q5_1", 24 / block},
                                                       {Engine::llama_cpp, "q5_0", 22 / block},
                                                       {Engine::llama_cpp, "q4_1", 20 / block},
                                                       {Engine::llama_cpp, "q4_0", 18 / block},
                                                       {Engine::llama_cpp, "iq4_nl", 18 / block},
                                                       {Engine::vllm, "f16", 2},
                                                       {Engine::vllm, "bf16", 2},
                                                       {Engine::vllm, "auto", 2},
                                                       {Engine::vllm, "fp8", 1},
                                                       {Engine::vllm, "fp8_e4m3", 1},
                                                       {Engine::vllm, "fp8_e5m2", 1}});

[[noreturn]] void refuse_options(const std::string& message, const std::string& hint = "") {
    throw Error(ErrorCode::invalid_argument, message, hint);
}

void check_for_llama_cpp(const ModelVariant& variant, bool quantised) {
    if (variant.header.format != Format::gguf) {
        refuse_options("llama.cpp runs GGUF files, and this model is in safetensors",
                       "choose a GGUF conversion of it, or the engine vllm");
    }
    if (variant.options.parallel > most_llama_cpp_sequences) {
        refuse_options(
            text::format("llama.cpp runs {} sequences at most", most_llama_cpp_sequences));
    }
    if (quantised && !variant.options.flash_attention) {
        refuse_options("llama.cpp needs flash attention for a quantised cache");
    }
    for (const Layer& layer : variant.network.layers) {
        const bool whole_blocks =
            std::fmod(layer.key_length, block) == 0 && std::fmod(layer.value_length, block) == 0;
        if (quantised && layer.has_cache && !whole_blocks) {
            refuse_options(
                text::format("llama.cpp cannot quantise the cache of this model, since the "
                             "length of its heads is no multiple of {}",
                             block));
        }
    }
}

void check_for_vllm(const ModelVariant& variant) {
    const auto sequences = static_cast<std::uint64_t>(variant.options.parallel);
    const auto longest = variant.network.longest_sequence();
    if (longest && *variant.options.context / sequences > *longest) {
        refuse_options(
            text::format("vLLM refuses more than the {} tokens a sequence that this model allows",
                         *longest),
            text::format("give --context {} or less", *longest * sequences));
    }
}

}  // namespace

std::span<const std::string_view> cache_type_names() {
    static const std::vector<std::string_view> names = [] {
        std::vector<std::string_view> found;
        for (const CacheType& type : cache_types) {
            add_once(found, type.name);
        }
        return found;
    }();
    return names;
}

std::optional<double> cache_number_size(Engine engine, std::string_view type) {
    for (const CacheType& each : cache_types) {
        if (each.engine == engine && each.name == type) {
            return each.size;
        }
    }
    return std::nullopt;
}

void check_options(const ModelVariant& variant) {
    const Engine engine = *variant.options.engine;
    const auto size = cache_number_size(engine, variant.options.kv_type);
    if (!size) {
        std::vector<std::string_view> known;
        for (const CacheType& each : cache_types) {
            if (each.engine == engine) {
                known.push_back(each.name);
            }
        }
        refuse_options(text::format("{} has no cache type '{}'", to_string(engine),
                                    text::excerpt(variant.options.kv_type)),
                       "it has " + text::join(known, ", "));
    }
    if (engine == Engine::llama_cpp) {
        check_for_llama_cpp(variant, *size < 2);
    } else {
        check_for_vllm(variant);
    }
}

std::unique_ptr<Rules> make_rules(const ModelVariant& variant, const ModelOptions& options) {
    return options.engine == Engine::vllm ? vllm_rules(variant, options)
                                          : llama_cpp_rules(variant, options);
}

std::optional<Bytes> memory_of(const Device& device, When when) {
    const Memory& memory = device.memory;
    if (when == When::now) {
        return device.usable() ? memory.available_bytes : Bytes{};
    }
    if (!memory.total_bytes) {
        return memory.available_bytes;
    }
    return std::max(*memory.total_bytes - memory.reserved_bytes.value_or(Bytes{}),
                    memory.available_bytes.value_or(Bytes{}));
}

std::optional<double> Rules::room(const Device& device, When when) const {
    const auto bytes = memory_of(device, when);
    return bytes ? std::optional(to_double(*bytes)) : std::nullopt;
}

std::optional<double> Rules::shortfall(const Plan& plan, When when) const {
    double lacking = 0;
    double shared = 0;
    for (std::size_t index = 0; index < plan.gpus.size(); ++index) {
        const auto has = room(*plan.gpus[index], when);
        if (!has) {
            return std::nullopt;
        }
        const double needs = plan.parts[index].total();
        lacking += std::max(needs - *has, 0.0);
        shared += draws_on_host(*plan.gpus[index]) ? std::min(needs, *has) : 0;
    }
    // A CPU that is leased whole still has memory to lend to a job that runs on GPUs.
    std::optional<double> host_has;
    if (plan.host != nullptr && (plan.runs_on_cpu() || plan.host->usable() || when == When::idle)) {
        host_has = room(*plan.host, when);
    }
    if (!host_has) {
        return plan.runs_on_cpu() ? std::nullopt : std::optional(lacking);
    }
    return lacking + std::max(plan.host_part.total() + shared - *host_has, 0.0);
}

}  // namespace berth::models
