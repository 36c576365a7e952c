// How vLLM holds a model. Every GPU has a slice of every layer, and vLLM takes a fixed fraction of
// each GPU's total memory at startup.
//
// The rules are those of vLLM 0.36, and berth warns if an older version is installed:
// - Weights (weights.cpp): the tensors, divided among the GPUs. Each GPU has all norms and routers,
//   and at least one KV head. A 32-bit checkpoint is halved, experts are padded as the card's
//   kernels pad them, and the layers for multi-token prediction are skipped.
// - Cache (cache.cpp): KV heads x (key length + value length) for each token and layer, in blocks
//   of 64 tokens, for `parallel` sequences of the full length. Latent attention keeps one vector,
//   on every GPU. A windowed layer keeps its window and two batches, and a recurrent layer keeps
//   three states. Layers of different kinds are padded to equal groups.
// - Compute: one batch, plus 2 GiB for a model that takes images or sound. A batch is 2,048 tokens.
//   It is 8,192 on a GPU of 70 GiB or more, except the A100 and GB10, and 16,384 from 160 GiB. A
//   variant's own `memory` is for 2,048.
// - Overhead: 1 GiB inside the share and 0.5 GiB outside it, or 2.5 and 2.1 GiB in a split. Each
//   GPU also takes 2 GiB of RAM.
// - The share, --gpu-memory-utilization, is the smallest that holds all of these.
//
// support.cpp and checkpoint.cpp have what vLLM refuses. `flash_attention` has no effect.
#include "core/device.hpp"
#include "models/engine.hpp"
#include "models/kind.hpp"
#include "models/memory/config_defaults.hpp"
#include "models/vllm/cache.hpp"
#include "models/vllm/checkpoint.hpp"
#include "models/vllm/support.hpp"
#include "models/vllm/weights.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace berth::models {
namespace {

// Allowances. The first two are allocated before vLLM measures memory, so they are outside its
// fraction.
constexpr double driver_overhead = 512 * mebibyte;
constexpr double nccl_overhead = 1664 * mebibyte;

constexpr double graphs_overhead = gibibyte;
constexpr double exchange_overhead = 1.5 * gibibyte;
constexpr double image_overhead = 2 * gibibyte;
constexpr double process_overhead = 2 * gibibyte;

constexpr auto vllm_cache_types = std::to_array<CacheType>(
    {{"f16", 2}, {"bf16", 2}, {"auto", 2}, {"fp8", 1}, {"fp8_e4m3", 1}, {"fp8_e5m2", 1}});

double total_of(const Device& gpu) {
    return to_double(gpu.memory.total_bytes.value_or(Bytes{}));
}

/// The major compute capability, or 0.
int generation_of(const Device* gpu) {
    return gpu != nullptr && gpu->compute_capability ? gpu->compute_capability->major : 0;
}

/// The default of --max-num-batched-tokens.
double batch_limit(const Device* gpu) {
    if (gpu == nullptr || total_of(*gpu) < 70 * gibibyte || text::contains(label(*gpu), "A100") ||
        text::contains(label(*gpu), "GB10")) {
        return 2048;
    }
    return total_of(*gpu) < 160 * gibibyte ? 8192 : 16384;
}

class Vllm final : public Rules {
public:
    Vllm(const ModelVariant& variant, const ModelOptions& options)
        : variant_(variant),
          network_(variant.network),
          options_(options),
          length_(*options.context / static_cast<std::uint64_t>(options.parallel)),
          number_size_(cache_number_size(options)) {}

    [[nodiscard]] Part whole() const override { return slice({}); }

    [[nodiscard]] bool can_use(const Device& gpu) const override {
        return (gpu.reachable_by(Accelerator::cuda) || gpu.reachable_by(Accelerator::rocm) ||
                gpu.reachable_by(Accelerator::oneapi)) &&
               vllm::missing_feature(variant_, options_, gpu).empty();
    }

    [[nodiscard]] std::optional<double> room(const Device& device, When when) const override {
        // vLLM takes a fraction of total memory, so the total must be known.
        return is_cpu(device) || total_of(device) > 0 ? Rules::room(device, when) : std::nullopt;
    }

