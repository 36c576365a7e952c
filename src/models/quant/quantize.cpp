#include "models/quant/quantize.hpp"

#include "models/engine.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::models::quant {
namespace {

struct BlockType {
    std::string_view name;
    std::uint64_t elements;
    std::uint64_t bytes;
    const BlockType* fallback = nullptr;  ///< Used if a row is not a whole number of blocks.
};

constexpr BlockType f16{"F16", 1, 2};
constexpr BlockType bf16{"BF16", 1, 2};
constexpr BlockType mxfp4{"MXFP4", 32, 17, &f16};
constexpr BlockType iq4_nl{"IQ4_NL", 32, 18, &f16};
constexpr BlockType q4_0{"Q4_0", 32, 18, &f16};
constexpr BlockType q4_1{"Q4_1", 32, 20, &f16};
constexpr BlockType q5_0{"Q5_0", 32, 22, &f16};
constexpr BlockType q5_1{"Q5_1", 32, 24, &f16};
constexpr BlockType q8_0{"Q8_0", 32, 34, &f16};
constexpr BlockType iq3_s{"IQ3_S", 256, 110, &iq4_nl};
constexpr BlockType iq4_xs{"IQ4_XS", 256, 136, &iq4_nl};
constexpr BlockType q2_k{"Q2_K", 256, 84, &q4_0};
constexpr BlockType q3_k{"Q3_K", 256, 110, &q4_0};
constexpr BlockType q4_k{"Q4_K", 256, 144, &q5_0};
constexpr BlockType q5_k{"Q5_K", 256, 176, &q5_1};
constexpr BlockType q6_k{"Q6_K", 256, 210, &q8_0};

/// Which tensors of one kind get a more precise type.
enum class Share : std::uint8_t {
    all,
    first_two,
    first_four,
    first_sixteenth,
    first_eighth,
    ends_and_thirds,  ///< The first and last eighth, and every third between them.
    grouped_heads,    ///< All, if at least four heads share their keys and values.
};

struct Finer {
    const BlockType* type = nullptr;
    Share share = Share::all;
    const BlockType* others = nullptr;
};

struct Mix {
    std::string_view name;
    const BlockType* usual;
    Finer values{};                     ///< Attention values, alone or fused with other matrices.
    Finer down{};                       ///< The last matrix of a feed-forward part.
    const BlockType* mixing = nullptr;  ///< Attention's output.
};

constexpr auto mixes = std::to_array<Mix>({
    {"Q2_K", &q2_k, {&q4_k, Share::grouped_heads, &q3_k}, {&q3_k}, &q3_k},
    {"IQ3_S", &iq3_s, {&q4_k, Share::grouped_heads}},
    {"IQ3_M", &iq3_s, {&q4_k}, {&q4_k, Share::first_eighth}, &q4_k},
    {"Q3_K_S", &q3_k},
    {"Q3_K_M",
     &q3_k,
     {&q5_k, Share::first_two, &q4_k},
     {&q5_k, Share::first_sixteenth, &q4_k},
     &q4_k},
    {"Q3_K_L", &q3_k, {&q5_k}, {&q5_k}, &q5_k},
    {"IQ4_XS", &iq4_xs, {&q5_k, Share::grouped_heads}, {&q5_k, Share::first_eighth}},
    {"IQ4_NL", &iq4_nl, {&q5_k, Share::grouped_heads}, {&q5_k, Share::first_eighth}},
    {"Q4_0", &q4_0},
    {"Q4_1", &q4_1},
    {"Q4_K_S", &q4_k, {&q5_k, Share::first_four}, {&q5_k, Share::first_eighth}},
    {"Q4_K_M", &q4_k, {&q6_k, Share::ends_and_thirds}, {&q6_k, Share::ends_and_thirds}},
    {"Q5_0", &q5_0},
    {"Q5_1", &q5_1},
    {"Q5_K_S", &q5_k},
    {"Q5_K_M", &q5_k, {&q6_k, Share::ends_and_thirds}, {&q6_k, Share::ends_and_thirds}},
    {"Q6_K", &q6_k},
    {"Q8_0", &q8_0},
    {"MXFP4_MOE", &mxfp4},
    {"F16", &f16},
    {"BF16", &bf16},
});

const Mix& find_mix(std::string_view written) {
    written = text::trim(written);
    written = text::equals_ignoring_case(written, "MXFP4") ? "MXFP4_MOE" : written;
    const std::string medium = text::concat(written, "_M");
    for (const Mix& mix : mixes) {
        if (text::equals_ignoring_case(mix.name, written) ||
            (text::contains(mix.name, "_K_") && text::equals_ignoring_case(mix.name, medium))) {
            return mix;
        }
    }
    refuse_options(text::format("berth cannot size the quantisation '{}'", text::excerpt(written)),
                   "berth can size " + text::join(mix_names(), ", "));
}

enum class Use : std::uint8_t { kept, other, table, output, keys, values, mixing, down };

/// `part` is a matrix's name without its block prefix and its suffix: "attn_q".
Use use_of_matrix(std::string_view part) {
    if (part == "attn_v" || part == "attn_qkv" || part == "attn_kv_b") {
        return Use::values;
    }
    if (part == "attn_k" || part == "attn_output") {
        return part == "attn_k" ? Use::keys : Use::mixing;
    }
    if (part == "output" || part.ends_with("token_embd")) {
        return part == "output" ? Use::output : Use::table;
    }
    if (part.ends_with("_norm") || part == "ffn_gate_inp" || part == "ssm_conv1d" ||
        part == "per_layer_model_proj") {
        return Use::kept;
    }
    return part.starts_with("ffn_down") ? Use::down : Use::other;
}

Use use_of(const Tensor& tensor) {
    constexpr std::string_view ending = ".weight";
    std::string_view name = tensor.name;
    if (tensor.shape.size() < 2 || tensor.elements() == tensor.shape.front() ||
        !name.ends_with(ending)) {
        return Use::kept;
    }
    name.remove_suffix(ending.size());
    return use_of_matrix(name.substr(name.rfind('.') + 1));
}

std::size_t block_of(const Tensor& tensor) {
    return layer_after(tensor.name, "blk.").value_or(0);
}

/// Chooses the types for one model.
class Chooser {
public:
    Chooser(const Weights& weights, const std::vector<Use>& uses, const Mix& mix) : mix_(mix) {
        const std::string_view family = weights.metadata.text("general.architecture").value_or("");
        const auto first = [&](std::string_view key) {
            const std::string whole = text::concat(family, ".", key);
            const std::vector<double> by_layer = weights.metadata.numbers(whole);
            return by_layer.empty() ? weights.metadata.number(whole).value_or(0) : by_layer.front();
        };
        const double heads = first("attention.head_count");
        const double kv_heads = first("attention.head_count_kv");
        blocks_ = weights.metadata.count(text::concat(family, ".block_count")).value_or(0);
        has_experts_ = first("expert_count") > 1;
        has_eight_experts_ = first("expert_count") == 8;
        has_grouped_heads_ = kv_heads > 0 && heads >= 4 * kv_heads;
        is_70b_ = blocks_ == 80 && (family == "qwen2" || (family == "llama" && heads != kv_heads));
        for (std::size_t index = 0; index < uses.size(); ++index) {
            is_tied_ = is_tied_ && uses[index] != Use::output;
            if (uses[index] == Use::values || uses[index] == Use::down) {
                (uses[index] == Use::values ? value_blocks_ : down_blocks_)
                    .push_back(block_of(weights.tensors[index]));
            }
        }
        std::ranges::sort(value_blocks_);
        std::ranges::sort(down_blocks_);
    }

