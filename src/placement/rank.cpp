#include "placement/rank.hpp"

#include "core/device.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace berth::placement {
namespace {

/// GPUs do between 10 and 100 operations per byte read. If bandwidth or FLOP/s is unknown, ranking
/// estimates it from the other figure, using the pessimistic end of that range.
constexpr double fewest_flops_per_byte = 10;
constexpr double most_flops_per_byte = 100;

/// A healthy card measures at 80 to 95% of its peak. Assuming the low end for an unmeasured card
/// stops it from outranking an identical card that was measured.
constexpr double share_of_peak_reached = 0.8;

constexpr double remote_discount = 0.8;
constexpr double quiet_process_discount = 0.8;
constexpr double unhealthy_discount = 0.9;
constexpr double least_share = 0.05;

/// A job shares a GPU only if the best idle GPU has under a third of that GPU's speed.
constexpr double shared_discount = 1.0 / 3;

int tier_of(const Device& device) {
    if (is_gpu(device)) {
        return device.accelerators.empty() ? 2 : 0;
    }
    return is_cpu(device) ? 1 : 3;
}

bool is_measured(const Device& device) {
    return device.measured.copy_bytes_per_second > 0U && device.measured.fp32_flops > 0U;
}

/// Measured figures are scaled up so that they compare with peak figures.
double idle_speed(const Device& device) {
    if (is_measured(device)) {
        return std::sqrt(static_cast<double>(*device.measured.copy_bytes_per_second) *
                         static_cast<double>(*device.measured.fp32_flops)) /
               share_of_peak_reached;
    }
    const auto bandwidth =
        static_cast<double>(device.memory.bandwidth_bytes_per_second.value_or(0));
    const auto rate = static_cast<double>(device.fp32_flops.value_or(0));
    return std::sqrt((bandwidth > 0 ? bandwidth : rate / most_flops_per_byte) *
                     (rate > 0 ? rate : bandwidth * fewest_flops_per_byte));
}

/// Rounded to tenths, so that small changes in a desktop's load do not change the answer.
int load_of(const Device& device) {
    return static_cast<int>(std::clamp(device.metrics.utilization_ratio.value_or(0), 0.0, 1.0) *
                            10);
}

/// A leased GPU's utilisation is ignored, so that a sweep fills equal GPUs evenly.
double load_discount(const Device& device, int leases, Use use) {
    const double unused = std::max(1 - (load_of(device) / 10.0), least_share);
    if (leases > 0) {
        return 1 / (leases - 1 + (1 / shared_discount));
    }
    if (use == Use::none) {
        return unused;
    }
    return std::min(unused, use == Use::much_memory ? shared_discount : quiet_process_discount);
}

bool has_narrowed_link(const Device& device) {
    return device.link_width && device.link_width < device.max_link_width;
}

bool is_unhealthy(const Device& device) {
    return device.metrics.throttling == true || has_narrowed_link(device);
}

double fit_of(std::optional<Bytes> available, Policy policy) {
    if (policy == Policy::fastest) {
        return 0;
    }
    if (!available) {
        return std::numeric_limits<double>::infinity();
    }
    const auto size = static_cast<double>(available->count());
    return policy == Policy::pack ? size : -size;
}

auto key(const Candidate& each) {
    return std::tuple(each.tier, each.fit, -each.speed, -each.discount, each.integrated,
                      ~each.available.count(), ~each.total.count());
}

std::string describe_speed(const Device& device) {
    std::vector<std::string> figures;
    const bool measured = is_measured(device);
    if (const auto bandwidth = measured ? device.measured.copy_bytes_per_second
                                        : device.memory.bandwidth_bytes_per_second) {
        figures.push_back(text::format("{}{:.0f} GB/s", measured ? "a measured " : "",
                                       static_cast<double>(*bandwidth) / 1e9));
    }
    if (const auto rate = measured ? device.measured.fp32_flops : device.fp32_flops) {
        figures.push_back(text::format("{:.1f} TFLOP/s", static_cast<double>(*rate) / 1e12));
    }
    return text::join(figures, " and ");
}

/// Explains why the runner-up's speed is discounted more than the winner's.
std::string explain_discount(const Candidate& winner, const Candidate& runner_up) {
    const Device& other = *runner_up.device;
    const std::string name = name_in_reason(other);
    const auto left_by_load = [](const Candidate& each) {
        return load_discount(*each.device, each.leases, each.use);
    };
    if (left_by_load(winner) > left_by_load(runner_up)) {
        if (winner.is_idle() && runner_up.leases > 0) {
            return text::format("it is idle, and {} is leased", name);
        }
        if (winner.is_idle() && runner_up.use != Use::none) {
            const Process* process = largest_process(other);
            return text::format("it is idle, and {} is in use{}", name,
                                process != nullptr ? " by " + describe(*process) : "");
        }
        const std::string own = winner.leases > 0
                                    ? "it has " + text::counted(winner.leases, "lease")
                                    : "it is less busy";
        return runner_up.leases > 0
                   ? text::format("{}, and {} has {}", own, name,
                                  text::counted(runner_up.leases, "lease"))
                   : text::format("{}, and {} is at {:.0f}% load", own, name,
                                  other.metrics.utilization_ratio.value_or(0) * 100);
    }
    if (is_unhealthy(other) && !is_unhealthy(*winner.device)) {
        return other.metrics.throttling == true
                   ? name + " is throttling"
                   : text::format("the PCIe link of {} is narrowed to x{} of x{}", name,
                                  other.link_width.value_or(0), other.max_link_width.value_or(0));
    }
    return "it is local";
}

}  // namespace