    [[nodiscard]] std::optional<Plan> arrange(Plan plan, When /*when*/) const override {
        const bool cpu_can = plan.gpus.empty() && variant_.header.format != Format::gguf;
        if ((plan.runs_on_cpu() && !cpu_can) || !vllm::share_a_type(plan.gpus) ||
            !vllm::divides_among(variant_, static_cast<double>(plan.gpus.size()))) {
            return std::nullopt;
        }
        plan.side_by_side = true;
        resize(plan);
        return plan;
    }

    void resize(Plan& plan) const override {
        plan.host_part = plan.gpus.empty() ? whole() : Part{};
        plan.host_part.overhead =
            process_overhead * static_cast<double>(std::max<std::size_t>(plan.gpus.size(), 1));
        if (plan.gpus.empty()) {
            plan.host_part.overhead += (cpu_cache_space() * gibibyte) - plan.host_part.cache;
            return;
        }
        Part part = slice(plan.gpus);
        const double share = percent(plan.gpus, part);
        const double outside = driver_overhead + (plan.gpus.size() > 1 ? nccl_overhead : 0);
        plan.parts.clear();
        for (const Device* gpu : plan.gpus) {
            part.overhead = 0;
            part.overhead =
                std::max(std::ceil(total_of(*gpu) * share / 100) + outside - part.total(), 0.0);
            plan.parts.push_back(part);
        }
    }

    void write_command(const Plan& plan, Placement& placement) const override {
        const Header& header = variant_.header;
        placement.argv = {"vllm", "serve", header.model.path};
        const auto set = [&](const char* flag, const auto& value) {
            placement.argv.insert(placement.argv.end(), {flag, text::format("{}", value)});
        };
        if (!header.repository.empty()) {
            const bool gguf = header.format == Format::gguf;
            placement.argv.back() = header.repository + (gguf ? ":" + header.quantization : "");
        }
        if (!header.repository.empty() && !header.revision.empty()) {
            set("--revision", header.revision);
        }
        if (const auto& adapter = header.adapter) {
            placement.argv.emplace_back("--enable-lora");
            set("--lora-modules", "adapter=" + adapter->location);
            set("--max-lora-rank", std::bit_ceil(std::max<std::uint64_t>(adapter->rank, 8)));
        }
        set("--max-model-len", length_);
        set("--max-num-seqs", options_.parallel);
        if (number_size_ < 2) {
            set("--kv-cache-dtype", options_.kv_type);
        }
        if (plan.gpus.empty()) {
            placement.environment["VLLM_CPU_KVCACHE_SPACE"] = text::format("{}", cpu_cache_space());
            return;
        }
        if (plan.gpus.size() > 1) {
            set("--tensor-parallel-size", plan.gpus.size());
        }
        if (vllm::needs_whole_experts(config(), static_cast<double>(plan.gpus.size()))) {
            placement.argv.emplace_back("--enable-expert-parallel");
        }
        const double share = percent(plan.gpus, slice(plan.gpus));
        set("--gpu-memory-utilization", text::format("{:.2f}", share / 100));
    }

    [[nodiscard]] std::vector<std::string> assumptions(bool with_gpus) const override {
        std::vector<std::string> all{text::format("the rules are those of vLLM {}", vllm::release),
                                     "running on the CPU alone needs vLLM's CPU build"};
        if (with_gpus) {
            all.emplace_back(
                "vLLM takes the fraction of each GPU that --gpu-memory-utilization sets");
            all.emplace_back(
                "the driver and captured graphs take 1.5 GiB of each GPU, or 4.6 GiB in a split");
        }
        if (variant_.header.format == Format::gguf) {
            all.emplace_back("vLLM's experimental GGUF plugin is installed");
        }
        return all;
    }

