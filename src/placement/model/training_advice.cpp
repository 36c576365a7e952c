// Changes that make a fine-tune fit. They are tried in this order, the least harmful first:
// checkpointing, a smaller batch with accumulation, an 8-bit optimizer, LoRA, QLoRA, more GPUs, and
// a shorter sequence. QLoRA is never advised for a mixture of experts.
#include "placement/model/training_advice.hpp"

#include "core/device.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <bit>
#include <utility>

namespace berth::placement {
namespace {

constexpr int most_gpus_advised = 16;
constexpr std::uint64_t shortest_advised = 256;

/// The command-line flags that turn `asked` into `changed`.
std::string flags_between(const ModelOptions& asked, const ModelOptions& changed) {
    std::vector<std::string> flags;
    if (changed.train != asked.train) {
        flags.push_back(text::concat("--train ", to_string(*changed.train)));
    }
    if (changed.count != asked.count || changed.sharding != asked.sharding) {
        flags.push_back(text::format("--count {} --sharding fsdp", *changed.count));
    }
    if (changed.optimizer != asked.optimizer) {
        flags.push_back(text::concat("--optimizer ", to_string(changed.optimizer)));
    }
    if (changed.flash_attention != asked.flash_attention) {
        flags.emplace_back("--flash-attention on");
    }
    if (changed.gradient_checkpointing != asked.gradient_checkpointing) {
        flags.emplace_back("--gradient-checkpointing");
    }
    if (changed.batch != asked.batch) {
        flags.push_back(
            text::format("--batch {} --accumulation {}", *changed.batch, changed.accumulation));
    }
    if (changed.sequence != asked.sequence) {
        flags.push_back(text::format("--sequence {}", *changed.sequence));
    }
    return text::join(flags, " ");
}

class TrainingTrials {
public:
    TrainingTrials(const ModelVariant& variant, const Plan& miss, const NodeDevices& node,
                   const Requirement& need)
        : changed_(variant), asked_(variant.options), miss_(miss), node_(node), need_(need) {}

    std::vector<std::string> run() {
        ModelOptions options = asked_;
        options.flash_attention = true;
        options.flash_attention = asked_.flash_attention || !note(options);
        options.gradient_checkpointing = true;
        const bool checkpoints_suffice = !asked_.gradient_checkpointing && note(options);
        options.gradient_checkpointing = asked_.gradient_checkpointing;
        if (!note_with_smaller_batch(options) && !checkpoints_suffice &&
            !asked_.gradient_checkpointing) {
            options.gradient_checkpointing = true;
            note_with_smaller_batch(options);
        }
        has_harmless_fix_ = !hints_.empty();

        options = asked_;
        if (asked_.optimizer == Optimizer::adamw_torch_fused ||
            asked_.optimizer == Optimizer::adamw_torch) {
            options.optimizer = Optimizer::adamw_bnb_8bit;
            note_with_what_it_needs(options);
        }
        options = asked_;
        for (const TrainMethod method : {TrainMethod::lora, TrainMethod::qlora}) {
            options.train = method;
            if (method > asked_.train && (method != TrainMethod::qlora || can_quantise())) {
                note_with_what_it_needs(options);
            }
        }
        note_with_more_gpus(asked_);
        if (!fits_here_ && can_quantise() && asked_.train != TrainMethod::qlora) {
            options.train = TrainMethod::qlora;
            note_with_more_gpus(options);
        }
        note_with_shorter_sequence();
        return std::move(hints_);
    }

private:
    /// Describes where the job would run with these options.
    std::optional<std::string> place_for(const ModelOptions& options) {
        changed_.options = options;
        try {
            check_options(changed_);
        } catch (const Error&) {
            return std::nullopt;
        }
        const auto rules = make_rules(changed_, options);
        if (options.count > std::ssize(node_.gpus)) {
            const Devices copies(static_cast<std::size_t>(*options.count), &miss_.lead());
            const auto plan =
                rules->arrange({.strategy = Strategy::split, .gpus = copies}, When::idle);
            return plan && rules->fits(*plan, When::idle)
                       ? std::optional(describe(*plan) + ", which is more GPUs than the node has")
                       : std::nullopt;
        }
        Requirement need = need_;
        need.count = options.count;
        const SearchResult result = search(*rules, {&node_, 1}, need);
        return result.best_now() != nullptr ? std::optional(describe(*result.best_now()))
                                            : std::nullopt;
    }

