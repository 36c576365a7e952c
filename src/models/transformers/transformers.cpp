// The engine transformers: what PyTorch allocates, and what to reserve for that.
#include "core/device.hpp"
#include "models/engine.hpp"
#include "models/transformers/calls.hpp"
#include "models/transformers/parameters.hpp"
#include "models/transformers/step.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace berth::models {
namespace torch {
namespace {

/// The cache has the weights' type, whatever is asked.
constexpr auto cache_types = std::to_array<CacheType>({{"f16", 2}, {"bf16", 2}, {"auto", 2}});

constexpr std::uint64_t default_sequence = 2048;
constexpr std::uint64_t max_sequence = 1U << 24U;
constexpr int max_batch = 65536;
constexpr int max_rank = 4096;

/// Allowances. The caching allocator cannot always reuse what a step has freed.
constexpr double slack_of_passing = 0.25;
constexpr double slack_of_lasting = 0.01;
constexpr double cuda_context = 640 * mebibyte;
constexpr double nccl_buffers = gibibyte;
constexpr double python_process = 2 * gibibyte;

class Transformers final : public Rules {
public:
    Transformers(const ModelVariant& variant, ModelOptions options)
        : variant_(variant), model_(*variant.architecture), options_(std::move(options)) {}

    [[nodiscard]] Part whole() const override {
        return part_on(options_.train ? *options_.count : 1);
    }

    [[nodiscard]] ModelMemory memory() const override {
        ModelMemory sizes = Rules::memory();
        const Parts& largest = step_on(options_.train ? *options_.count : 1).largest;
        sizes.gradients_bytes = to_bytes(largest.gradients);
        sizes.optimizer_bytes = to_bytes(largest.optimizer);
        sizes.activations_bytes = to_bytes(largest.activations);
        return sizes;
    }

    [[nodiscard]] bool can_use(const Device& gpu) const override {
        const bool is_on_metal =
            gpu.reachable_by(Accelerator::metal) && options_.train != TrainMethod::qlora;
        return gpu.reachable_by(Accelerator::cuda) || gpu.reachable_by(Accelerator::rocm) ||
               gpu.reachable_by(Accelerator::oneapi) || is_on_metal;
    }

    [[nodiscard]] std::optional<Plan> arrange(Plan plan, When /*when*/) const override {
        if (plan.runs_on_cpu() && (options_.train || !plan.gpus.empty())) {
            return std::nullopt;
        }
        plan.side_by_side = options_.train.has_value();
        resize(plan);
        return plan;
    }

    void resize(Plan& plan) const override {
        const int gpus = std::max(static_cast<int>(plan.gpus.size()), 1);
        Part part = part_on(gpus);
        const double lasting = step_on(gpus).lasting / (options_.train ? 1 : gpus);
        part.overhead =
            (slack_of_lasting * lasting) + (slack_of_passing * (part.total() - lasting));
        plan.host_part = plan.gpus.empty() ? part : Part{};
        plan.host_part.overhead += python_process * (options_.train ? gpus : 1);
        part.overhead += cuda_context + (options_.train && gpus > 1 ? nccl_buffers : 0);
        plan.parts.assign(plan.gpus.size(), part);
    }

    void write_command(const Plan& /*plan*/, Placement& /*placement*/) const override {}

    [[nodiscard]] std::vector<std::string> assumptions(bool with_gpus) const override {
        std::vector<std::string> all{
            "the rules are those of transformers 5.17, peft 0.22 and PyTorch 2.13 on CUDA"};
        if (!options_.train && model_.head == Head::next_token) {
            all.emplace_back(
                "generate() gets prompts that fill the context, which is its worst case");
        }
        if (model_.head != Head::next_token) {
            all.emplace_back(
                model_.head == Head::masked_token
                    ? "it predicts masked tokens, as its config says; a classifier takes less"
                    : "its head is a small classifier, or gives vectors");
        }
        if (!options_.packed && options_.batch.value_or(options_.parallel) > 1) {
            all.emplace_back(
                "sequences are padded, so attention needs a mask; --packed says that none is");
        }
        if (trains_without_autocast(options_)) {
            all.emplace_back(
                "it trains in 16 bits throughout; under FSDP, bf16=True would keep 32-bit weights, "
                "which --dtype fp32 sizes");
        }
        if (options_.train) {
            all.emplace_back("evaluation is not counted");
        }
        if (with_gpus) {
            all.emplace_back(
                "the reserve adds a quarter of what a step frees again, and 640 MiB for the driver "
                "(1 GiB more for training on several GPUs)");
        }
        return all;
    }

