// How Ollama 0.24 loads a model. It places layers as llama.cpp does, so this file holds only the
// differences. The sources are Ollama's llm/server.go, server/sched.go, fs/ggml/ggml.go and
// kvcache/.
//
// Ollama decides for itself how many layers go to each GPU, so every size is approximate.
// - The context is the Modelfile's `num_ctx`, or else 4,096 tokens, and never more than the model
//   was trained for. A server without OLLAMA_CONTEXT_LENGTH uses `context_tiers` instead.
// - Gemma 3 keeps its sliding window, Gemma 4 and gpt-oss keep 4,096 tokens, and all other windowed
//   layers keep the whole context. Latent attention caches the values beside the keys.
// - Ollama's own engine keeps 24 earlier copies of each recurrent state, loads a tied table twice,
//   and makes logits for only one token of each sequence.
// - For a model that runs in Ollama's copy of llama.cpp, each GPU keeps room for one more layer and
//   for the attention scores.
// - Ollama offloads whole layers, never the experts alone.
// - A quantised cache needs flash attention, which Ollama denies to some models, such as Gemma 2.
#include "models/engine.hpp"
#include "models/memory/llama_cpp_buffers.hpp"
#include "models/readers/ollama.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>
#include <utility>

namespace berth::models {
namespace {

constexpr auto ollama_cache_types =
    std::to_array<CacheType>({{"f16", 2}, {"q8_0", 34.0 / 32}, {"q4_0", 18.0 / 32}});

/// Ollama runs these in an engine of its own, and all others in a copy of llama.cpp.
constexpr auto in_own_engine = std::to_array<std::string_view>(
    {"bert",        "deepseek2", "deepseekocr", "gemma3",     "gemma3n",        "gemma4",
     "glm4moelite", "glmocr",    "gpt-oss",     "gptoss",     "lfm2",           "lfm2moe",
     "llama4",      "mistral3",  "mllama",      "nemotron_h", "nemotron_h_moe", "nemotron_h_omni",
     "nomic-bert",  "olmo3",     "qwen25vl",    "qwen3",      "qwen35",         "qwen35moe",
     "qwen3moe",    "qwen3next", "qwen3vl",     "qwen3vlmoe"});

constexpr auto one_sequence_only = std::to_array<std::string_view>(
    {"lfm2", "lfm2moe", "mllama", "nemotron_h", "nemotron_h_moe", "nemotron_h_omni", "qwen35",
     "qwen35moe", "qwen3next", "qwen3vl", "qwen3vlmoe"});

/// The minimum number of tokens that a windowed layer keeps. Unlisted architectures keep the whole
/// context.
struct KeptWindow {
    std::string_view architecture;
    double least;
};
constexpr auto kept_windows = std::to_array<KeptWindow>(
    {{"gemma3", 0}, {"gemma3n", 0}, {"gemma4", 4096}, {"gpt-oss", 4096}, {"gptoss", 4096}});

/// Ollama's own engine keeps this many earlier copies of each recurrent state.
constexpr double state_checkpoints = 24;

/// Ollama leaves up to 512 MiB of a GPU free. llama.cpp's rules already allow for all of that,
/// except under Metal and Vulkan, where they allow for half.
constexpr double light_driver_margin = 256 * mebibyte;

/// The server's default context, which depends on the total memory of its GPUs.
struct ContextTier {
    double memory;
    std::uint64_t tokens;
};
constexpr auto context_tiers =
    std::to_array<ContextTier>({{23 * gibibyte, 32768}, {47 * gibibyte, 262144}});

/// Ollama's default port plus one, because a server often runs on the default already.
constexpr int first_server_port = 11435;

std::string gguf_architecture(const Network& network) {
    return network.facts.architecture.value_or("");
}

bool has_flash_attention(const Network& network) {
    const std::string architecture = gguf_architecture(network);
    const auto is_uneven = [](const Layer& layer) {
        return layer.has_cache && layer.key_length != layer.value_length;
    };
    return !network.embeds && architecture != "gemma2" && architecture != "grok" &&
           std::ranges::none_of(network.layers, is_uneven);
}

/// Ollama shortens a context to what the model was trained for.
std::uint64_t tokens_of_each(const Network& network, const ModelOptions& options) {
    const std::uint64_t asked = *options.context / static_cast<std::uint64_t>(options.parallel);
    return std::min(asked, network.facts.trained_context.value_or(asked));
}

/// The window with which llama.cpp would keep as many tokens as Ollama. Empty if Ollama keeps them
/// all.
std::optional<double> kept_window(std::string_view architecture, double window,
                                  const ModelOptions& options) {
    const auto rule = std::ranges::find(kept_windows, architecture, &KeptWindow::architecture);
    if (rule == kept_windows.end()) {
        return std::nullopt;
    }
    const double kept = std::max(window + (options.parallel > 1 ? 1 : 0), rule->least);
    // In Ollama the sequences share the space for one batch. llama.cpp gives each its own.
    const double shared = static_cast<double>(default_batch) * (1 - (1.0 / options.parallel));
    return std::max(kept - shared, 1.0);
}

/// Builds an equivalent model for which llama.cpp's rules give Ollama's sizes.
ModelVariant as_llama_cpp(const Network& network, const ModelOptions& options) {
    ModelVariant variant{.network = network, .options = options};
    variant.options.engine = Engine::llama_cpp;
    variant.options.context =
        tokens_of_each(network, options) * static_cast<std::uint64_t>(options.parallel);
    const std::string architecture = gguf_architecture(network);
    if (holds(in_own_engine, architecture)) {
        variant.network.output += std::exchange(variant.network.tied, 0);
        // Ollama's engine computes logits for one token per sequence, not for the whole batch.
        variant.network.vocabulary *= options.parallel / static_cast<double>(default_batch);
    } else {
        // Ollama's scheduler reserves memory for attention scores, even with flash attention.
        variant.options.flash_attention = false;
    }
    const auto tokens = static_cast<double>(*variant.options.context);
    for (Layer& layer : variant.network.layers) {
        if (layer.window > 0) {
            layer.window = kept_window(architecture, layer.window, options).value_or(tokens);
        }
        // The sequences share one cache, so a token's scores, or its 16-bit mask, span them all.
        if (layer.kv_heads > 0 && options.parallel > 1) {
            const double per_cell = variant.options.flash_attention ? 0.5 : layer.heads;
            layer.activations = std::max(layer.activations, per_cell * tokens);
        }
    }
    return variant;
}

bool needs_vulkan(const Device& gpu) {
    return !gpu.reachable_by(Accelerator::cuda) && !gpu.reachable_by(Accelerator::rocm) &&
           !gpu.reachable_by(Accelerator::metal);
}

/// NVIDIA cards have no driver index if another card has failed.
int number_for_port(const Device& gpu) {
    const auto ordinal = gpu.ordinals.find(Accelerator::cuda);
    return gpu.driver_index.value_or(ordinal != gpu.ordinals.end() ? ordinal->second : 0);
}

/// Servers on different GPUs get different ports.
std::string server_address(const Plan& plan) {
    const int index = plan.gpus.empty() ? 0 : number_for_port(*plan.gpus.front());
    return text::format("127.0.0.1:{}", first_server_port + std::clamp(index, 0, 999));
}

class OllamaRules final : public Rules {
public:
    OllamaRules(const ModelVariant& variant, const ModelOptions& options)
        : variant_(variant),
          options_(options),
          is_own_engine_(holds(in_own_engine, gguf_architecture(variant.network))),
          plain_(as_llama_cpp(variant.network, options)),
          sizes_(make_rules(plain_, plain_.options)) {}

