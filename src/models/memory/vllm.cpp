// How vLLM holds a model: every GPU has a slice of every layer, and takes a share of its total
// memory that is fixed at the start.
#include "core/device.hpp"
#include "models/engine.hpp"
#include "models/kind.hpp"
#include "support/format.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace berth::models {
namespace {

constexpr double block_tokens = 16;
constexpr double default_percent = 90;

/// vLLM finds its peak with a trial batch of about this many tokens, in --max-num-seqs sequences.
constexpr double trial_tokens = 8192;

/// Allowances. The context exists before vLLM measures, so it lies outside the share.
constexpr double driver_overhead = 512 * mebibyte;
constexpr double graphs_overhead = gibibyte;
constexpr double exchange_overhead = 1.5 * gibibyte;
constexpr double image_overhead = 2 * gibibyte;
constexpr double process_overhead = 2 * gibibyte;

constexpr auto vllm_cache_types = std::to_array<CacheType>(
    {{"f16", 2}, {"bf16", 2}, {"auto", 2}, {"fp8", 1}, {"fp8_e4m3", 1}, {"fp8_e5m2", 1}});

double total_of(const Device& gpu) {
    return to_double(gpu.memory.total_bytes.value_or(Bytes{}));
}

class Vllm final : public Rules {
public:
    Vllm(const ModelVariant& variant, const ModelOptions& options)
        : variant_(variant),
          network_(variant.network),
          options_(options),
          length_(*options.context / static_cast<std::uint64_t>(options.parallel)),
          number_size_(cache_number_size(options)) {}

    [[nodiscard]] Part whole() const override { return slice(1); }

    [[nodiscard]] bool can_use(const Device& gpu) const override {
        if (gpu.reachable_by(Accelerator::cuda)) {
            return !gpu.compute_capability || gpu.compute_capability >= ComputeCapability{7, 0};
        }
        return gpu.reachable_by(Accelerator::rocm) || gpu.reachable_by(Accelerator::oneapi);
    }

    [[nodiscard]] std::optional<double> room(const Device& device, When when) const override {
        const auto memory = Rules::room(device, when);
        if (is_cpu(device) || !memory) {
            return memory;
        }
        return total_of(device) > 0
                   ? std::optional(std::min(*memory, taken(device, default_percent)))
                   : std::nullopt;
    }

