// The transformers engine: what PyTorch allocates, and how much to reserve for it.
#include "core/device.hpp"
#include "models/engine.hpp"
#include "models/transformers/calls.hpp"
#include "models/transformers/loading.hpp"
#include "models/transformers/parameters.hpp"
#include "models/transformers/step.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace berth::models {
namespace torch {
namespace {

/// The cache always has the weights' type, whichever type is requested.
constexpr auto cache_types = std::to_array<CacheType>({{"f16", 2}, {"bf16", 2}, {"auto", 2}});

/// Allowances. The caching allocator cannot always reuse what a step has freed.
constexpr double slack_of_temporary = 0.25;
constexpr double slack_of_persistent = 0.01;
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
        const bool is_eager =
            std::ranges::any_of(plan.gpus, [&](const Device* gpu) { return has_no_kernel(*gpu); });
        Part part = part_on(gpus, is_eager);
        const double persistent = step_on(gpus, is_eager).persistent / (options_.train ? 1 : gpus);
        part.overhead =
            (slack_of_persistent * persistent) + (slack_of_temporary * (part.total() - persistent));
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
                "the prompts given to generate() fill the context, which is the worst case");
        }
        if (model_.head != Head::next_token) {
            all.emplace_back(model_.head == Head::masked_token
                                 ? "the model predicts masked tokens, as its config says; a "
                                   "classifier takes less memory"
                                 : "the model ends in a small classifier, or outputs vectors");
        }
        if (!options_.packed && options_.batch.value_or(options_.parallel) > 1) {
            all.emplace_back(
                "sequences are padded, so attention needs a mask; give --packed if they are not");
        }
        if (trains_without_autocast(options_)) {
            all.emplace_back(
                "training uses 16 bits throughout; under FSDP, bf16=True would keep 32-bit "
                "weights, so give --dtype fp32 to size that");
        }
        if (options_.train) {
            all.emplace_back("evaluation is not counted");
        }
        if (with_gpus) {
            all.emplace_back(
                "the amount to reserve adds 25% to a step's temporary memory, and 640 MiB for the "
                "driver (1 GiB more for training on several GPUs)");
        }
        return all;
    }

    [[nodiscard]] std::vector<std::string> assumed_calls(const Plan* plan) const override {
        return torch::assumed_calls(model_, options_, plan != nullptr && plan->gpus.size() > 1);
    }

    [[nodiscard]] std::vector<std::string> warnings(const Plan* plan) const override {
        std::vector<std::string> all;
        const Device* gpu = plan != nullptr && !plan->gpus.empty() ? plan->gpus.front() : nullptr;
        const bool refuses_fp16 = options_.train == TrainMethod::full && !shards(options_);
        if (gpu != nullptr && has_no_kernel(*gpu)) {
            all.push_back(
                text::format("{} has no bf16 arithmetic, so it is slow and attention uses more "
                             "memory{}",
                             label(*gpu), refuses_fp16 ? "" : "; --dtype fp16 avoids both"));
        } else if (gpu != nullptr && !gpu->reachable_by(Accelerator::cuda)) {
            all.push_back(text::format(
                "berth's rules are for CUDA, and PyTorch may allocate differently on {}",
                label(*gpu)));
        }
        for (const std::string& target : unmatched_targets(model_, options_)) {
            all.push_back(text::format(
                "'{}' matches no linear layer of this model, so no adapter is counted for it",
                text::excerpt(target)));
        }
        if (options_.sharding == Sharding::fsdp && options_.count == 1) {
            all.emplace_back("on one GPU, FSDP shards nothing; give --count");
        }
        if (refuses_fp16 && options_.dtype == Dtype::fp16) {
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
                             to_string(to_bytes(experts * single))));
        }
        const auto longest = variant_.network.longest_sequence();
        const auto sequences = static_cast<std::uint64_t>(options_.parallel);
        if (longest &&
            options_.sequence.value_or(options_.context.value_or(0) / sequences) > *longest) {
            all.push_back(
                text::format("the model was trained for {} tokens per sequence", *longest));
        }
        return all;
    }

    [[nodiscard]] std::string why_not_on_cpu() const override {
        return options_.train ? ", and berth does not plan training on a CPU" : "";
    }

    [[nodiscard]] std::string why_more_on(const Plan& plan) const override {
        const auto old =
            std::ranges::find_if(plan.gpus, [&](const Device* gpu) { return has_no_kernel(*gpu); });
        if (old == plan.gpus.end() || !options_.flash_attention) {
            return {};
        }
        const Part& part = plan.parts.front();
        return text::format(
            "; {} has no fused attention kernel for bf16, which raises the peak to {}",
            label(**old), to_string(to_bytes(part.total() - part.overhead)));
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

    /// Before Ampere, SDPA has a fused kernel only for fp16.
    [[nodiscard]] bool has_no_kernel(const Device& gpu) const {
        return gpu.compute_capability && gpu.compute_capability < ComputeCapability{8, 0} &&
               options_.dtype != Dtype::fp16;
    }

    [[nodiscard]] const StepMemory& step_on(int gpus, bool is_eager = false) const {
        const std::pair key(options_.train ? gpus : 1, is_eager);
        if (!steps_.contains(key)) {
            ModelOptions options = options_;
            options.count = key.first;
            options.flash_attention = options.flash_attention && !is_eager;
            steps_[key] = memory_of_step(model_, options);
        }
        return steps_.at(key);
    }

    /// The live tensors on each GPU. For inference, the layers are divided among the GPUs.
    [[nodiscard]] Part part_on(int gpus, bool is_eager = false) const {
        const Parts& peak = step_on(gpus, is_eager).at_peak;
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
    mutable std::map<std::pair<int, bool>, StepMemory> steps_;
};

std::unique_ptr<Rules> rules_for(const ModelVariant& variant, const ModelOptions& options) {
    return std::make_unique<Transformers>(variant, options);
}

}  // namespace
}  // namespace torch

const EngineTable transformers_engine{torch::cache_types, torch::load, torch::check,
                                      torch::rules_for, false};

}  // namespace berth::models