    [[nodiscard]] Part whole() const override {
        Part part = sizes_->whole();
        part.cache += checkpoints(0, part.layers);
        return part;
    }

    [[nodiscard]] bool can_use(const Device& gpu) const override {
        return !needs_vulkan(gpu) || gpu.reachable_by(Accelerator::vulkan);
    }

    [[nodiscard]] std::optional<Plan> arrange(Plan plan, When when) const override;

    void resize(Plan& plan) const override {
        sizes_->resize(plan);
        int first = plan.host_part.layers;
        plan.host_part.cache += checkpoints(0, first);
        for (std::size_t index = 0; index < plan.parts.size(); ++index) {
            Part& part = plan.parts[index];
            part.cache += checkpoints(first, first + part.layers);
            part.overhead += margin(*plan.gpus[index]);
            first += part.layers;
        }
    }

    void write_command(const Plan& plan, Placement& placement) const override;
    [[nodiscard]] std::vector<std::string> assumptions(bool with_gpus) const override;
    [[nodiscard]] std::vector<std::string> warnings(const Plan* plan) const override;

    [[nodiscard]] std::string next_step(const Plan& plan) const override {
        const Header& header = variant_.header;
        return text::format(
            "the command starts a server; then `OLLAMA_HOST={} ollama run {}` {}",
            server_address(plan), header.name,
            header.model.path.empty() ? "downloads the model and loads it" : "loads the model");
    }

