#include "models/transformers/loading.hpp"

#include "models/engine.hpp"
#include "models/transformers/parameters.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth::models::torch {
namespace {

constexpr std::uint64_t default_sequence = 2048;
constexpr std::int64_t max_sequence = 1 << 24;
constexpr int max_batch = 65536;
constexpr int max_rank = 4096;

/// The allowed difference between a checkpoint and its config, from norms, biases and unloaded
/// heads.
constexpr double tolerance = 0.03;

/// Chooses as from_pretrained() does: the config's dtype, or else that of the weights.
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

/// Training an existing adapter keeps its rank and targets, unless others are given.
void fill_in_training(ModelVariant& variant) {
    ModelOptions& options = variant.options;
    options.count = options.count.value_or(1);
    options.batch = options.batch.value_or(1);
    const std::uint64_t longest = variant.network.facts.trained_context.value_or(default_sequence);
    options.sequence = options.sequence.value_or(std::min(longest, default_sequence));
    const auto& adapter = variant.header.adapter;
    if (adapter && adapter->rank > 0 && options.lora_rank == ModelOptions{}.lora_rank &&
        options.lora_targets.empty()) {
        options.lora_rank = static_cast<int>(std::min<std::uint64_t>(adapter->rank, max_rank));
        options.lora_targets = adapter->targets;
    }
}

/// Returns why only the weights can be sized, or an empty string on success.
std::string read_architecture(ModelVariant& variant) {
    const Header& header = variant.header;
    const auto kind = variant.network.facts.kind;
    const bool is_of_text = kind == ModelKind::generator || kind == ModelKind::encoder;
    auto model = is_of_text ? architecture_of(header.model) : std::nullopt;
    if (!model) {
        return "berth has no rule for this architecture under transformers";
    }
    if (header.model.metadata.has("quantization_config.quant_method") && !model->is_in_4_bits) {
        return text::format("berth has no rule for {} weights under transformers",
                            header.quantization);
    }
    variant.architecture = std::move(model);
    return {};
}

/// Adds the weights that the checkpoint has beyond its config's model. Returns whether the
/// checkpoint and the config agree.
bool compare_with_checkpoint(ModelVariant& variant) {
    Architecture& model = *variant.architecture;
    double stored = 0;  // Counted as if every weight had 16 bits.
    for (const models::Tensor& tensor : variant.header.model.tensors) {
        // Old checkpoints store attention masks, and some store a second copy of a tied matrix.
        const bool is_mask = tensor.name.ends_with(".bias") && tensor.shape.size() == 4;
        const bool is_copy = model.is_tied && (tensor.name == "lm_head.weight" ||
                                               tensor.name.ends_with("decoder.weight"));
        stored += is_mask || is_copy
                      ? 0
                      : static_cast<double>(tensor.bytes) / (tensor.type == "F32" ? 2 : 1);
    }
    const ModelOptions plain{.dtype = Dtype::bf16};
    const double modelled = Parameters(model, plain).totals.weights;
    std::vector<std::string>& notes = variant.network.notes;
    if (stored > modelled * (1 + tolerance)) {
        model.idle_parameters = (stored - modelled) / half;
        notes.push_back(
            text::format("{} of the checkpoint, such as an image encoder, is loaded but not used",
                         to_string(to_bytes(stored - modelled))));
        return false;
    }
    if (stored < modelled * (1 - tolerance)) {
        notes.emplace_back(
            "the checkpoint has fewer weights than its config describes, so berth sizes the "
            "config's model");
        return false;
    }
    return true;
}

void check_range(std::string_view name, std::int64_t value, std::int64_t most) {
    if (value < 1 || value > most) {
        refuse_options(text::format("the {} must be between 1 and {}", name, most));
    }
}

void check_targets(const Architecture& model, const ModelOptions& options) {
    const std::vector<std::string>& targets = options.lora_targets;
    if (!targets.empty() && unmatched_targets(model, options).size() == targets.size()) {
        std::vector<std::string_view> ends;
        for (const std::string_view name : linear_names(model)) {
            add_once(ends, name.substr(name.rfind('.') + 1));
        }
        refuse_options(
            text::format("the model has no linear layer '{}'", text::excerpt(targets.front())),
            "its linear layers are " + text::join(ends, ", "));
    }
}

}  // namespace

std::vector<std::string> unmatched_targets(const Architecture& model, const ModelOptions& options) {
    const std::vector<std::string_view> names = linear_names(model);
    std::vector<std::string> unmatched = options.lora_targets;
    std::erase_if(unmatched, [&](const std::string& target) {
        return std::ranges::any_of(names, [&](auto name) { return is_named(name, target); });
    });
    return unmatched;
}

void load(ModelVariant& variant) {
    const Header& header = variant.header;
    ModelOptions& options = variant.options;
    if (const Engine usual = default_engine(header, {});
        usual != Engine::vllm && usual != Engine::transformers) {
        refuse_model(variant);
    }
    Network& network = variant.network = weights_network(header, options);
    options.dtype = options.dtype.value_or(dtype_of(header));
    if (const std::string obstacle = read_architecture(variant); !obstacle.empty()) {
        network.notes.push_back(obstacle + ", so only the weights are sized");
        return;
    }
    options.train ? fill_in_training(variant) : fill_in_context(variant);
    Architecture& model = *variant.architecture;
    const ModelFacts facts = safetensors_network(header).facts;
    network.facts.layers = facts.layers;
    network.facts.active_parameters = facts.active_parameters;
    if (!model.family.is_verified) {
        network.notes.push_back(
            text::format("berth has no rule for this model type; its layers have the same tensors "
                         "as {}, so it uses that type's rules",
                         model.family.type));
    }
    const bool is_as_configured = compare_with_checkpoint(variant);
    if (header.adapter && !options.train) {
        model.adapter_bytes = static_cast<double>(header.adapter->parameters) * single;
    }
    const bool is_tested = model.family.is_verified && is_as_configured &&
                           options.count.value_or(1) == 1 && !model.is_in_4_bits &&
                           (options.train != TrainMethod::qlora || model.experts == 0);
    network.accuracy = is_tested ? Accuracy::verified : Accuracy::approximate;
}

void check(const ModelVariant& variant) {
    const ModelOptions& options = variant.options;
    if (options.train && (options.context || options.parallel != 1)) {
        refuse_options("--context and --parallel are for inference",
                       "for training, give --sequence and --batch");
    }
    check_range("batch", options.batch.value_or(1), max_batch);
    check_range("sequence", static_cast<std::int64_t>(options.sequence.value_or(1)), max_sequence);
    check_range("accumulation", options.accumulation, INT32_MAX);
    check_range("rank", options.lora_rank, max_rank);
    if (!variant.architecture) {
        return;
    }
    const Architecture& model = *variant.architecture;
    if (model.is_in_4_bits && options.train && options.train != TrainMethod::qlora) {
        refuse_options("this checkpoint is in 4 bits, so only QLoRA can train it",
                       "give --train qlora, or name the unquantised model");
    }
    const auto sequences = static_cast<std::uint64_t>(options.parallel);
    const auto length =
        static_cast<double>(options.sequence.value_or(options.context.value_or(0) / sequences));
    if (model.family.learns_positions && model.positions > 0 && length > model.positions) {
        refuse_options(
            text::format("the model supports at most {} tokens per sequence", model.positions));
    }
    check_targets(model, options);
}

}  // namespace berth::models::torch