Use use_of(const Device& device, bool has_compute_process, std::optional<Bytes> used) {
    if (is_largely_used(device, used)) {
        return Use::much_memory;
    }
    return has_compute_process ? Use::some_process : Use::none;
}

Occupancy occupancy_of(const Device& device) {
    const bool can_be_shared = is_gpu(device);
    return {.available = device.memory.available_bytes,
            .leases = can_be_shared && device.memory.leased_bytes > Bytes{}
                          ? std::max(device.lease_count.value_or(1), 1)
                          : 0,
            .use = use_of(device, can_be_shared && has_compute_process(device),
                          device.memory.used_bytes)};
}

Candidate::Candidate(const Device& ranked, Policy policy, const Occupancy& occupancy)
    : device(&ranked),
      fit(fit_of(occupancy.available, policy)),
      discount(load_discount(ranked, occupancy.leases, occupancy.use) *
               (is_unhealthy(ranked) ? unhealthy_discount : 1) *
               (ranked.location != Location::local ? remote_discount : 1)),
      speed(idle_speed(ranked) * discount),
      available(occupancy.available.value_or(Bytes{})),
      total(ranked.memory.total_bytes.value_or(Bytes{})),
      tier(tier_of(ranked)),
      leases(static_cast<std::uint16_t>(std::min(occupancy.leases, int{UINT16_MAX}))),
      use(occupancy.use),
      integrated(ranked.memory.unified == true) {}

bool operator<(const Candidate& left, const Candidate& right) {
    if (const auto order = key(left) <=> key(right); std::is_neq(order)) {
        return std::is_lt(order);
    }
    return std::tie(left.device->node, left.device->pci, left.device->id) <
           std::tie(right.device->node, right.device->pci, right.device->id);
}

bool are_equal(const Candidate& one, const Candidate& other) {
    return key(one) == key(other);
}

std::string explain_rank(const Candidate& winner, const Candidate& runner_up, Policy policy) {
    const std::string other = name_in_reason(*runner_up.device);
    if (winner.tier != runner_up.tier) {
        return winner.tier == 0 && runner_up.tier == 1
                   ? "a GPU is preferred to a CPU"
                   : other + (runner_up.tier == 2 ? " has no known accelerator" : " is not a GPU");
    }
    if (winner.fit != runner_up.fit) {
        return policy == Policy::pack ? "it is the tightest fit"
                                      : "it has the most memory available";
    }
    if (winner.speed > 0 && runner_up.speed == 0) {
        return text::format("it has {}, and the speed of {} is unknown",
                            describe_speed(*winner.device), other);
    }
    if (winner.speed > runner_up.speed &&
        idle_speed(*winner.device) > idle_speed(*runner_up.device)) {
        const auto is_rated = [](const Device& device) {
            return is_measured(device) ||
                   (device.memory.bandwidth_bytes_per_second && device.fp32_flops);
        };
        const bool sure = is_rated(*runner_up.device);
        return text::format("it is the fastest{}, with {} against {} for {}",
                            sure ? "" : " by the known figures", describe_speed(*winner.device),
                            describe_speed(*runner_up.device), other);
    }
    if (winner.discount > runner_up.discount) {
        return explain_discount(winner, runner_up);
    }
    if (!winner.integrated && runner_up.integrated) {
        return "it has dedicated memory";
    }
    if (winner.available > runner_up.available) {
        return "it has more memory available than " + other;
    }
    return winner.total > runner_up.total
               ? "it has the most memory"
               : text::format("{} is equally good, so the first one was chosen", other);
}

}  // namespace berth::placement