    [[nodiscard]] std::string instead_on(const Device& /*gpu*/) const override {
        return " without a Vulkan driver; --engine llama.cpp may work";
    }

private:
    [[nodiscard]] double checkpoints(int first, int end) const {
        double states = 0;
        for (int index = first; index < end; ++index) {
            states += plain_.network.layers[static_cast<std::size_t>(index)].state;
        }
        return is_own_engine_ ? states * state_checkpoints * options_.parallel : 0;
    }

    /// What Ollama leaves free on a GPU, beyond the allowance in llama.cpp's rules.
    [[nodiscard]] double margin(const Device& gpu) const {
        const bool is_light = needs_vulkan(gpu) || gpu.reachable_by(Accelerator::metal);
        double bytes = is_light ? light_driver_margin : 0;
        if (!is_own_engine_) {
            const Part layer = LlamaCppBuffers(plain_.network, plain_.options).layers(0, 1);
            bytes += layer.weights + layer.cache;
        }
        return bytes;
    }

    /// Empty if the server's default context would be no longer than the requested one.
    [[nodiscard]] std::optional<ModelOptions> options_at(const ContextTier& tier) const {
        ModelOptions longer = options_;
        const auto sequences = static_cast<std::uint64_t>(options_.parallel);
        longer.context = tier.tokens * sequences;
        longer.context = tokens_of_each(variant_.network, longer) * sequences;
        const bool is_fixed = variant_.header.model.metadata.has(readers::own_context_key);
        return !is_fixed && longer.context > options_.context ? std::optional(longer)
                                                              : std::nullopt;
    }

    [[nodiscard]] std::optional<std::string> default_context_warning(const Plan& plan) const;

