#include "models/vllm/checkpoint.hpp"

#include "models/transformers/architecture.hpp"
#include "models/vllm/support.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::models::vllm {
namespace {

/// The classes that vLLM has dropped, by the last release that ran them.
struct DroppedClasses {
    std::string_view last_release;
    std::string_view names;
};

constexpr auto dropped_classes = std::to_array<DroppedClasses>({
    {"0.9.2", "Phi3SmallForCausalLM"},
    {"0.10.2",
     "DonutForConditionalGeneration MllamaForConditionalGeneration MotifForCausalLM "
     "Phi4FlashForCausalLM"},
    {"0.12", "Phi4MultimodalForCausalLM"},
    {"0.22", "JAISLMHeadModel"},
    {"0.23",
     "BaiChuanForCausalLM BaichuanForCausalLM BambaForCausalLM Dots1ForCausalLM "
     "ErnieForSequenceClassification ErnieForTokenClassification ErnieModel "
     "InternLM2VEForCausalLM InternLMForCausalLM MiniMaxForCausalLM MiniMaxM1ForCausalLM "
     "MiniMaxText01ForCausalLM MiniMaxVL01ForConditionalGeneration "
     "OpenPanguVLForConditionalGeneration QWenLMHeadModel QwenVLForConditionalGeneration "
     "Tarsier2ForConditionalGeneration XverseForCausalLM"},
    {"0.24",
     "AquilaForCausalLM AquilaModel AyaVisionForConditionalGeneration Grok1ForCausalLM "
     "Grok1ModelForCausalLM MantisForConditionalGeneration "
     "MusicFlamingoForConditionalGeneration TarsierForConditionalGeneration"},
    {"0.25", "FuyuForCausalLM PersimmonForCausalLM TeleChatForCausalLM"},
    {"0.26", "OuroForCausalLM Plamo2ForCausalLM"},
    {"0.28",
     "ArcticForCausalLM ChameleonForConditionalGeneration Cheers "
     "CheersForConditionalGeneration Fairseq2LlamaForCausalLM "
     "FireRedLIDForConditionalGeneration GritLM HCXVisionForCausalLM MPTForCausalLM "
     "MptForCausalLM PrithviGeoSpatialMAE RWForCausalLM StableLMEpochForCausalLM"},
    {"0.33", "KeyeForConditionalGeneration KeyeVL1_5ForConditionalGeneration"},
    {"0.34",
     "DbrxForCausalLM FalconMambaForCausalLM JambaForCausalLM JambaForSequenceClassification "
     "MambaForCausalLM TeleChat2ForCausalLM TeleChat3ForCausalLM TeleFLMForCausalLM"},
});

/// The values of `quant_method` that vLLM supports.
constexpr auto known_methods = std::to_array<std::string_view>(
    {"auto-round", "awq", "compressed-tensors", "experts_int8", "fbgemm_fp8", "fp8", "gptq",
     "humming", "modelopt", "mxfp4", "mxfp8", "quark", "torchao", "w4afp8"});

std::optional<std::string_view> last_release_for(const Metadata& config) {
    const std::vector<std::string> classes = config.texts("architectures");
    for (const auto& [last_release, names] : dropped_classes) {
        if (!classes.empty() && holds(text::split(names, ' '), classes.front())) {
            return last_release;
        }
    }
    return std::nullopt;
}

/// Names the quantisation if vLLM does not support it. Otherwise empty.
std::string unread_quantization(const Metadata& config) {
    const std::string method =
        text::lower(config.text("quantization_config.quant_method").value_or(""));
    if (!method.empty() && !holds(known_methods, method)) {
        return "the quantisation " + text::excerpt(method);
    }
    if (method != "gptq") {
        return {};
    }
    if (config.flag("quantization_config.desc_act") == true &&
        config.number("quantization_config.group_size") > 0) {
        return "GPTQ with desc_act";
    }
    const auto bits = config.count("quantization_config.bits").value_or(4);
    const bool is_usual =
        (bits == 4 || bits == 8) && config.flag("quantization_config.sym") != false;
    return is_usual ? "" : "GPTQ other than symmetric 4 or 8 bits";
}

}  // namespace

std::vector<std::string> checkpoint_warnings(const Metadata& config) {
    std::vector<std::string> all;
    if (const auto last = last_release_for(config)) {
        all.push_back(text::format(
            "the command needs vLLM {} or older: later releases have dropped this architecture",
            *last));
    }
    if (const std::string unread = unread_quantization(config); !unread.empty()) {
        all.push_back(
            text::format("the command needs a plugin or older release: vLLM {} itself "
                         "does not load {}",
                         release, unread));
    }
    if (config.has("auto_map.AutoConfig") &&
        !torch::is_known_type(config.text("model_type").value_or(""))) {
        all.emplace_back(
            "the model includes its own code. If vLLM does not know the model's type, the command "
            "needs --trust-remote-code, which runs that code");
    }
    return all;
}

}  // namespace berth::models::vllm
