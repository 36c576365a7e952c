#include "models/transformers/calls.hpp"

#include "models/transformers/parameters.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::models::torch {
namespace {

std::string_view torch_name(Dtype dtype) {
    constexpr std::array names{"bfloat16", "float16", "float32"};
    return names.at(static_cast<std::size_t>(dtype));
}

std::string_view python_flag(bool is_on) {
    return is_on ? "True" : "False";
}

/// Names may come from an adapter's config, and users paste the calls, so quotes and backslashes
/// are removed.
std::vector<std::string> as_python(std::vector<std::string> names) {
    for (std::string& name : names) {
        std::erase_if(name, [](char letter) { return letter == '"' || letter == '\\'; });
    }
    return names;
}

std::string training_arguments(const ModelOptions& options) {
    std::vector<std::string> arguments{
        text::format("per_device_train_batch_size={}", *options.batch),
        text::format("gradient_accumulation_steps={}", options.accumulation),
        text::concat("gradient_checkpointing=", python_flag(options.gradient_checkpointing)),
        text::format("optim=\"{}\"", to_string(options.optimizer))};
    if (!trains_without_autocast(options)) {
        arguments.emplace_back(options.dtype == Dtype::fp16 ? "fp16=True" : "bf16=True");
    }
    if (shards(options)) {
        arguments.emplace_back("fsdp=True");
    }
    return text::concat("TrainingArguments(", text::join(arguments, ", "), ")");
}

}  // namespace

bool trains_without_autocast(const ModelOptions& options) {
    return shards(options) && options.train == TrainMethod::full && options.dtype != Dtype::fp32;
}

std::vector<std::string> assumed_calls(const Architecture& model, const ModelOptions& options,
                                       bool is_split) {
    constexpr std::array tasks{R"(, task_type="CAUSAL_LM")", "", R"(, task_type="SEQ_CLS")"};
    const std::string_view compute = options.dtype == Dtype::fp16 ? "float16" : "bfloat16";
    std::vector<std::string> calls{
        text::format(R"(from_pretrained(dtype="{}", attn_implementation="{}"{}))",
                     torch_name(*options.dtype), options.flash_attention ? "sdpa" : "eager",
                     is_split && !options.train ? R"(, device_map="auto")" : "")};
    if (options.train == TrainMethod::qlora && !model.is_in_4_bits) {
        calls.push_back(text::format(
            R"(BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", )"
            R"(bnb_4bit_use_double_quant=True, bnb_4bit_compute_dtype="{}"{}))",
            compute,
            shards(options) ? text::format(R"(, bnb_4bit_quant_storage="{}")", compute) : ""));
    }
    if (options.train == TrainMethod::qlora) {
        calls.push_back(
            text::format("prepare_model_for_kbit_training(model, use_gradient_checkpointing={})",
                         python_flag(options.gradient_checkpointing)));
    }
    if (options.train && options.train != TrainMethod::full) {
        calls.push_back(text::format(
            "LoraConfig(r={}, target_modules={}{})", options.lora_rank,
            options.lora_targets.empty()
                ? R"("all-linear")"
                : R"([")" + text::join(as_python(options.lora_targets), R"(", ")") + R"("])",
            tasks.at(static_cast<std::size_t>(model.head))));
    }
    if (options.train) {
        calls.push_back(training_arguments(options));
    }
    return calls;
}

}  // namespace berth::models::torch
