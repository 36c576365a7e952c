// Reads a GGUF model's shape as llama.cpp does.
#include "models/memory/network.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>
#include <cmath>
#include <utility>

namespace berth::models {
namespace {

using Name = std::string_view;

/// The architectures that the tests compare with llama.cpp itself.
constexpr auto verified = std::to_array<Name>(
    {"bert",    "cohere2",       "deepseek2", "gemma2",   "gemma3",    "gemma4", "glm4moe",
     "gpt-oss", "granitehybrid", "lfm2",      "llama",    "llama4",    "mamba2", "nemotron_h_moe",
     "phi3",    "qwen2",         "qwen3",     "qwen3moe", "qwen3next", "qwen35", "qwen35moe",
     "qwen3vl", "mistral3",      "granite",   "olmo2"});

/// llama.cpp keeps no cache for these, even if the file does not mark them as encoders.
constexpr auto encoders = std::to_array<Name>({"eurobert", "gemma-embedding", "t5encoder"});

/// llama.cpp loads the tied embedding table of these twice, even on one device.
constexpr auto tied_twice = std::to_array<Name>({"gemma3n", "gemma4"});

constexpr auto input_tables =
    std::to_array<Name>({"token_embd.weight", "position_embd.weight", "per_layer_token_embd.weight",
                         "token_types.weight"});

/// llama.cpp hard-codes which layers use a sliding window: all but the last of every `period`.
struct WindowRule {
    Name architecture;
    double period;
    double default_window = 0;
};

constexpr auto window_rules = std::to_array<WindowRule>({{"cohere2", 4},
                                                         {"gemma2", 2, 4096},
                                                         {"gemma3", 6},
                                                         {"gemma3n", 5},
                                                         {"gpt-oss", 2},
                                                         {"gptoss", 2},
                                                         {"llama4", 4, 8192},
                                                         {"olmo2", 4}});

/// Reads the keys under one prefix. A missing key gives the fallback.
class Keys {
public:
    Keys(const Metadata& metadata, Name prefix) : metadata_(metadata), prefix_(prefix) {}

    [[nodiscard]] Name prefix() const { return prefix_; }

    [[nodiscard]] double operator()(Name key, double fallback = 0) const {
        const auto count = metadata_.count(text::concat(prefix_, ".", key));
        return count ? static_cast<double>(*count) : fallback;
    }

    [[nodiscard]] std::vector<double> array(Name key) const {
        std::vector<double> values = metadata_.numbers(text::concat(prefix_, ".", key));
        for (double& value : values) {
            value = value >= 0 && value <= UINT32_MAX ? std::floor(value) : 0;
        }
        return values;
    }

    /// Reads a key that holds one number for all layers, or one per layer. A short array is padded
    /// with its largest value.
    [[nodiscard]] std::vector<double> by_layer(Name key, std::size_t layers) const {
        std::vector<double> values = array(key);
        values.resize(layers, values.empty() ? (*this)(key) : std::ranges::max(values));
        return values;
    }

