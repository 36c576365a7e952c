#include "jobs/sizing.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::jobs {
namespace {

constexpr Bytes least_margin = 512_MiB;
constexpr Bytes size_step = 256_MiB;
constexpr int max_doublings = 1;

/// A job that needs more than this takes the whole GPU. Such a large part might never be free
/// beside a desktop, and would leave little for others.
constexpr std::uint64_t largest_part_percent = 80;

}  // namespace

Bytes size_for_peak(Bytes peak) {
    const Bytes size = peak + std::max(Bytes{peak.count() / 10}, least_margin);
    return size_step * (((size.count() - 1) / size_step.count()) + 1);
}

Sizes::Sizes(std::vector<Peak> peaks) : peaks_(std::move(peaks)) {
    // For each parameter and each combination of the other parameters: the peak for each of its
    // values.
    std::map<std::pair<std::string, Values>, std::map<std::string, Bytes>> series;
    for (const Peak& peak : peaks_) {
        for (const auto& [name, value] : peak.parameters) {
            Values others = peak.parameters;
            others.erase(name);
            Bytes& most = series[{name, std::move(others)}][value];
            most = std::max(most, peak.bytes);
        }
    }
    for (const auto& [key, by_value] : series) {
        const auto [least, most] =
            std::ranges::minmax_element(by_value, {}, [](const auto& each) { return each.second; });
        if (by_value.size() > 1) {
            changes_peak_[key.first] |= most->second > size_for_peak(least->second);
        }
    }
}

std::optional<Bytes> Sizes::peak_for(const Values& parameters) const {
    // A single parameter is usually a seed. With several parameters, one of them may affect memory.
    const bool assume_it_matters = parameters.size() > 1;
    std::optional<Bytes> largest;
    for (const Peak& peak : peaks_) {
        const auto sets_it_apart = [&](const auto& parameter) {
            const auto theirs = peak.parameters.find(parameter.first);
            const auto known = changes_peak_.find(parameter.first);
            return (theirs == peak.parameters.end() || theirs->second != parameter.second) &&
                   (known != changes_peak_.end() ? known->second : assume_it_matters);
        };
        if (std::ranges::none_of(parameters, sets_it_apart)) {
            largest = std::max(largest, std::optional(peak.bytes));
        }
    }
    return largest;
}

Size size_to_ask(std::optional<Bytes> peak, const Shortage& shortage, Bytes largest) {
    // Since this job ran out of memory, a similar job may have succeeded and shown the real peak.
    const bool peak_explains_it = peak > shortage.too_little;
    const Bytes part = peak_explains_it ? size_for_peak(*peak) : shortage.too_little * 2;
    const bool is_most = largest != Bytes{} && part * 100 > largest * largest_part_percent;
    if (peak && !is_most && (peak_explains_it || shortage.times <= max_doublings)) {
        return {part, false};
    }
    const Bytes more = shortage.times != 0 ? shortage.too_little + 1_MiB : Bytes{};
    return {std::max(peak.value_or(Bytes{}), more), true};
}

bool can_grow(const Size& size, Bytes reserved, const Shortage& shortage, Bytes largest) {
    // A slightly larger card may have no more memory available.
    return !size.is_whole || (reserved > shortage.too_little && size_for_peak(reserved) <= largest);
}

Shortage after_running_out(const Size& size, Bytes had, Shortage shortage) {
    shortage.times = std::max<std::int64_t>(shortage.times, size.is_whole ? max_doublings : 0) + 1;
    shortage.too_little = std::max(shortage.too_little, had);
    return shortage;
}

bool reports_gpu_out_of_memory(std::string_view output) {
    // The error texts of PyTorch, the CUDA and HIP runtimes and libraries, JAX, TensorFlow, CuPy
    // and llama.cpp.
    constexpr std::array signs{
        "CUDA out of memory",    "HIP out of memory",      "XPU out of memory",
        "error: out of memory",  "OutOfMemoryError",       "ERROR_OUT_OF_MEMORY",
        "ErrorMemoryAllocation", "hipErrorOutOfMemory",    "STATUS_ALLOC_FAILED",
        "RESOURCE_EXHAUSTED",    "ResourceExhaustedError", "cudaMalloc failed"};
    return std::ranges::any_of(
        signs, [&](const char* sign) { return text::contains_ignoring_case(output, sign); });
}

Requirement with_size(Requirement need, const Size& size) {
    need.vram = size.bytes != Bytes{} ? std::optional(size.bytes) : std::nullopt;
    need.count = need.count.value_or(1);
    return need;
}

}  // namespace berth::jobs