    [[nodiscard]] const BlockType& type_of(const Tensor& tensor, Use use) const {
        const BlockType* type = wanted(tensor, use);
        while (tensor.shape.front() % type->elements != 0) {
            type = type->fallback;
        }
        return *type;
    }

private:
    [[nodiscard]] const BlockType* wanted(const Tensor& tensor, Use use) const {
        const BlockType* usual = mix_.usual;
        if (usual->elements == 1) {
            return usual;
        }
        if (usual == &mxfp4) {
            return tensor.shape.size() > 2 && tensor.shape[2] > 1 ? usual : &q8_0;
        }
        if (use == Use::output || (use == Use::table && is_tied_)) {
            return usual == &q8_0 ? usual : &q6_k;
        }
        switch (use) {
            case Use::keys:
                return has_eight_experts_ ? &q8_0 : usual;
            case Use::values:
                return for_values(block_of(tensor));
            case Use::mixing:
                return for_mixing();
            case Use::down:
                return for_down(block_of(tensor));
            default:
                return usual;
        }
    }

    [[nodiscard]] const BlockType* for_values(std::size_t block) const {
        const BlockType* type = pick(mix_.values, rank(value_blocks_, block), value_blocks_.size());
        if (has_eight_experts_) {
            return &q8_0;
        }
        return is_70b_ && (type == &q3_k || type == &q4_k) ? &q5_k : type;
    }

