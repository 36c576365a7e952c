// diffusers, MLX and ONNX Runtime. berth has no rules for them, so it sizes only the weights.
#include "models/engine.hpp"
#include "support/format.hpp"

#include <array>

namespace berth::models {
namespace {

constexpr std::array plain_cache{CacheType{"f16", 2}};

void load_weights_only(ModelVariant& variant) {
    if (variant.options.engine != default_engine(variant.header, {})) {
        refuse_model(variant);
    }
    variant.network = weights_network(variant.header, variant.options);
    variant.network.notes.push_back(
        text::format("berth has no rules for {}, so only the weights are sized",
                     to_string(*variant.options.engine)));
    if (variant.options.engine == Engine::mlx) {
        variant.network.notes.emplace_back(
            "the checkpoint is for Apple's MLX; vLLM and transformers cannot load it");
    }
}

void check_weights_only(const ModelVariant& variant) {
    ModelOptions options = variant.options;
    if (options.engine == Engine::diffusers) {
        options.dtype.reset();
    }
    refuse_transformers_options(options);
}

}  // namespace

const EngineTable weights_only_engine{plain_cache, load_weights_only, check_weights_only, nullptr,
                                      false};

}  // namespace berth::models