    [[nodiscard]] std::vector<std::string> warnings(const Plan* plan) const override {
        std::vector<std::string> all = vllm::checkpoint_warnings(config());
        if (plan != nullptr && !plan->gpus.empty() &&
            !plan->lead().reachable_by(Accelerator::cuda)) {
            all.emplace_back(
                "berth does not check that vLLM supports this GPU; the rules were checked only "
                "against vLLM's NVIDIA build");
        }
        if (plan != nullptr && is_widened(plan->gpus)) {
            all.emplace_back("vLLM runs this model in 32 bits here: the GPU has no bfloat16");
        }
        return all;
    }

    [[nodiscard]] std::optional<std::string> warn_of(const Runtime& installed) const override {
        if (installed.name != "vllm" || !installed.version ||
            !vllm::is_before(*installed.version, vllm::release)) {
            return std::nullopt;
        }
        return text::format(
            "vLLM {} is installed, but these rules are for {}: the older release may run on a "
            "V100, lack this model, or size its cache differently",
            text::excerpt(*installed.version), vllm::release);
    }

    [[nodiscard]] std::vector<std::string> hints(const Plan& miss,
                                                 const Devices& gpus) const override {
        std::vector<std::string> all;
        // A small miss may be within the allowance for CUDA graphs, which --enforce-eager turns
        // off.
        double over = 0;
        for (std::size_t index = 0; index < miss.gpus.size(); ++index) {
            const double has = to_double(memory_of(*miss.gpus[index], When::now).value_or(Bytes{}));
            over = std::max(over, miss.parts[index].total() - has);
        }
        if (over > 0 && over <= graphs_overhead) {
            all.push_back(text::format("it may fit {} with --enforce-eager", describe(miss)));
        }
        const std::string why = why_not_on(static_cast<int>(gpus.size()));
        if (gpus.size() > miss.gpus.size() && !why.empty()) {
            all.push_back(
                text::format("vLLM cannot split it over all {} GPUs{}", gpus.size(), why));
        } else if (!vllm::share_a_type(gpus)) {
            all.emplace_back("vLLM cannot combine GPUs that have bfloat16 with older ones");
        }
        return all;
    }

    [[nodiscard]] std::string next_step(const Plan& /*plan*/) const override {
        return options_.parallel > 1 || network_.embeds
                   ? ""
                   : "this server takes one request at a time; --parallel N sizes it for more";
    }

    [[nodiscard]] std::string instead_on(const Device& gpu) const override {
        const std::string missing = vllm::missing_feature(variant_, options_, gpu);
        std::string why = missing.empty() ? "" : ": " + missing;
        if (Vllm(variant_, {Engine::vllm, 1}).can_use(gpu) ||
            !make_rules(variant_, {Engine::llama_cpp, 1})->can_use(gpu)) {
            return why;
        }
        return why + "; llama.cpp can, with a GGUF of the model (size one with --quant Q4_K_M)";
    }

    [[nodiscard]] std::string why_not_on(int gpus) const override {
        return vllm::divides_among(variant_, gpus)
                   ? ""
                   : ": the number of GPUs must divide the model's heads and widths";
    }

    [[nodiscard]] std::string why_not_on_cpu() const override {
        return variant_.header.format == Format::gguf ? ", and it cannot run a GGUF file on a CPU"
                                                      : "";
    }

private:
    [[nodiscard]] const Metadata& config() const { return variant_.header.model.metadata; }

    [[nodiscard]] bool is_widened(const Devices& gpus) const {
        return !gpus.empty() && vllm::needs_32_bits(config(), *gpus.front());
    }

