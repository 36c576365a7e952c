#include "models/quant/variant.hpp"

#include "models/engine.hpp"
#include "models/kind.hpp"
#include "models/memory/config_defaults.hpp"
#include "models/quant/conversion.hpp"
#include "models/quant/quantize.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <cmath>

namespace berth::models::quant {
namespace {

/// The allowed difference between the config's parameter count and the checkpoint's.
constexpr double count_tolerance = 0.005;

struct CheckpointParts {
    double text_parameters = 0;
    bool has_output = false;
    bool has_tower = false;
    bool has_draft = false;
    bool has_last_keys = false;
};

CheckpointParts parts_of_checkpoint(const Weights& weights, const Metadata& config) {
    const std::uint64_t layers = config.count("num_hidden_layers").value_or(0);
    // The converter drops Gemma 2's copy of the embedding table.
    const bool keeps_output = config.text("model_type") != "gemma2";
    CheckpointParts parts;
    for (const Tensor& tensor : weights.tensors) {
        const std::string_view name = tensor.name;
        const auto layer = layer_after(name, "layers.");
        const bool is_output = name.ends_with("lm_head.weight");
        if (is_of_tower(name) || text::contains(name, "multi_modal_projector") ||
            text::contains(name, "embed_audio")) {
            parts.has_tower = true;
        } else if (text::contains(name, "mtp.") || (layer && *layer >= layers)) {
            parts.has_draft = true;
        } else if (!text::contains(name, "_scale") && (keeps_output || !is_output)) {
            // MXFP4 packs two weights into a byte.
            const double packed = name.ends_with("_blocks") ? 2 : 1;
            parts.text_parameters += packed * static_cast<double>(tensor.elements());
            parts.has_output = parts.has_output || is_output;
            parts.has_last_keys =
                parts.has_last_keys || (layer == layers - 1 && text::contains(name, "k_proj"));
        }
    }
    return parts;
}

void check_convertible(const Header& header) {
    const Metadata& config = header.model.metadata;
    if (header.adapter) {
        refuse_options("--quant is for a whole model, and this is an adapter",
                       "use its base model, " + text::excerpt(header.adapter->base));
    }
    if (header.format != Format::safetensors || gives_no_text(config)) {
        refuse_options("--quant needs a text-generating model in safetensors or GGUF");
    }
    const auto method = config.text("quantization_config.quant_method");
    const bool is_unpacked =
        !method || method == "fp8" || (method == "mxfp4" && config.text("model_type") == "gpt_oss");
    if (!is_unpacked || is_for_mlx(config)) {
        refuse_options("the model is quantised already, as " + text::excerpt(header.quantization),
                       "leave out --quant, or name the original model");
    }
}

void convert_checkpoint(Header& header) {
    check_convertible(header);
    Metadata config = completed_config(header.model);
    const CheckpointParts parts = parts_of_checkpoint(header.model, config);
    config.values["tie_word_embeddings"] = !parts.has_output;
    config.values[stores_unused_keys] = parts.has_last_keys;
    Weights file = converted(config);

    double expected = 0;
    for (const Tensor& tensor : file.tensors) {
        expected += static_cast<double>(tensor.elements());
    }
    if (std::abs(expected - parts.text_parameters) > count_tolerance * expected) {
        refuse_options(text::format("config.json describes {:.0f} parameters, but the files hold "
                                    "{:.0f}, so berth cannot tell how the model would be converted",
                                    expected, parts.text_parameters),
                       "name a GGUF conversion of it, or leave out --quant");
    }
    if (parts.has_tower) {
        header.notes.emplace_back(
            "the image or sound encoder is converted to a separate file, which is not counted");
    }
    if (parts.has_draft) {
        header.notes.emplace_back(
            "the multi-token prediction layers are not counted; if the converter keeps them, pass "
            "it --no-mtp");
    }
    file.path = std::move(header.model.path);
    header.model = std::move(file);
}

}  // namespace

void apply(ModelVariant& variant) {
    Header& header = variant.header;
    const std::string_view mix = mix_name(*variant.options.quant);
    if (header.format != Format::gguf) {
        convert_checkpoint(header);
    } else if (const auto architecture = header.model.metadata.text("general.architecture");
               !is_converted_to(architecture.value_or(""))) {
        refuse_options(text::format("berth has no rule for how llama.cpp quantises '{}'",
                                    text::excerpt(architecture.value_or(""))),
                       "leave out --quant");
    }
    quantize(header.model, mix);
    variant.options.quant = header.quantization = mix;
}

std::string how_to_get_file(const ModelVariant& variant) {
    constexpr std::string_view scheme = "hf:";
    const std::string& reference = variant.network.facts.reference;
    const bool is_converted = variant.header.format == Format::gguf;
    std::string way = text::format("make it with llama.cpp's {}llama-quantize",
                                   is_converted ? "" : "convert_hf_to_gguf.py and ");
    if (reference.starts_with(scheme) && !is_converted) {
        way += text::concat(
            ", or choose a GGUF repository at "
            "https://huggingface.co/models?other=base_model:quantized:",
            text::cut(std::string_view(reference).substr(scheme.size()), '@').first);
    }
    return text::format(
        "there is no command, because the {} file does not exist yet. To get a command, run `berth "
        "fit` on that file. To get the file, {}",
        *variant.options.quant, way);
}

}  // namespace berth::models::quant