    [[nodiscard]] const BlockType* for_mixing() const {
        if (!has_eight_experts_) {
            return mix_.mixing != nullptr ? mix_.mixing : mix_.usual;
        }
        const bool is_coarse = mix_.usual->bytes * 8 < mix_.usual->elements * 5;
        return is_coarse && mix_.usual != &q4_0 && mix_.name != "Q3_K_L" ? &q5_k : mix_.usual;
    }

    [[nodiscard]] const BlockType* for_down(std::size_t block) const {
        Finer finer = mix_.down;
        if (has_eight_experts_ && mix_.name == "IQ3_M") {
            finer.share = Share::ends_and_thirds;
        }
        return pick(finer, has_experts_ ? block : rank(down_blocks_, block), blocks_);
    }

    static std::size_t rank(const std::vector<std::size_t>& blocks, std::size_t block) {
        return static_cast<std::size_t>(std::ranges::lower_bound(blocks, block) - blocks.begin());
    }

    [[nodiscard]] const BlockType* pick(const Finer& finer, std::uint64_t index,
                                        std::uint64_t count) const {
        const BlockType* type = is_among(finer.share, index, count) ? finer.type : finer.others;
        return type != nullptr ? type : mix_.usual;
    }

    [[nodiscard]] bool is_among(Share share, std::uint64_t index, std::uint64_t count) const {
        switch (share) {
            case Share::first_two:
                return index < 2;
            case Share::first_four:
                return index < 4;
            case Share::first_sixteenth:
                return index < count / 16;
            case Share::first_eighth:
                return index < count / 8;
            case Share::ends_and_thirds:
                return index < count / 8 || index >= 7 * count / 8 ||
                       (index - (count / 8)) % 3 == 2;
            case Share::grouped_heads:
                return has_grouped_heads_;
            default:
                return true;
        }
    }

    const Mix& mix_;
    std::uint64_t blocks_ = 0;
    bool has_experts_ = false;
    bool has_eight_experts_ = false;  ///< llama-quantize treats such a model as Mixtral.
    bool has_grouped_heads_ = false;
    bool is_70b_ = false;
    bool is_tied_ = true;
    std::vector<std::size_t> value_blocks_;
    std::vector<std::size_t> down_blocks_;
};

bool is_plain_type(std::string_view type) {
    return type == "F16" || type == "BF16" || type == "F32";
}

}  // namespace

std::span<const std::string_view> mix_names() {
    static constexpr auto names = [] {
        std::array<std::string_view, mixes.size()> found;
        std::ranges::transform(mixes, found.begin(), &Mix::name);
        return found;
    }();
    return names;
}

std::string_view mix_name(std::string_view written) {
    return find_mix(written).name;
}

double fewest_bits(std::string_view mix) {
    const BlockType& usual = *find_mix(mix).usual;
    return 8 * static_cast<double>(usual.bytes) / static_cast<double>(usual.elements);
}

void quantize(Weights& weights, std::string_view mix) {
    std::vector<Use> uses(weights.tensors.size());
    std::ranges::transform(weights.tensors, uses.begin(), use_of);
    const Chooser chooser(weights, uses, find_mix(mix));
    for (std::size_t index = 0; index < uses.size(); ++index) {
        Tensor& tensor = weights.tensors[index];
        if (uses[index] == Use::kept) {
            continue;
        }
        const BlockType& type = chooser.type_of(tensor, uses[index]);
        if (!is_plain_type(tensor.type) && tensor.type != type.name) {
            refuse_options(
                text::format("the model is quantised already, with tensors of {}", tensor.type),
                tensor.type == mxfp4.name ? "--quant MXFP4_MOE keeps them as they are"
                                          : "leave out --quant, or name the original model");
        }
        tensor.type = type.name;
        tensor.bytes = tensor.elements() / type.elements * type.bytes;
    }
}

}  // namespace berth::models::quant