    /// What each of these GPUs holds. With no GPUs, returns the whole model at the smallest batch.
    [[nodiscard]] Part slice(const Devices& gpus) const {
        const Device* first = gpus.empty() ? nullptr : gpus.front();
        const double slices = std::max(static_cast<double>(gpus.size()), 1.0);
        const double widening = is_widened(gpus) ? 2 : 1;
        const double sequences = options_.parallel;
        const auto length = static_cast<double>(length_);
        // vLLM's Falcon code ignores the cache type.
        const bool has_8_bits = number_size_ < 2 && config().text("model_type") != "falcon";
        const vllm::CacheSetting setting{.length = length,
                                         .batch = std::min(batch_limit(first), sequences * length),
                                         .gpus = slices,
                                         .number_size = has_8_bits ? 1 : 2 * widening,
                                         .generation = generation_of(first)};
        Part part{.weights = widening * vllm::weights_slice(variant_, slices, setting.generation),
                  .cache = sequences * vllm::sequence_cache(network_, setting),
                  .read = widening * (network_.output + network_.tied) / slices,
                  .layers = static_cast<int>(network_.layers.size())};
        double activations = 0;
        for (const Layer& layer : network_.layers) {
            part.read += widening * network_.read_by_token(layer) / slices;
            activations = std::max(activations, layer.activations);
        }
        // vLLM finds its peak with a trial batch.
        const double logits = network_.encoder ? 0 : 3 * sequences * network_.vocabulary;
        part.compute = (setting.batch * (activations + (4 * network_.width)) * 2 * widening) +
                       (logits * sizeof(float)) +
                       (network_.projector.weights > 0 ? image_overhead : 0);
        return part;
    }

    /// The smallest percentage of memory, the same for all GPUs, that holds a slice on each.
    static double percent(const Devices& gpus, const Part& each) {
        const double needs =
            each.total() + graphs_overhead + (gpus.size() > 1 ? exchange_overhead : 0);
        const double smallest = total_of(
            **std::ranges::min_element(gpus, {}, [](const Device* gpu) { return total_of(*gpu); }));
        return std::ceil(100 * needs / std::max(smallest, 1.0));
    }

    /// In whole GiB.
    [[nodiscard]] double cpu_cache_space() const {
        return std::floor(whole().cache / gibibyte) + 1;
    }

    const ModelVariant& variant_;
    const Network& network_;
    ModelOptions options_;
    std::uint64_t length_;  ///< Of each sequence.
    double number_size_;
};

void load_for_vllm(ModelVariant& variant) {
    Header& header = variant.header;
    const bool is_gguf = header.format == Format::gguf;
    const Engine usual = default_engine(header, {});
    if (!is_gguf && usual != Engine::vllm &&
        (usual != Engine::transformers || !vllm_serves(header))) {
        refuse_model(variant);
    }
    const bool is_narrowed = !is_gguf && vllm::narrow_to_16_bits(header);
    if (!is_gguf) {
        vllm::drop_unused_tensors(header.model);
    }
    Network& network = variant.network =
        is_gguf ? gguf_network(header.model, header.projector) : safetensors_network(header);
    if (is_narrowed) {
        network.notes.emplace_back("the 32-bit weights are loaded as 16-bit ones");
    }
    if (!is_gguf) {
        network.engines_limit = vllm::longest_sequence(completed_config(header.model));
    }
    network.output += header.adapter ? 2 * static_cast<double>(header.adapter->parameters) : 0;
    network.accuracy = std::max(network.accuracy, Accuracy::approximate);
    fill_in_context(variant);
}

void check_for_vllm(const ModelVariant& variant) {
    refuse_transformers_options(variant.options);
    const bool has_8_bits =
        variant.header.model.metadata.text("quantization_config.quant_method") == "fp8";
    if (variant.options.kv_type == "fp8_e5m2" &&
        (has_8_bits || std::ranges::any_of(variant.network.layers, &Layer::is_latent))) {
        refuse_options("vLLM has no fp8_e5m2 cache for an FP8 checkpoint or for latent attention",
                       "give --kv-type fp8");
    }
    const auto sequences = static_cast<std::uint64_t>(variant.options.parallel);
    const auto longest = variant.network.longest_sequence();
    if (longest && *variant.options.context / sequences > *longest) {
        refuse_options(
            text::format("vLLM refuses more than the {} tokens per sequence that this model allows",
                         *longest),
            text::format("give --context {} or less", *longest * sequences));
    }
}

std::unique_ptr<Rules> vllm_rules(const ModelVariant& variant, const ModelOptions& options) {
    return std::make_unique<Vllm>(variant, options);
}

}  // namespace

const EngineTable vllm_engine{vllm_cache_types, load_for_vllm, check_for_vllm, vllm_rules, true};

}  // namespace berth::models
