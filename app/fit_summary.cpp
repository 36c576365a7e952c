#include "fit_summary.hpp"

#include "support/format.hpp"
#include "support/text.hpp"

namespace berth::app {
namespace {

std::string count_text(std::uint64_t count) {
    const auto number = static_cast<double>(count);
    if (number >= 1e9) {
        return text::format("{:.1f}B", number / 1e9);
    }
    return number >= 1e6 ? text::format("{:.0f}M", number / 1e6) : std::to_string(count);
}

std::string model_text(const ModelFacts& model) {
    std::vector<std::string> facts;
    if (model.base) {
        facts.push_back("an adapter for " + *model.base);
    }
    facts.push_back(model.architecture.value_or("an unknown architecture"));
    if (model.kind && model.kind != ModelKind::generator) {
        facts.emplace_back(model.kind == ModelKind::encoder_decoder ? "encoder-decoder"
                                                                    : to_string(*model.kind));
    }
    facts.push_back(model.quantization.value_or(model.format));
    if (model.format != "onnx") {
        facts.push_back(count_text(model.parameters) + " parameters");
    }
    if (model.active_parameters && model.active_parameters < model.parameters) {
        facts.push_back(count_text(*model.active_parameters) + " active");
    }
    return text::format("{} ({})", model.reference, text::join(facts, ", "));
}

std::string engine_text(const Variant& variant) {
    const ModelOptions& options = variant.options;
    std::vector<std::string> parts{std::string(to_string(*options.engine))};
    if (options.train && !variant.memory.total_bytes) {
        parts.push_back(text::concat(to_string(*options.train), " training"));
    } else if (options.train) {
        parts.push_back(text::format(
            "{} training on {} of {} tokens", to_string(*options.train),
            text::counted(static_cast<std::size_t>(options.batch.value_or(1)), "sequence"),
            options.sequence.value_or(0)));
    } else if (options.context && variant.memory.total_bytes) {
        parts.push_back(
            text::format("{} tokens in {}", *options.context,
                         text::counted(static_cast<std::size_t>(options.parallel), "sequence")));
    }
    if (options.train && options.count > 1) {
        parts.push_back(text::format("on each of {} GPUs under {}", *options.count,
                                     to_string(options.sharding)));
    }
    if (options.dtype && variant.memory.total_bytes) {
        parts.emplace_back(to_string(*options.dtype));
    } else if (variant.memory.kv_cache_bytes > Bytes{}) {
        parts.push_back(options.kv_type + " cache");
    }
    if (!options.flash_attention) {
        parts.emplace_back("flash attention off");
    }
    return text::join(parts, ", ");
}

std::string needs_text(const Variant& variant) {
    const ModelMemory& memory = variant.memory;
    const std::string weights = to_string(memory.weights_bytes) + " of weights";
    if (!memory.total_bytes) {
        return weights + ", plus an unknown amount of working memory";
    }
    if (!variant.options.train) {
        const Bytes cache = memory.kv_cache_bytes.value_or(Bytes{});
        return text::format("{}: {}, {}{} to compute", to_string(*memory.total_bytes), weights,
                            cache != Bytes{} ? to_string(cache) + " of cache, " : "",
                            to_string(memory.compute_bytes.value_or(Bytes{})));
    }
    return text::format(
        "{} at the peak: {}, {} for the optimizer, and at most {} of gradients and {} of "
        "activations",
        to_string(*memory.total_bytes), weights,
        to_string(memory.optimizer_bytes.value_or(Bytes{})),
        to_string(memory.gradients_bytes.value_or(Bytes{})),
        to_string(memory.activations_bytes.value_or(Bytes{})));
}

}  // namespace

void print_summary(const Terminal& out, const Variant& variant) {
    out.paragraph("Model:  ", model_text(variant.model), Style::bold);
    out.paragraph("Engine: ", engine_text(variant), Style::bold);
    out.paragraph("Needs:  ", needs_text(variant), Style::bold);
    if (variant.memory.total_bytes) {
        out.paragraph("        ", "plus an overhead on each device");
    }
}

}  // namespace berth::app
