#include "models/kind.hpp"

#include "support/text.hpp"

#include <algorithm>

namespace berth::models {
namespace {

using Words = std::initializer_list<std::string_view>;

bool mentions(std::string_view whole, Words parts) {
    return std::ranges::any_of(parts, [&](auto part) { return text::contains(whole, part); });
}

bool has_any_key(const Metadata& config, Words keys) {
    return std::ranges::any_of(keys, [&](auto key) { return config.has(key); });
}

std::string classes_of(const Metadata& config) {
    return text::join(config.texts("architectures"), " ");
}

}  // namespace

bool gives_no_text(const Metadata& config) {
    const std::string classes = classes_of(config);
    // ChatGLM and some multimodal generators also have class names that end in "Model".
    const bool is_bare = classes.ends_with("Model") && !mentions(classes, {"LM", "DoubleHeads"}) &&
                         !has_any_key(config, {"text_config.model_type", "llm_config.model_type",
                                               "thinker_config.model_type",
                                               "thinker_config.text_config.hidden_size"});
    return is_bare ||
           mentions(classes, {"Classification", "MaskedLM", "QuestionAnswering", "Reward"});
}

std::optional<ModelKind> kind_of(const Metadata& config) {
    const std::string classes = classes_of(config);
    const std::string_view type = config.text("model_type").value_or("");
    // A text generator may also have encoders for images or sound.
    if (mentions(classes, {"CausalLM", "LMHeadModel"}) && type != "whisper") {
        return ModelKind::generator;
    }
    if (mentions(type, {"whisper", "wav2vec2", "hubert", "wavlm", "speech", "moonshine", "vits",
                        "bark", "encodec", "parakeet", "musicgen"}) ||
        mentions(classes, {"ForCTC", "AudioClassification", "AudioFrame", "ForXVector"}) ||
        has_any_key(config, {"num_mel_bins", "conv_dim"})) {
        return ModelKind::speech;
    }
    const bool sees =
        has_any_key(config, {"num_channels", "pretrained_cfg.input_size", "patch_size",
                             "encoder.patch_size", "backbone_config.model_type"});
    if (mentions(classes, {"ImageClassification", "ObjectDetection", "Segmentation", "Depth"}) ||
        mentions(type, {"clip", "siglip"}) || (sees && !config.has("vocab_size"))) {
        return ModelKind::vision;
    }
    if (config.flag("is_encoder_decoder") == true || type.ends_with("t5") ||
        type.ends_with("bart")) {
        return ModelKind::encoder_decoder;
    }
    if (mentions(type, {"bert", "mpnet", "electra"}) || gives_no_text(config)) {
        return ModelKind::encoder;
    }
    const bool has_layers =
        has_any_key(config, {"num_hidden_layers", "n_layer", "n_layers", "num_layers"});
    return has_layers || type == "gemma3_text" ? std::optional(ModelKind::generator) : std::nullopt;
}

bool is_for_diffusers(const Header& header) {
    return header.is_pipeline ||
           has_any_key(header.model.metadata, {"_diffusers_version", "_class_name"});
}

bool is_for_mlx(const Metadata& config) {
    return config.has("quantization.bits") && config.has("quantization.group_size");
}

bool vllm_serves(const Header& header) {
    const auto kind = kind_of(header.model.metadata);
    return !kind || kind == ModelKind::generator || kind == ModelKind::encoder ||
           header.model.metadata.text("model_type") == "whisper";
}

}  // namespace berth::models