    [[nodiscard]] std::vector<std::string> assumed_calls() const override {
        return torch::assumed_calls(model_, options_);
    }

    [[nodiscard]] std::vector<std::string> warnings() const override {
        std::vector<std::string> all;
        if (options_.train == TrainMethod::full && options_.dtype == Dtype::fp16 &&
            !shards(options_)) {
            all.emplace_back(
                "PyTorch refuses to train fp16 weights with fp16=True; load them as bf16, which "
                "takes the same memory");
        }
        if (options_.train == TrainMethod::qlora && model_.experts > 0) {
            const double experts =
                3 * model_.experts * model_.expert_inner * model_.width * layers();
            all.push_back(
                text::format("this assumes experts in 4 bits, as transformers 4 loads them; "
                             "transformers 5 does not quantise them, and they then take {} or more",
                             to_string(to_bytes(experts * half))));
        }
        const auto longest = variant_.network.longest_sequence();
        const auto sequences = static_cast<std::uint64_t>(options_.parallel);
        if (longest &&
            options_.sequence.value_or(options_.context.value_or(0) / sequences) > *longest) {
            all.push_back(text::format("the model was trained for {} tokens a sequence", *longest));
        }
        return all;
    }

    [[nodiscard]] std::string why_not_on_cpu() const override {
        return options_.train ? ", and berth plans no training on a CPU" : "";
    }

    [[nodiscard]] bool estimates_speed() const override { return false; }
    [[nodiscard]] bool has_batches() const override { return true; }

private:
    [[nodiscard]] double layers() const {
        double sum = 0;
        for (const LayerGroup& group : model_.layers) {
            sum += group.count;
        }
        return sum;
    }

    [[nodiscard]] const StepMemory& step_on(int gpus) const {
        ModelOptions options = options_;
        options.count = options.train ? gpus : 1;
        const auto known = steps_.find(*options.count);
        return known != steps_.end() ? known->second
                                     : steps_[*options.count] = memory_of_step(model_, options);
    }

    /// The live tensors on each of so many GPUs. For inference they divide the layers.
    [[nodiscard]] Part part_on(int gpus) const {
        const Parts& peak = step_on(gpus).at_peak;
        const double own_layers = options_.train ? layers() : std::ceil(layers() / gpus);
        const double share = own_layers / layers();
        return {.weights = peak.weights * share,
                .cache = peak.cache * share,
                .compute = peak.activations + peak.gradients + peak.optimizer,
                .read = peak.weights * share,
                .layers = static_cast<int>(own_layers),
                .gradients = peak.gradients,
                .optimizer = peak.optimizer};
    }

