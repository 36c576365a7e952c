// The JSON keys of `berth fit`.
#include "placement/model/fit_json.hpp"

#include <berth/fit.hpp>

#include "core/answers.hpp"

namespace berth::json {

static Table<ModelFacts> table_of(Tag<ModelFacts>) {
    static constexpr auto formats =
        std::to_array<std::string_view>({"gguf", "safetensors", "pytorch", "onnx"});
    static constexpr std::array rows{
        row<&ModelFacts::reference>("reference",
                                    "A MODEL argument that selects only this variant."),
        row<&ModelFacts::format>("format", "The format of the model's files.").one_of(formats),
        row<&ModelFacts::architecture>("architecture", "The architecture's name, such as llama."),
        row<&ModelFacts::quantization>("quantization",
                                       "How the weights are stored, such as Q4_K_M."),
        row<&ModelFacts::parameters>("parameters", "The number of parameters."),
        row<&ModelFacts::active_parameters>(
            "active_parameters",
            "The number of parameters, without the experts that a token skips."),
        row<&ModelFacts::layers>("layers", "The number of layers."),
        row<&ModelFacts::trained_context>(
            "trained_context", "The longest context that the model was trained for, in tokens."),
        row<&ModelFacts::kind>("kind", "What the model does. A generator writes text."),
        row<&ModelFacts::base>(
            "base",
            "For an adapter, its base model. The other facts then describe the base model."),
    };
    return {"ModelFacts", "What a model's headers say about the model.", rows};
}

static Table<ModelOptions> table_of(Tag<ModelOptions>) {
    static constexpr auto kv_types =
        std::to_array<std::string_view>({"f32", "f16", "bf16", "q8_0", "q5_1", "q5_0", "q4_1",
                                         "q4_0", "iq4_nl", "auto", "fp8", "fp8_e4m3", "fp8_e5m2"});
    static constexpr std::array rows{
        row<&ModelOptions::engine>("engine", "The program that runs the model.").never_null(),
        row<&ModelOptions::context>("context", "The context in tokens, summed over all sequences."),
        row<&ModelOptions::parallel>("parallel", "The number of sequences that run at once."),
        row<&ModelOptions::kv_type>("kv_type", "The type of the KV cache, as the engine names it.")
            .one_of(kv_types),
        row<&ModelOptions::flash_attention>(
            "flash_attention",
            "Whether flash attention is on. Under transformers this means SDPA."),
        row<&ModelOptions::count>("count", "The number of GPUs, if it is fixed."),
        row<&ModelOptions::dtype>("dtype", "Under transformers, the type of the loaded weights."),
        row<&ModelOptions::packed>("packed", "Under transformers, whether no sequence is padded."),
        row<&ModelOptions::train>("train", "The training method. Null for inference."),
        row<&ModelOptions::batch>("batch", "In training, the sequences on each GPU in one step."),
        row<&ModelOptions::sequence>("sequence", "In training, the tokens in each sequence."),
        row<&ModelOptions::gradient_checkpointing>(
            "gradient_checkpointing",
            "In training, whether activations are recomputed instead of stored."),
        row<&ModelOptions::optimizer>(
            "optimizer", "In training, the optimizer, as transformers' Trainer names it."),
        row<&ModelOptions::accumulation>("accumulation",
                                         "In training, the number of steps between updates."),
        row<&ModelOptions::lora_rank>("lora_rank", "In LoRA training, the rank of the adapters."),
        row<&ModelOptions::lora_targets>(
            "lora_targets",
            "In LoRA training, the modules that get adapters. Empty means all-linear."),
        row<&ModelOptions::sharding>("sharding", "In training, how several GPUs share the model."),
        row<&ModelOptions::quant>(
            "quant",
            "If set, the checkpoint is sized as if llama.cpp had quantised it to this type."),
    };
    return {"ModelOptions", "How the model is run, with the defaults filled in.", rows};
}

static Table<ModelMemory> table_of(Tag<ModelMemory>) {
    static constexpr std::array rows{
        row<&ModelMemory::weights_bytes>("weights_bytes", "The weights, including any projector."),
        row<&ModelMemory::kv_cache_bytes>("kv_cache_bytes",
                                          "The KV cache, including any recurrent state."),
        row<&ModelMemory::compute_bytes>("compute_bytes", "The engine's working buffers."),
        row<&ModelMemory::total_bytes>(
            "total_bytes",
            "Weights, KV cache and compute together. Under transformers, the peak of live tensors "
            "on one GPU."),
        row<&ModelMemory::gradients_bytes>("gradients_bytes",
                                           "Under transformers, the gradients at their largest."),
        row<&ModelMemory::optimizer_bytes>(
            "optimizer_bytes", "Under transformers, the optimizer's memory at its largest."),
        row<&ModelMemory::activations_bytes>(
            "activations_bytes", "Under transformers, the activations at their largest."),
    };
    return {
        "ModelMemory",
        "What the engine allocates with the whole model on one device, without driver overhead.",
        rows};
}

static Table<PlacedPart> table_of(Tag<PlacedPart>) {
    static constexpr std::array rows{
        row<&PlacedPart::id>("id", about_device_id),
        row<&PlacedPart::bytes>(
            "bytes", "The memory to reserve: weights, KV cache, compute and overhead together."),
        row<&PlacedPart::layers>("layers", "The number of layers on this device."),
        row<&PlacedPart::weights_bytes>("weights_bytes", "The weights on this device."),
        row<&PlacedPart::kv_cache_bytes>("kv_cache_bytes", "The KV cache on this device."),
        row<&PlacedPart::compute_bytes>("compute_bytes", "The working buffers on this device."),
        row<&PlacedPart::overhead_bytes>(
            "overhead_bytes", "The memory that the driver and the engine take for themselves."),
        row<&PlacedPart::available_bytes>("available_bytes", "The device's available memory now."),
        row<&PlacedPart::idle_bytes>("idle_bytes",
                                     "The memory that would be available if nothing else ran."),
        row<&PlacedPart::gradients_bytes>(
            "gradients_bytes",
            "The part of `compute_bytes` that holds gradients at the peak of a training step."),
        row<&PlacedPart::optimizer_bytes>(
            "optimizer_bytes",
            "The part of `compute_bytes` that the optimizer holds at the peak of a training step."),
    };
    return {"PlacedPart", "The part of a model that is placed on one device.", rows};
}

static Table<Placement> table_of(Tag<Placement>) {
    static constexpr std::array rows{
        row<&Placement::node>("node", "The name of the node that has the devices.").null_if_empty(),
        row<&Placement::strategy>(
            "strategy",
            "From best to worst. one_gpu: the whole model is on one GPU. split: it is divided "
            "among GPUs. experts_on_cpu: the CPU runs some experts. layers_on_cpu: the CPU runs "
            "some layers. cpu: the CPU runs the whole model."),
        row<&Placement::devices>("devices",
                                 "The GPUs, then the CPU if it runs a part of the model."),
        row<&Placement::host>("host",
                              "The host memory that is needed when the GPUs run the whole model."),
        row<&Placement::fits_now>("fits_now", "Whether the memory is available now."),
        row<&Placement::fits_when_idle>(
            "fits_when_idle", "Whether the memory would be available if nothing else ran."),
        row<&Placement::max_context>(
            "max_context",
            "The longest context that fits, in tokens. If the model does not fit now, this is for "
            "idle devices."),
        row<&Placement::tokens_per_second>(
            "tokens_per_second",
            "The estimated speed of generating one sequence with an empty context."),
        row<&Placement::argv>("argv", "The engine's command. Empty if the engine is a library."),
        row<&Placement::environment>("environment", "The environment variables for that command."),
        row<&Placement::max_batch>(
            "max_batch",
            "Under transformers, the largest batch that fits with the requested sequence length."),
        row<&Placement::max_sequence>("max_sequence",
                                      "Under transformers, the longest sequence that fits with the "
                                      "requested batch, in tokens."),
        row<&Placement::least_tokens_per_second>(
            "least_tokens_per_second",
            "The low end of a range that contains the real speed 19 times in 20."),
        row<&Placement::most_tokens_per_second>(
            "most_tokens_per_second",
            "The high end of a range that contains the real speed 19 times in 20."),
        row<&Placement::full_context_tokens_per_second>(
            "full_context_tokens_per_second",
            "The estimated speed of generating once a sequence has filled its share of the "
            "context."),
        row<&Placement::prompt_tokens_per_second>(
            "prompt_tokens_per_second", "The estimated speed of reading a prompt of 512 tokens."),
    };
    return {"Placement", "One way to put a model on the devices of one node.", rows};
}

static Table<Variant> table_of(Tag<Variant>) {
    static constexpr std::array rows{
        row<&Variant::model>("model", "What the headers say about this variant."),
        row<&Variant::options>("options", "The options that the variant was sized for."),
        row<&Variant::memory>("memory", "The memory that the variant needs."),
        row<&Variant::accuracy>(
            "accuracy",
            "How far the memory figures can be trusted. verified: the rules for this architecture "
            "are tested against the engine. approximate: they follow the engine's source or "
            "general rules, untested. unknown: only the weights are sized."),
        row<&Variant::assumptions>("assumptions", "What the figures assume, in words."),
        row<&Variant::fits>("fits", "Whether the variant fits now."),
        row<&Variant::reason>("reason", "Where the variant fits, or why it does not."),
        row<&Variant::short_by_bytes>(
            "short_by_bytes",
            "If the variant does not fit now, the memory that the nearest miss lacks."),
        row<&Variant::hints>("hints", "Changes that would make the variant fit, or fit better."),
        row<&Variant::warnings>("warnings",
                                "Ways in which the engine's command may not do what was asked."),
        row<&Variant::assumed_calls>("assumed_calls",
                                     "Under transformers, the Python calls that were sized."),
        row<&Variant::placements>(
            "placements",
            "At most 20 placements, best first. Those that fit now come before those that fit "
            "only on idle devices."),
    };
    return {"Variant", "One quantisation of a model: a file, or a set of shards.", rows};
}

static Table<Fit> table_of(Tag<Fit>) {
    static constexpr std::array rows{
        row<&Fit::variants>("variants", "One variant for each quantisation, smallest first."),
        row<&Fit::best>("best", "The index of the variant to run. Null if no variant fits now."),
        row<&Fit::complete>("complete", about_complete),
        row<&Fit::diagnostics>(
            "diagnostics",
            "Problems and notices from discovering the devices and reading the model's files."),
    };
    return {"Fit", "Whether a model fits, where, and how fast it would run.", rows};
}

const Type& fit_answer_type() {
    return type_of<Fit>;
}

}  // namespace berth::json

namespace berth {

std::string to_json(const Fit& answer) {
    return json::document_of(answer);
}

}  // namespace berth