    [[nodiscard]] bool has(Name key) const {
        return metadata_.has(text::concat(prefix_, ".", key));
    }

private:
    const Metadata& metadata_;
    Name prefix_;
};

bool ends_period(std::size_t index, double period) {
    return period > 0 && std::fmod(static_cast<double>(index + 1), period) == 0;
}

void set_windows(Network& network, const Keys& keys) {
    const auto rule = std::ranges::find(window_rules, keys.prefix(), &WindowRule::architecture);
    const bool has_rule = rule != window_rules.end();
    const double window = keys("attention.sliding_window", has_rule ? rule->default_window : 0);
    const std::vector<double> pattern = keys.array("attention.sliding_window_pattern");
    const double period = keys("attention.sliding_window_pattern", has_rule ? rule->period : 0);
    const bool periodic = pattern.empty() && (has_rule || keys.prefix() == "gemma4");
    for (std::size_t index = 0; index < network.layers.size(); ++index) {
        const bool listed = index < pattern.size() && pattern[index] != 0;
        if (listed || (periodic && !ends_period(index, period))) {
            network.layers[index].window = window;
        }
    }
}

void set_attention(Network& network, const Keys& keys) {
    const std::size_t count = network.layers.size();
    const auto heads = keys.by_layer("attention.head_count", count);
    const auto kv_heads = keys.has("attention.head_count_kv")
                              ? keys.by_layer("attention.head_count_kv", count)
                              : heads;
    const double even = std::floor(network.width / std::max(std::ranges::max(heads), 1.0));
    const double key_length = keys("attention.key_length", even);
    const double value_length =
        keys("attention.key_length_mla") > 0 ? 0 : keys("attention.value_length", even);
    const double with_own_cache =
        static_cast<double>(count - network.draft_layers) - keys("attention.shared_kv_layers");
    for (std::size_t index = 0; index < count; ++index) {
        Layer& layer = network.layers[index];
        layer.heads = heads[index];
        layer.kv_heads = kv_heads[index];
        const bool windowed = layer.window > 0;
        layer.key_length = windowed ? keys("attention.key_length_swa", key_length) : key_length;
        layer.value_length =
            windowed ? keys("attention.value_length_swa", value_length) : value_length;
        layer.has_cache =
            !network.encoder && layer.kv_heads > 0 && static_cast<double>(index) < with_own_cache;
    }
}

/// Counted in numbers, not bytes, for one layer and one sequence.
double state_size(const Network& network, const Keys& keys) {
    if (const double head = keys("wkv.head_size"); head > 0) {
        return network.width * (keys("token_shift_count", 2) + head);
    }
    if (const double kept = keys("shortconv.l_cache"); kept > 0) {
        return network.width * (kept - 1);
    }
    const double history = std::max(keys("ssm.conv_kernel") - 1, 0.0);
    if (const double head = keys("kda.head_dim"); head > 0) {
        return network.layers.front().heads * head * ((3 * history) + head);
    }
    const double inner = keys("ssm.inner_size");
    const double state = keys("ssm.state_size");
    return (history * (inner + (2 * keys("ssm.group_count") * state))) + (state * inner);
}

void set_recurrence(Network& network, const Keys& keys) {
    const double state = state_size(network, keys);
    if (state == 0) {
        return;
    }
    const Name architecture = keys.prefix();
    const double interval =
        keys("full_attention_interval", architecture.starts_with("qwen3") ? 4 : 0);
    const auto feed_forward = keys.by_layer("feed_forward_length", network.layers.size());
    const bool never_attends = architecture.starts_with("mamba") || keys.has("wkv.head_size");
    const bool beside_attention = architecture == "falcon-h1";
    for (std::size_t index = 0; index < network.layers.size() - network.draft_layers; ++index) {
        Layer& layer = network.layers[index];
        const bool attends =
            interval > 0 ? ends_period(index, interval) : layer.kv_heads > 0 && !never_attends;
        const bool only_feeds = architecture.starts_with("nemotron_h") && feed_forward[index] > 0;
        if (!attends || only_feeds) {
            layer.has_cache = false;
            layer.heads = layer.kv_heads = 0;
        }
        if ((!attends && !only_feeds) || beside_attention) {
            layer.state = state * sizeof(float);
            layer.activations = 8 * keys("ssm.inner_size", network.width);
        }
    }
}

/// Ollama keeps the projector in the model's own file.
bool is_of_projector(Name name) {
    return name.starts_with("v.") || name.starts_with("a.") || name.starts_with("mm.");
}

/// Returns whether the tensor belongs to the routed experts.
bool add_to_layer(Layer& layer, const Tensor& tensor, double width, double used_experts) {
    const auto bytes = static_cast<double>(tensor.bytes);
    const bool routed = text::contains(tensor.name, "_exps.");
    layer.weights += bytes;
    layer.experts += routed ? bytes : 0;
    layer.largest_tensor = std::max(layer.largest_tensor, bytes);
    // The gate, the up projection and their product are each as long as a row of the down
    // projection.
    if (text::contains(tensor.name, ".ffn_down") && tensor.name.ends_with(".weight") &&
        !tensor.shape.empty()) {
        const auto inner = static_cast<double>(tensor.shape.front());
        const double each_expert = std::max(3 * inner, inner + (2 * width));
        layer.activations =
            std::max(layer.activations, routed ? used_experts * each_expert : 3 * inner);
    }
    return routed;
}

void add_tensors(Network& network, const Weights& weights, const Keys& keys) {
    const double used_experts = keys("expert_used_count");
    const bool skips_draft = keys.prefix() == "glm4moe";
    const std::size_t loaded = network.layers.size() - (skips_draft ? network.draft_layers : 0);
    double parameters = 0;
    double in_experts = 0;
    bool has_output = network.encoder;
    for (const Tensor& tensor : weights.tensors) {
        const auto bytes = static_cast<double>(tensor.bytes);
        const auto elements = static_cast<double>(tensor.elements());
        const std::size_t index = layer_after(tensor.name, "blk.").value_or(SIZE_MAX);
        parameters += elements;
        has_output = has_output || tensor.name == "output.weight";
        if (is_of_projector(tensor.name)) {
            network.projector.weights += bytes;
        } else if (index < loaded) {
            Layer& layer = network.layers[index];
            in_experts += add_to_layer(layer, tensor, network.width, used_experts) ? elements : 0;
        } else if (index >= network.layers.size()) {
            (holds(input_tables, tensor.name) ? network.input : network.output) += bytes;
        }
        if (tensor.name == input_tables.front() && tensor.shape.size() == 2) {
            network.tied = bytes;
            network.vocabulary = static_cast<double>(tensor.shape.back());
        }
    }
    if (keys.prefix() == "bert") {
        // This architecture has no gate, which matters in a batch of thousands of tokens.
        for (Layer& layer : network.layers) {
            layer.activations *= 2.0 / 3;
        }
    }
    network.tied = has_output ? 0 : network.tied;
    if (holds(tied_twice, keys.prefix())) {
        network.output += std::exchange(network.tied, 0);
    }
    count_parameters(network, parameters, in_experts);
}

/// `family` is the keys' prefix: "clip", or the architecture if the projector is in the model's
/// file.
void size_projector(Projector& projector, const Metadata& metadata, Name family) {
    const std::string vision_prefix = text::concat(family, ".vision");
    const std::string audio_prefix = text::concat(family, ".audio");
    const Keys vision(metadata, vision_prefix);
    const Keys audio(metadata, audio_prefix);
    const Name type = metadata.text("clip.projector_type").value_or(family);
    const double side = std::floor(vision("image_size") / std::max(vision("patch_size"), 1.0));
    // Some projectors take an image at its native size, up to 4,096 tokens of four patches each.
    const bool any_size = type.starts_with("qwen") || vision.has("spatial_merge_size");
    constexpr double audio_frames = 1500;
    for (const auto& [keys, length] :
         {std::pair{&vision, any_size ? 16384 : side * side}, std::pair{&audio, audio_frames}}) {
        const double numbers =
            (2 * (*keys)("feed_forward_length")) + (3 * (*keys)("embedding_length"));
        projector.activations += length * numbers * sizeof(float);
        projector.scores += length * length * (*keys)("attention.head_count") * sizeof(float);
    }
}

void judge(Network& network, const Keys& keys) {
    const Name architecture = keys.prefix();
    const bool has_memory = network.encoder || std::ranges::any_of(network.layers, [](auto& layer) {
                                return layer.has_cache || layer.state > 0;
                            });
    if (!has_memory) {
        network.layers.clear();
        network.draft_layers = 0;
        network.notes.emplace_back(
            "the file does not give its layers, width and heads, so only the weights are sized");
    } else if (holds(verified, architecture)) {
        network.accuracy = Accuracy::verified;
    } else {
        network.accuracy = Accuracy::approximate;
        network.notes.push_back(
            text::format("berth's rules are not tested on the architecture '{}', so its cache and "
                         "compute buffers are sized by general rules",
                         text::excerpt(architecture)));
    }
}

}  // namespace

Network gguf_network(const Weights& weights, const std::optional<Weights>& projector) {
    const Metadata& metadata = weights.metadata;
    const Name architecture = metadata.text("general.architecture").value_or("");
    const Keys keys(metadata, architecture);
    Network network{.facts = {.format = "gguf"}};
    if (!architecture.empty()) {
        network.facts.architecture = architecture;
    }
    if (const double trained = keys("context_length"); trained > 0) {
        network.facts.trained_context = static_cast<std::uint64_t>(trained);
    }
    network.width = keys("embedding_length");
    network.vocabulary = keys("vocab_size");
    if (const double experts = keys("expert_count"); experts > 0) {
        network.active_share = std::min(keys("expert_used_count", experts) / experts, 1.0);
    }

    const double count = keys("block_count");
    if (count > 0 && count <= max_layers && network.width > 0) {
        network.encoder = holds(encoders, architecture) || text::contains(architecture, "bert") ||
                          metadata.flag(text::concat(architecture, ".attention.causal")) == false;
        network.embeds = keys("pooling_type") > 0 || text::contains(architecture, "bert");
        network.facts.kind = network.embeds ? ModelKind::encoder : ModelKind::generator;
        constexpr double pools_last_token = 3;
        network.takes_input_whole =
            network.encoder || (network.embeds && keys("pooling_type") != pools_last_token);
        network.layers.resize(static_cast<std::size_t>(count));
        network.draft_layers =
            static_cast<std::size_t>(std::min(keys("nextn_predict_layers"), count - 1));
        network.inputs_per_token = (keys("embedding_length_per_layer_input") * count) +
                                   (2 * keys("n_deepstack_layers") * network.width);
        set_windows(network, keys);
        set_attention(network, keys);
        set_recurrence(network, keys);
    }
    judge(network, keys);
    add_tensors(network, weights, keys);
    if (projector) {
        network.projector.weights += static_cast<double>(projector->bytes());
        size_projector(network.projector, projector->metadata, "clip");
    } else if (network.projector.weights > 0) {
        size_projector(network.projector, metadata, architecture);
    }
    return network;
}

}  // namespace berth::models