    const ModelVariant& variant_;
    const Architecture& model_;
    ModelOptions options_;
    mutable std::map<int, StepMemory> steps_;
};

/// As from_pretrained() chooses: the config's, or else the weights' own.
Dtype dtype_of(const Header& header) {
    const Metadata& config = header.model.metadata;
    const std::string_view stated =
        config.text("dtype").value_or(config.text("torch_dtype").value_or(""));
    if (stated == "float32" || (stated.empty() && header.quantization == "F32")) {
        return Dtype::fp32;
    }
    return stated == "float16" || (stated.empty() && header.quantization == "F16") ? Dtype::fp16
                                                                                   : Dtype::bf16;
}

/// Returns why only the weights can be sized, or nothing.
std::string read_architecture(ModelVariant& variant) {
    const Header& header = variant.header;
    const auto kind = variant.network.facts.kind;
    auto model = kind == ModelKind::generator || kind == ModelKind::encoder
                     ? architecture_of(header.model)
                     : std::nullopt;
    if (!model) {
        return "berth has no rule for this architecture under transformers";
    }
    if (header.model.metadata.has("quantization_config.quant_method") && !model->is_in_4_bits) {
        return text::format("berth has no rule for {} weights under transformers",
                            header.quantization);
    }
    // Further training goes on in that adapter, which the options describe.
    if (header.adapter && !variant.options.train) {
        model->adapter_bytes = static_cast<double>(header.adapter->parameters) * single;
    }
    variant.architecture = std::move(model);
    return {};
}

void load(ModelVariant& variant) {
    const Header& header = variant.header;
    ModelOptions& options = variant.options;
    if (const Engine usual = default_engine(header, {});
        usual != Engine::vllm && usual != Engine::transformers) {
        refuse_model(variant);
    }
    Network& network = variant.network = weights_network(header);
    options.dtype = options.dtype.value_or(dtype_of(header));
    if (options.train) {
        options.count = options.count.value_or(1);
        options.batch = options.batch.value_or(1);
        const std::uint64_t longest = network.facts.trained_context.value_or(default_sequence);
        options.sequence = options.sequence.value_or(std::min(longest, default_sequence));
    }
    if (const std::string obstacle = read_architecture(variant); !obstacle.empty()) {
        network.notes.push_back(obstacle + ", so only the weights are sized, as they are stored");
        return;
    }
    if (!options.train) {
        fill_in_context(variant);
    }
    const Architecture& model = *variant.architecture;
    const ModelFacts facts = safetensors_network(header).facts;
    network.facts.layers = facts.layers;
    network.facts.active_parameters = facts.active_parameters;
    if (!model.family.is_verified) {
        network.notes.push_back(
            text::format("berth has no rule for this type; its layers have the tensors of {}, so "
                         "it is sized as that",
                         model.family.type));
    }
    if (model.idle_parameters > 0) {
        network.notes.emplace_back(
            "it is given text alone, so its encoder for images or sound does no work");
    }
    const bool is_tested = model.family.is_verified && model.idle_parameters == 0 &&
                           options.count.value_or(1) == 1 && !model.is_in_4_bits &&
                           (options.train != TrainMethod::qlora || model.experts == 0);
    network.accuracy = is_tested ? Accuracy::verified : Accuracy::approximate;
}

void check_targets(const Architecture& model, const ModelOptions& options) {
    const std::vector<std::string_view> names = linear_names(model);
    for (const std::string& target : options.lora_targets) {
        if (std::ranges::none_of(names, [&](auto name) { return is_named(name, target); })) {
            std::vector<std::string_view> ends;
            for (const std::string_view name : names) {
                add_once(ends, name.substr(name.rfind('.') + 1));
            }
            refuse_options(
                text::format("the model has no linear layer '{}'", text::excerpt(target)),
                "it has " + text::join(ends, ", "));
        }
    }
}

void check(const ModelVariant& variant) {
    const ModelOptions& options = variant.options;
    if (options.train && (options.context || options.parallel != 1)) {
        refuse_options("--context and --parallel are for inference",
                       "for training, give --sequence and --batch");
    }
    if (options.train &&
        (*options.batch < 1 || *options.batch > max_batch || *options.sequence < 1 ||
         *options.sequence > max_sequence || options.accumulation < 1 || options.lora_rank < 1 ||
         options.lora_rank > max_rank)) {
        refuse_options(
            text::format("the batch, sequence, accumulation and rank must be at least 1; "
                         "the batch is {} at most, the sequence {} and the rank {}",
                         max_batch, max_sequence, max_rank));
    }
    if (!variant.architecture) {
        return;
    }
    const Architecture& model = *variant.architecture;
    if (model.is_in_4_bits && options.train && options.train != TrainMethod::qlora) {
        refuse_options("this checkpoint is in 4 bits, so only QLoRA can train it",
                       "give --train qlora, or name the unquantised model");
    }
    const std::uint64_t length = options.sequence.value_or(
        options.context.value_or(0) / static_cast<std::uint64_t>(options.parallel));
    if (model.family.learns_positions && model.positions > 0 &&
        static_cast<double>(length) > model.positions) {
        refuse_options(
            text::format("the model has positions for {} tokens a sequence", model.positions));
    }
    check_targets(model, options);
}

std::unique_ptr<Rules> rules_for(const ModelVariant& variant, const ModelOptions& options) {
    return std::make_unique<Transformers>(variant, options);
}

}  // namespace
}  // namespace torch

const EngineTable transformers_engine{torch::cache_types, torch::load, torch::check,
                                      torch::rules_for, false};

}  // namespace berth::models