    bool note(const ModelOptions& options) {
        const auto place = options != asked_ ? place_for(options) : std::nullopt;
        if (place) {
            fits_here_ = fits_here_ || options.count <= std::ssize(node_.gpus);
            hints_.push_back(
                text::format("with {} it fits {}", flags_between(asked_, options), *place));
        }
        return place.has_value();
    }

    /// Halves the batch until it fits, and raises accumulation so that the effective batch never
    /// shrinks.
    bool note_with_smaller_batch(ModelOptions options) {
        const std::int64_t in_an_update = std::int64_t{*asked_.batch} * asked_.accumulation;
        while (*options.batch > 1) {
            options.batch = (*options.batch + 1) / 2;
            options.accumulation = static_cast<int>(std::min<std::int64_t>(
                (in_an_update + *options.batch - 1) / *options.batch, INT32_MAX));
            if (note(options)) {
                return true;
            }
        }
        return false;
    }

    /// Tries the change alone, and then together with the options that cost only time.
    bool note_with_what_it_needs(const ModelOptions& options) {
        ModelOptions low_memory = options;
        low_memory.flash_attention = low_memory.gradient_checkpointing = true;
        if (note(options)) {
            return true;
        }
        // If those options are enough by themselves, this change adds nothing.
        if (has_harmless_fix_) {
            return false;
        }
        return (low_memory != options && note(low_memory)) || note_with_smaller_batch(low_memory);
    }

    /// Tries every count up to the node's number of GPUs, and then powers of two.
    void note_with_more_gpus(ModelOptions options) {
        options.sharding = Sharding::fsdp;
        const int first = std::max(std::min(*asked_.count, most_gpus_advised + 1) +
                                       (asked_.sharding == Sharding::fsdp ? 1 : 0),
                                   2);
        for (int count = first; count <= most_gpus_advised; ++count) {
            options.count = count;
            const bool is_worth_trying = std::cmp_less_equal(count, node_.gpus.size()) ||
                                         std::has_single_bit(static_cast<unsigned>(count));
            if (is_worth_trying && note_with_what_it_needs(options)) {
                return;
            }
        }
    }

    /// The last resort, since it changes what the model can learn.
    void note_with_shorter_sequence() {
        ModelOptions options = asked_;
        options.flash_attention = options.gradient_checkpointing = true;
        options.accumulation = static_cast<int>(
            std::min<std::int64_t>(std::int64_t{*asked_.batch} * asked_.accumulation, INT32_MAX));
        options.batch = 1;
        while (!fits_here_ && *options.sequence > shortest_advised) {
            options.sequence = std::bit_floor(*options.sequence - 1);
            note(options);
        }
    }

    /// transformers 5 does not quantise experts.
    [[nodiscard]] bool can_quantise() const { return changed_.architecture->experts == 0; }

    ModelVariant changed_;
    const ModelOptions& asked_;
    const Plan& miss_;
    const NodeDevices& node_;
    const Requirement& need_;
    std::vector<std::string> hints_;
    bool has_harmless_fix_ = false;
    bool fits_here_ = false;  ///< Whether some hint works on this node.
};

}  // namespace

std::vector<std::string> advise_on_training(const ModelVariant& variant, const Plan& miss,
                                            const NodeDevices& node, const Requirement& need) {
    return TrainingTrials(variant, miss, node, need).run();
}

}  // namespace berth::placement