    const ModelVariant& variant_;
    ModelOptions options_;
    bool is_own_engine_;
    ModelVariant plain_;
    std::unique_ptr<Rules> sizes_;  ///< Refers to `plain_`.
};

/// Reuses llama.cpp's rules, with each GPU reduced by the margin and each layer enlarged by its
/// checkpoints.
std::optional<Plan> OllamaRules::arrange(Plan plan, When when) const {
    if (plan.strategy == Strategy::experts_on_cpu) {
        return std::nullopt;
    }
    const Devices gpus = plan.gpus;
    std::vector<Device> smaller(gpus.size());
    for (std::size_t index = 0; index < gpus.size(); ++index) {
        Device& gpu = smaller[index] = *gpus[index];
        const Bytes kept_free = to_bytes(margin(gpu));
        for (auto* size : {&gpu.memory.total_bytes, &gpu.memory.available_bytes}) {
            *size = *size ? std::optional(**size - kept_free) : std::nullopt;
        }
        plan.gpus[index] = &gpu;
    }
    ModelVariant larger = plain_;
    for (int index = 0; index < std::ssize(larger.network.layers); ++index) {
        larger.network.layers[static_cast<std::size_t>(index)].weights +=
            checkpoints(index, index + 1);
    }
    std::optional<Plan> arranged = make_rules(larger, larger.options)->arrange(plan, when);
    if (arranged) {
        for (const Device*& gpu : arranged->gpus) {
            gpu = gpus[static_cast<std::size_t>(gpu - smaller.data())];
        }
        resize(*arranged);
    }
    return arranged;
}

/// Starts a new server, because a running one would ignore these variables and the GPU pinning.
void OllamaRules::write_command(const Plan& plan, Placement& placement) const {
    placement.argv = {"ollama", "serve"};
    auto& variables = placement.environment;
    variables["OLLAMA_HOST"] = server_address(plan);
    if (plan.gpus.size() > 1) {
        // Otherwise Ollama fills one GPU first, and exceeds the lease on it.
        variables["OLLAMA_SCHED_SPREAD"] = "1";
    }
    variables["OLLAMA_CONTEXT_LENGTH"] = std::to_string(tokens_of_each(variant_.network, options_));
    variables["OLLAMA_NUM_PARALLEL"] = std::to_string(options_.parallel);
    variables["OLLAMA_FLASH_ATTENTION"] = options_.flash_attention ? "1" : "0";
    if (options_.kv_type != "f16") {
        variables["OLLAMA_KV_CACHE_TYPE"] = options_.kv_type;
    }
    // With Vulkan on, Ollama would find GPUs that are hidden from CUDA and ROCm.
    const auto on_vulkan = [](const Device* gpu) { return needs_vulkan(*gpu); };
    variables["OLLAMA_VULKAN"] = std::ranges::any_of(plan.gpus, on_vulkan) ? "1" : "0";
    // Otherwise Ollama deletes what another server is downloading into the same store.
    variables["OLLAMA_NOPRUNE"] = "1";
    if (variant_.header.model.path.starts_with(text::concat(readers::service_store, "/"))) {
        variables["OLLAMA_MODELS"] = readers::service_store;
    }
}

std::vector<std::string> OllamaRules::assumptions(bool with_gpus) const {
    std::vector<std::string> all{
        "the rules of Ollama 0.24, which decides for itself how many layers go to each GPU"};
    std::optional<std::uint64_t> told;
    for (const ContextTier& tier : context_tiers) {
        const auto longer = with_gpus ? options_at(tier) : std::nullopt;
        if (longer && std::exchange(told, longer->context) != longer->context) {
            all.push_back(text::format(
                "without OLLAMA_CONTEXT_LENGTH, a server with {} of GPU memory or more takes {} "
                "tokens per sequence, and {} in total",
                to_string(to_bytes(tier.memory)), tokens_of_each(variant_.network, *longer),
                to_string(to_bytes(OllamaRules(variant_, *longer).whole().total()))));
        }
    }
    if (const double projector = variant_.network.projector.weights; projector > 0) {
        all.push_back("the projector takes " + to_string(to_bytes(projector)));
    }
    return all;
}

std::optional<std::string> OllamaRules::default_context_warning(const Plan& plan) const {
    double memory = 0;
    for (const Device* gpu : plan.gpus) {
        memory += to_double(gpu->memory.total_bytes.value_or(Bytes{}));
    }
    std::optional<ModelOptions> longer;
    for (const ContextTier& tier : context_tiers) {
        longer = memory >= tier.memory ? options_at(tier) : longer;
    }
    if (!longer || plan.runs_on_cpu() || !fits(plan, When::idle)) {
        return std::nullopt;
    }
    const OllamaRules by_default(variant_, *longer);
    const std::optional<Plan> arranged = by_default.arrange(plan, When::idle);
    if (arranged && by_default.fits(*arranged, When::idle)) {
        return std::nullopt;
    }
    return text::format(
        "without OLLAMA_CONTEXT_LENGTH, Ollama takes {} tokens per sequence {}, and the model then "
        "no longer fits there",
        tokens_of_each(variant_.network, *longer), describe(plan));
}

std::vector<std::string> OllamaRules::warnings(const Plan* plan) const {
    std::vector<std::string> all;
    const std::uint64_t each = tokens_of_each(variant_.network, options_);
    if (each < *options_.context / static_cast<std::uint64_t>(options_.parallel)) {
        all.push_back(text::format(
            "the model was trained for {} tokens per sequence, and Ollama uses no more", each));
    }
    const auto own = variant_.header.model.metadata.count(readers::own_context_key);
    if (own && std::min(*own, variant_.network.facts.trained_context.value_or(*own)) != each) {
        all.push_back(
            text::format("the model's Modelfile sets num_ctx to {}, which overrides the server's "
                         "setting; send num_ctx {} with each request",
                         *own, each));
    }
    if (plan != nullptr && !plan->gpus.empty() && plan->lead().reachable_by(Accelerator::rocm)) {
        all.emplace_back(
            "berth does not check that Ollama's ROCm supports this GPU; if the server "
            "finds none, set OLLAMA_VULKAN=1");
    }
    if (auto warning = plan != nullptr ? default_context_warning(*plan) : std::nullopt) {
        all.push_back(std::move(*warning));
    }
    return all;
}

void load_for_ollama(ModelVariant& variant) {
    const Header& header = variant.header;
    if (!ollama_name(variant.network.facts.reference)) {
        refuse_options("Ollama can run a model only by its Ollama name, and this is not one",
                       "write ollama:NAME, or ollama:hf.co/ORG/REPO:QUANT for a GGUF on the Hub; "
                       "to import a file, use `ollama create`");
    }
    Network& network = variant.network = gguf_network(header.model, header.projector);
    network.accuracy = std::max(network.accuracy, Accuracy::approximate);
    // Under latent attention Ollama caches the values separately, although the keys already contain
    // them.
    const auto value_length =
        header.model.metadata.count(gguf_architecture(network) + ".attention.value_length");
    for (Layer& layer : network.layers) {
        if (layer.is_latent()) {
            layer.value_length = static_cast<double>(value_length.value_or(0));
        }
    }

    ModelOptions& options = variant.options;
    options.flash_attention = options.flash_attention && has_flash_attention(network);
    const auto own = header.model.metadata.count(readers::own_context_key);
    if (own && !options.context) {
        options.context = std::min(*own, network.facts.trained_context.value_or(*own)) *
                          static_cast<std::uint64_t>(options.parallel);
    }
    fill_in_context(variant);
}

void check_for_ollama(const ModelVariant& variant) {
    const ModelOptions& options = variant.options;
    const Network& network = variant.network;
    refuse_transformers_options(options);
    if (options.quant) {
        refuse_options("--quant is for checkpoints, and Ollama's models are quantised already",
                       "choose the Ollama tag that has that quantisation");
    }
    if (options.parallel > 1 &&
        (network.embeds || holds(one_sequence_only, gguf_architecture(network)))) {
        refuse_options("Ollama runs this model one sequence at a time", "leave out --parallel");
    }
    if (!has_flash_attention(network) && (options.flash_attention || options.kv_type != "f16")) {
        refuse_options(
            "Ollama has no flash attention for this model, so it cannot quantise the cache",
            "leave out --kv-type");
    }
    if (!options.flash_attention && options.kv_type != "f16") {
        refuse_options("Ollama needs flash attention for a quantised cache");
    }
    llama_cpp_engine.check(variant);
}

std::unique_ptr<Rules> ollama_rules(const ModelVariant& variant, const ModelOptions& options) {
    return std::make_unique<OllamaRules>(variant, options);
}

}  // namespace

const EngineTable ollama_engine{ollama_cache_types, load_for_ollama, check_for_ollama, ollama_rules,
                                true};

}  // namespace berth::models
