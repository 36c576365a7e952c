#include <berth/fit.hpp>

#include "core/json_output.hpp"

namespace berth {

static void write(json::Writer& writer, const ModelOptions& options) {
    writer.begin_object();
    writer.member("engine", options.engine);
    writer.member("context", options.context);
    writer.member("parallel", options.parallel);
    writer.member("kv_type", options.kv_type);
    writer.member("flash_attention", options.flash_attention);
    writer.member("count", options.count);
    writer.member("dtype", options.dtype);
    writer.member("packed", options.packed);
    writer.member("train", options.train);
    writer.member("batch", options.batch);
    writer.member("sequence", options.sequence);
    writer.member("gradient_checkpointing", options.gradient_checkpointing);
    writer.member("optimizer", options.optimizer);
    writer.member("accumulation", options.accumulation);
    writer.member("lora_rank", options.lora_rank);
    writer.member("lora_targets", options.lora_targets);
    writer.member("sharding", options.sharding);
    writer.member("quant", options.quant);
    writer.end_object();
}

static void write(json::Writer& writer, const ModelFacts& model) {
    writer.begin_object();
    writer.member("reference", model.reference);
    writer.member("format", model.format);
    writer.member("architecture", model.architecture);
    writer.member("quantization", model.quantization);
    writer.member("parameters", model.parameters);
    writer.member("active_parameters", model.active_parameters);
    writer.member("layers", model.layers);
    writer.member("trained_context", model.trained_context);
    writer.member("kind", model.kind);
    writer.member("base", model.base);
    writer.end_object();
}

static void write(json::Writer& writer, const ModelMemory& memory) {
    writer.begin_object();
    writer.member("weights_bytes", memory.weights_bytes);
    writer.member("kv_cache_bytes", memory.kv_cache_bytes);
    writer.member("compute_bytes", memory.compute_bytes);
    writer.member("total_bytes", memory.total_bytes);
    writer.member("gradients_bytes", memory.gradients_bytes);
    writer.member("optimizer_bytes", memory.optimizer_bytes);
    writer.member("activations_bytes", memory.activations_bytes);
    writer.end_object();
}

static void write(json::Writer& writer, const PlacedPart& part) {
    writer.begin_object();
    writer.member("id", part.id);
    writer.member("bytes", part.bytes);
    writer.member("layers", part.layers);
    writer.member("weights_bytes", part.weights_bytes);
    writer.member("kv_cache_bytes", part.kv_cache_bytes);
    writer.member("compute_bytes", part.compute_bytes);
    writer.member("overhead_bytes", part.overhead_bytes);
    writer.member("available_bytes", part.available_bytes);
    writer.member("idle_bytes", part.idle_bytes);
    writer.member("gradients_bytes", part.gradients_bytes);
    writer.member("optimizer_bytes", part.optimizer_bytes);
    writer.end_object();
}

static void write(json::Writer& writer, const Placement& placement) {
    writer.begin_object();
    writer.text_or_null("node", placement.node);
    writer.member("strategy", placement.strategy);
    writer.member("devices", placement.devices);
    writer.member("host", placement.host);
    writer.member("fits_now", placement.fits_now);
    writer.member("fits_when_idle", placement.fits_when_idle);
    writer.member("max_context", placement.max_context);
    writer.member("tokens_per_second", placement.tokens_per_second);
    writer.member("argv", placement.argv);
    writer.member("environment", placement.environment);
    writer.member("max_batch", placement.max_batch);
    writer.member("max_sequence", placement.max_sequence);
    writer.member("least_tokens_per_second", placement.least_tokens_per_second);
    writer.member("most_tokens_per_second", placement.most_tokens_per_second);
    writer.member("full_context_tokens_per_second", placement.full_context_tokens_per_second);
    writer.member("prompt_tokens_per_second", placement.prompt_tokens_per_second);
    writer.end_object();
}

static void write(json::Writer& writer, const Variant& variant) {
    writer.begin_object();
    writer.member("model", variant.model);
    writer.member("options", variant.options);
    writer.member("memory", variant.memory);
    writer.member("accuracy", variant.accuracy);
    writer.member("assumptions", variant.assumptions);
    writer.member("fits", variant.fits);
    writer.member("reason", variant.reason);
    writer.member("short_by_bytes", variant.short_by_bytes);
    writer.member("hints", variant.hints);
    writer.member("warnings", variant.warnings);
    writer.member("assumed_calls", variant.assumed_calls);
    writer.member("placements", variant.placements);
    writer.end_object();
}

std::string to_json(const Fit& answer) {
    return json_document([&](json::Writer& writer) {
        writer.member("variants", answer.variants);
        writer.member("best", std::optional<std::uint64_t>(answer.best));
        writer.member("complete", answer.complete);
        writer.member("diagnostics", answer.diagnostics);
    });
}

}  // namespace berth
