#include "jobs/sizing.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::jobs {
namespace {

constexpr Bytes least_margin = 512_MiB;
constexpr Bytes size_step = 256_MiB;
constexpr int max_doublings = 2;

bool differ(Bytes least, Bytes most) {
    return most * 10 > least * 11;
}

}  // namespace

Bytes size_for_peak(Bytes peak) {
    const Bytes size = peak + std::max(Bytes{peak.count() / 10}, least_margin);
    return size_step * (((size.count() - 1) / size_step.count()) + 1);
}

Sizes::Sizes(std::vector<Peak> peaks) : peaks_(std::move(peaks)) {
    // By a parameter, and the values of all the others: the peak of each of its own values.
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
            changes_peak_[key.first] |= differ(least->second, most->second);
        }
    }
}

std::optional<Bytes> Sizes::size_for(const Values& parameters) const {
    // The runs that are most like it: by how many values they share, then by their peak.
    std::optional<std::pair<int, Bytes>> closest;
    for (const Peak& peak : peaks_) {
        int shared = 0;
        bool is_comparable = true;
        for (const auto& [name, value] : parameters) {
            const auto theirs = peak.parameters.find(name);
            const bool is_same = theirs != peak.parameters.end() && theirs->second == value;
            const auto matters = changes_peak_.find(name);
            if (matters == changes_peak_.end()) {
                shared += is_same ? 1 : 0;
            } else if (matters->second && !is_same) {
                is_comparable = false;
            }
        }
        if (is_comparable) {
            closest = std::max(closest, std::optional(std::pair(shared, peak.bytes)));
        }
    }
    return closest ? std::optional(size_for_peak(closest->second)) : std::nullopt;
}

std::optional<Bytes> size_after_failure(Bytes reserved, std::optional<Bytes> peak, int times) {
    if (times > max_doublings) {
        return std::nullopt;
    }
    return std::max(reserved * 2, size_for_peak(peak.value_or(Bytes{})));
}

bool tells_of_no_gpu_memory(std::string_view output) {
    // PyTorch, the CUDA and HIP runtimes and their libraries, JAX, TensorFlow, CuPy and llama.cpp.
    constexpr std::array signs{
        "CUDA out of memory",    "HIP out of memory",      "XPU out of memory",
        "error: out of memory",  "OutOfMemoryError",       "ERROR_OUT_OF_MEMORY",
        "ErrorMemoryAllocation", "hipErrorOutOfMemory",    "STATUS_ALLOC_FAILED",
        "RESOURCE_EXHAUSTED",    "ResourceExhaustedError", "cudaMalloc failed"};
    return std::ranges::any_of(
        signs, [&](const char* sign) { return text::contains_ignoring_case(output, sign); });
}

Requirement with_size(Requirement need, std::optional<Bytes> size) {
    need.vram = size;
    need.count = need.count.value_or(1);
    return need;
}

}  // namespace berth::jobs
