#include "placement/model/limits.hpp"

#include <algorithm>

namespace berth::placement {
namespace {

constexpr std::uint64_t longest_sequence = 1U << 24U;
constexpr std::uint64_t largest_batch = 65536;

bool holds_with(const ModelVariant& variant, const ModelOptions& options, Plan plan, When when) {
    const auto rules = make_rules(variant, options);
    // An offloaded model keeps its layout: moving more layers to the CPU would trade speed for
    // context.
    if (plan.strategy == Strategy::split) {
        const auto arranged = rules->arrange(std::move(plan), when);
        return arranged && rules->fits(*arranged, when);
    }
    rules->resize(plan);
    return rules->fits(plan, when);
}

/// Returns the largest value that fits among `most`, the multiples of `step` below it, and `asked`.
/// `asked` is known to fit.
template <class Fits>
std::uint64_t largest_fitting(std::uint64_t asked, std::uint64_t step, std::uint64_t most,
                              const Fits& fits) {
    if (most <= asked || fits(most)) {
        return most;
    }
    std::uint64_t low = asked / step;
    std::uint64_t high = (most + step - 1) / step;
    while (high - low > 1) {
        // The answer is usually a few times `asked` and far below `most`, so search low first.
        const std::uint64_t middle = std::min(low + ((high - low) / 2), (low * 4) + 1);
        (fits(middle * step) ? low : high) = middle;
    }
    return std::max(low * step, asked);
}

std::uint64_t longest_of(const ModelVariant& variant) {
    return std::min(variant.network.longest_sequence().value_or(longest_sequence),
                    longest_sequence);
}

}  // namespace

std::uint64_t max_context(const ModelVariant& variant, const Plan& plan, When when) {
    ModelOptions options = variant.options;
    const auto sequences = static_cast<std::uint64_t>(options.parallel);
    return largest_fitting(*options.context, 256 * sequences, longest_of(variant) * sequences,
                           [&](std::uint64_t context) {
                               options.context = context;
                               return holds_with(variant, options, plan, when);
                           });
}

int max_batch(const ModelVariant& variant, const Plan& plan, When when) {
    ModelOptions options = variant.options;
    const auto asked = static_cast<std::uint64_t>(options.batch.value_or(options.parallel));
    const std::uint64_t length = options.context.value_or(0) / asked;
    const auto fits = [&](std::uint64_t batch) {
        if (options.train) {
            options.batch = static_cast<int>(batch);
        } else {
            options.parallel = static_cast<int>(batch);
            options.context = batch * length;
        }
        return holds_with(variant, options, plan, when);
    };
    return static_cast<int>(largest_fitting(asked, 1, largest_batch, fits));
}

std::uint64_t max_sequence(const ModelVariant& variant, const Plan& plan, When when) {
    ModelOptions options = variant.options;
    const std::uint64_t asked = *options.sequence;
    return largest_fitting(asked, 128, std::max(longest_of(variant), asked),
                           [&](std::uint64_t sequence) {
                               options.sequence = sequence;
                               return holds_with(variant, options, plan, when);
                           });
}

}  // namespace berth::placement