    [[nodiscard]] std::optional<Plan> arrange(Plan plan, When /*when*/) const override {
        const bool cpu_can = plan.gpus.empty() && variant_.header.format != Format::gguf;
        if ((plan.runs_on_cpu() && !cpu_can) ||
            !divides_among(static_cast<double>(plan.gpus.size()))) {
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
        Part part = slice(static_cast<double>(plan.gpus.size()));
        const double share = percent(plan);
        plan.parts.clear();
        for (const Device* gpu : plan.gpus) {
            part.overhead = 0;
            part.overhead = std::max(taken(*gpu, share) - part.total(), 0.0);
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
        set("--gpu-memory-utilization", text::format("{:.2f}", percent(plan) / 100));
    }

    [[nodiscard]] std::vector<std::string> assumptions(bool with_gpus) const override {
        std::vector<std::string> all{
            "the rules follow vLLM's source, and are not tested against a running vLLM",
            "vLLM supports the architecture and the quantisation on this hardware",
            "a layer with a sliding window is given a cache for the whole context",
            "the CPU alone needs vLLM's build for CPUs"};
        if (with_gpus) {
            all.emplace_back(
                "vLLM takes the share of each GPU that the command names, 90% at most");
            all.emplace_back(
                "the driver and captured graphs take 1.5 GiB of each GPU, or 3 GiB in a split");
        }
        if (variant_.header.format == Format::gguf) {
            all.emplace_back("vLLM has its GGUF plugin, which is experimental");
        }
        return all;
    }

    [[nodiscard]] std::vector<std::string> hints(const Plan& miss,
                                                 const Devices& gpus) const override {
        std::vector<std::string> all;
        // The margins that berth keeps may make up for the miss.
        double over = 0;
        for (std::size_t index = 0; index < miss.gpus.size(); ++index) {
            const double has = to_double(memory_of(*miss.gpus[index], When::now).value_or(Bytes{}));
            over = std::max(over, miss.parts[index].total() - has);
        }
        if (over <= gibibyte) {
            all.push_back(text::format(
                "it may fit {} with --gpu-memory-utilization above 0.90{}", describe(miss),
                over == 0 ? ", or with --enforce-eager" : " and --enforce-eager"));
        }
        if (gpus.size() > miss.gpus.size() && !divides_among(static_cast<double>(gpus.size()))) {
            all.push_back(text::format(
                "vLLM cannot split it over all {} GPUs: their number must divide the heads",
                gpus.size()));
        }
        return all;
    }

    [[nodiscard]] std::string instead_on(const Device& gpu) const override {
        const bool other_can = make_rules(variant_, {Engine::llama_cpp, 1})->can_use(gpu);
        return other_can ? "; llama.cpp can, with a GGUF of the model" : "";
    }

    [[nodiscard]] std::string why_not_on_cpu() const override {
        return variant_.header.format == Format::gguf ? ", and it runs no GGUF file on a CPU" : "";
    }

private:
    /// What each of so many GPUs holds.
    [[nodiscard]] Part slice(double gpus) const {
        const double tokens = round_up(static_cast<double>(length_), block_tokens);
        Part part{.weights = network_.weights() / gpus,
                  .read = (network_.output + network_.tied) / gpus,
                  .layers = static_cast<int>(network_.layers.size())};
        double activations = 0;
        for (const Layer& layer : network_.layers) {
            // Where the GPUs outnumber the heads, several hold the same one.
            const double heads = std::max(std::floor(layer.kv_heads / gpus), 1.0);
            const double token = heads * (layer.key_length + layer.value_length) * number_size_;
            part.cache += (layer.has_cache ? token * tokens : 0) + (layer.state / gpus);
            part.read += network_.read_by_token(layer) / gpus;
            activations = std::max(activations, layer.activations);
        }
        part.cache *= options_.parallel;
        const double sequences = options_.parallel;
        const double logits = network_.encoder ? 0 : 3 * sequences * network_.vocabulary;
        part.compute = (trial_tokens * (activations + (4 * network_.width)) * 2) +
                       (logits * sizeof(float)) +
                       (network_.projector.weights > 0 ? image_overhead : 0);
        return part;
    }

    [[nodiscard]] bool divides_among(double gpus) const {
        return gpus < 2 || std::ranges::all_of(
                               network_.layers,
                               [&](const Layer& layer) {
                                   const double fewer =
                                       std::max(std::min(layer.kv_heads, gpus), 1.0);
                                   return std::fmod(layer.heads, gpus) == 0 &&
                                          std::fmod(std::max(layer.kv_heads, gpus), fewer) == 0;
                               });
    }

    /// The least share, the same for all GPUs, that holds a slice on each.
    [[nodiscard]] double percent(const Plan& plan) const {
        const double needs = slice(static_cast<double>(plan.gpus.size())).total() +
                             graphs_overhead + (plan.gpus.size() > 1 ? exchange_overhead : 0);
        const double smallest = total_of(**std::ranges::min_element(
            plan.gpus, {}, [](const Device* gpu) { return total_of(*gpu); }));
        return std::ceil(100 * needs / std::max(smallest, 1.0));
    }

    static double taken(const Device& gpu, double percent) {
        return std::ceil(total_of(gpu) * percent / 100) + driver_overhead;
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

/// vLLM loads a checkpoint of 32-bit numbers as 16-bit ones. Returns whether this is one.
bool narrow_to_16_bits(Header& header) {
    if (header.format == Format::gguf || header.quantization != "F32" ||
        !header.model.metadata.has("model_type")) {
        return false;
    }
    for (Tensor& tensor : header.model.tensors) {
        tensor.bytes /= tensor.type == "F32" ? 2U : 1U;
    }
    return true;
}

void load_for_vllm(ModelVariant& variant) {
    Header& header = variant.header;
    const bool is_gguf = header.format == Format::gguf;
    const Engine usual = default_engine(header, {});
    if (!is_gguf && usual != Engine::vllm &&
        (usual != Engine::transformers || !vllm_serves(header))) {
        refuse_model(variant);
    }
    const bool is_narrowed = narrow_to_16_bits(header);
    Network& network = variant.network =
        is_gguf ? gguf_network(header.model, header.projector) : safetensors_network(header);
    if (is_narrowed) {
        network.notes.emplace_back("the 32-bit weights are loaded as 16-bit ones");
    }
    network.output += header.adapter ? 2 * static_cast<double>(header.adapter->parameters) : 0;
    network.accuracy = std::max(network.accuracy, Accuracy::approximate);
    fill_in_context(variant);
}

void check_for_vllm(const ModelVariant& variant) {
    refuse_transformers_options(variant.options);
    const auto sequences = static_cast<std::uint64_t>(variant.options.parallel);
    const auto longest = variant.network.longest_sequence();
    if (longest && *variant.options.context / sequences > *longest) {
        refuse_options(
            text::format("vLLM refuses more than the {} tokens a sequence that this model allows",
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
