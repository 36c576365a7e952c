// If nothing fits, the hints name the near misses: a card whose total memory is within 10% of
// `vram`, a card that would fit if it were idle, and a group within 10% of `total_vram`.
#include "placement/explain.hpp"

#include "core/device.hpp"
#include "core/enums.hpp"
#include "core/runtime_names.hpp"
#include "support/format.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

namespace berth::placement {
namespace {

std::string describe_room(const std::vector<Candidate>& chosen, const Requirement& need,
                          std::optional<Bytes> host_available) {
    std::vector<std::string> parts;
    const Device& first = *chosen.front().device;
    if (chosen.size() > 1 && (need.vram || need.total_vram)) {
        const Bytes least = std::ranges::min(chosen, {}, &Candidate::available).available;
        parts.push_back(text::format("each has at least {} available", to_string(least)));
    } else if (chosen.size() == 1 && first.memory.available_bytes) {
        parts.push_back(text::format("it has {}{} available",
                                     to_string(*first.memory.available_bytes),
                                     is_cpu(first) ? " of RAM" : ""));
    }
    if (need.ram && host_available && !is_cpu(first)) {
        parts.push_back(
            text::format("its host has {} of RAM available", to_string(*host_available)));
    }
    const std::string room = parts.empty() ? "" : "; " + text::join(parts, ", and ");
    const bool unreached = !is_cpu(first) && first.accelerators.empty();
    return unreached ? room + "; however, no known compute API can use it" : room;
}

/// Formats `size` as a command-line value, rounded down.
std::string rounded_down(Bytes size) {
    return size >= 2_GiB ? text::format("{}GiB", size.count() >> 30U)
                         : text::format("{}MiB", size.count() >> 20U);
}

std::string too_small_hint(const Device& device) {
    const Bytes available = device.memory.available_bytes.value_or(Bytes{});
    return text::format(
        "{} is a near miss: it has {} in total, because cards have slightly less memory than "
        "advertised; try --vram {}",
        name_in_reason(device), to_string(device.memory.total_bytes.value_or(available)),
        rounded_down(available));
}

std::string occupied_hint(const Device& device, const Requirement& need) {
    const Bytes available = device.memory.available_bytes.value_or(Bytes{});
    const Bytes total = device.memory.total_bytes.value_or(Bytes{});
    const Bytes idle = total - device.memory.reserved_bytes.value_or(Bytes{});
    if (idle < need.vram) {
        return text::format("{} has {} in total, but its driver reserves {}; try --vram {}",
                            name_in_reason(device), to_string(total), to_string(total - idle),
                            rounded_down(available));
    }
    return text::format(
        "{} has {} in total, but {} of it is in use{}; the job would fit when the GPU is idle",
        name_in_reason(device), to_string(total), to_string(idle - available),
        device.memory.leased_bytes > Bytes{} ? " or leased" : "");
}

std::string runtimes_hint(const Inventory& inventory) {
    std::set<std::string_view> found;
    for (const Runtime& runtime : inventory.runtimes) {
        found.insert(runtime.name);
    }
    return "capabilities come from runtimes, and the runtimes found are: " +
           (found.empty() ? "none" : text::excerpt(text::join(found, ", "), 200));
}

bool has_more_available(const Device& device, const Device* other) {
    return other == nullptr || std::tie(device.memory.available_bytes, other->node, other->id) >
                                   std::tie(other->memory.available_bytes, device.node, device.id);
}

std::string list_names(const std::vector<Candidate>& chosen) {
    constexpr std::size_t max_named = 8;
    if (chosen.size() > max_named) {
        return text::format("these {} GPUs", chosen.size());
    }
    std::vector<std::string> names;
    for (const Candidate& each : std::span(chosen).first(chosen.size() - 1)) {
        names.push_back(name_in_reason(*each.device));
    }
    return text::join(names, ", ") + " and " + name_in_reason(*chosen.back().device);
}

/// Describes how a group's GPUs are connected. Empty if that is unknown or unremarkable.
std::string describe_links(const std::vector<Candidate>& chosen) {
    const Device& first = *chosen.front().device;
    LinkKind slowest = LinkKind::nvlink;
    for (auto one = chosen.begin(); one != chosen.end(); ++one) {
        for (auto other = chosen.begin(); other != one; ++other) {
            const Link* link = find_link(*one->device, *other->device);
            slowest = std::max(slowest, link != nullptr ? link->kind : LinkKind::across_sockets);
        }
        if (slowest > LinkKind::host_bridge) {
            break;
        }
    }
    const auto is_on_first_node = [&](const Candidate& each) {
        return each.device->numa_node == first.numa_node;
    };
    const std::string node = first.numa_node && std::ranges::all_of(chosen, is_on_first_node)
                                 ? text::format("on NUMA node {}", *first.numa_node)
                                 : "";
    constexpr std::array ways{"connected by NVLink", "connected by XGMI", "behind one PCIe switch",
                              "behind one host bridge"};
    if (slowest > LinkKind::host_bridge) {
        const auto is_elsewhere = [&](const Candidate& each) {
            return each.device->numa_node && first.numa_node && !is_on_first_node(each);
        };
        if (std::ranges::any_of(chosen, is_elsewhere)) {
            return "they span NUMA nodes";
        }
        return node.empty() ? "" : "they are all " + node;
    }
    return text::concat("they are ", ways.at(static_cast<std::size_t>(slowest)),
                        node.empty() ? "" : ", ", node);
}

/// Explains why the group's worst member was preferred to a GPU that the user may have expected.
std::string explain_rank_in_group(const Candidate& last, const std::vector<Candidate>& others,
                                  Policy policy) {
    if (others.front() < last) {
        return "every group that includes a better-ranked GPU is worse overall";
    }
    const Device& device = *last.device;
    const auto rival = std::ranges::find_if(others, [&](const Candidate& each) {
        const bool comes_earlier =
            each.device->node == device.node && each.device->pci < device.pci;
        return !are_equal(last, each) && (&each == others.data() || (comes_earlier && last < each));
    });
    if (rival != others.end()) {
        return text::format("{} was chosen because {}", name_in_reason(device),
                            explain_rank(last, *rival, policy));
    }
    return device.links ? "no other group is linked more closely"
                        : "the other GPUs are equally good, so the first ones were chosen";
}

std::string explain_group(const Chosen& chosen, const std::vector<Candidate>& others,
                          Policy policy) {
    const std::string links = describe_links(chosen.devices);
    const std::string and_links = links.empty() ? "" : ", and " + links;
    switch (chosen.decided_by) {
        case DecidedBy::same_model:
            return "they are the same model" + and_links;
        case DecidedBy::links:
        case DecidedBy::one_socket:
            return links.empty() ? "they have the shortest links" : links;
        case DecidedBy::spared_links:
            return "choosing them keeps closely linked idle GPUs free for another job" + and_links;
        case DecidedBy::memory:
            return "the better-ranked GPUs have too little memory" + and_links;
        case DecidedBy::rank:
            break;
    }
    return (links.empty() ? "" : links + "; ") +
           explain_rank_in_group(chosen.devices.back(), others, policy);
}

}  // namespace

std::string explain_choice(const Chosen& chosen, const std::vector<Candidate>& others,
                           const Requirement& need, std::optional<Bytes> host_available) {
    const std::string room = describe_room(chosen.devices, need, host_available);
    if (chosen.devices.size() > 1) {
        const std::string names = list_names(chosen.devices);
        return others.empty()
                   ? text::format("{} are the only GPUs that meet the need{}", names, room)
                   : text::format("{} are the best group: {}{}", names,
                                  explain_group(chosen, others, need.policy), room);
    }
    const Candidate& winner = chosen.devices.front();
    const Device& device = *winner.device;
    const std::string name =
        is_cpu(device) ? "the CPU"
                       : text::format("{} ({})", name_in_reason(device), display_name(device));
    if (others.empty()) {
        return text::format("{} is the only device that meets the need{}", name, room);
    }
    std::string why = "it has enough memory by itself";
    if (chosen.decided_by == DecidedBy::spared_links) {
        why = "choosing it keeps closely linked idle GPUs free for another job";
    } else if (winner < others.front()) {
        why = explain_rank(winner, others.front(), need.policy);
    }
    return text::format("{} is the best of {} devices that meet the need: {}{}", name,
                        others.size() + 1, why, room);
}

std::string describe_need(const Requirement& need) {
    std::vector<std::string> parts;
    if (need.model) {
        parts.push_back("the model " + need.model->reference());
    }
    if (need.count) {
        parts.push_back(text::counted(static_cast<std::size_t>(*need.count), "GPU"));
    }
    if (need.accelerator) {
        parts.emplace_back(need.accelerator == Accelerator::none ? "the CPU"
                                                                 : to_string(*need.accelerator));
    }
    if (need.vram) {
        parts.push_back(to_string(*need.vram) + " of GPU memory" + (need.count > 1 ? " each" : ""));
    }
    if (need.total_vram) {
        parts.push_back(to_string(*need.total_vram) + " of GPU memory in total");
    }
    if (need.linked) {
        parts.emplace_back("connected by NVLink or XGMI");
    }
    if (need.ram) {
        parts.push_back(to_string(*need.ram) + " of RAM");
    }
    if (need.min_compute_capability) {
        parts.push_back("compute capability " + to_string(*need.min_compute_capability));
    }
    parts.push_back(join_names(need.features));
    parts.push_back(text::join(need.runtimes, ", "));
    parts.push_back(join_names(need.capabilities));
    if (need.location != Location::any) {
        parts.emplace_back(need.location == Location::local ? "on this machine" : "on the network");
    }
    if (!need.only.empty()) {
        parts.push_back("only " + text::join(need.only, " or "));
    }
    if (!need.exclude.empty()) {
        parts.push_back("not " + text::join(need.exclude, " or "));
    }
    std::erase(parts, "");
    return text::join(parts, ", ");
}

std::string explain_refusal(const Requirement& need, bool complete) {
    const std::string wanted = describe_need(need);
    std::string reason =
        wanted.empty() ? "no device is usable" : "no device meets the need: " + wanted;
    if (!complete) {
        reason += "; this may be wrong, because a source timed out, crashed or was unreachable";
    }
    return reason;
}

bool is_certain(const Inventory& inventory, const Requirement& need) {
    if (inventory.complete || !need.runtimes.empty() || !need.capabilities.empty()) {
        return inventory.complete;
    }
    bool explained = false;
    for (const Diagnostic& each : inventory.diagnostics) {
        if (each.level == Level::error && !is_runtime_source(each.source)) {
            return false;
        }
        explained = explained || each.level == Level::error;
    }
    return explained;
}

void NearMisses::note(const Device& device) {
    const Memory& memory = device.memory;
    if (!need_.vram || !memory.available_bytes || memory.available_bytes >= need_.vram ||
        !is_gpu(device)) {
        return;
    }
    const Bytes total = memory.total_bytes.value_or(*memory.available_bytes);
    const bool just_too_small = total < *need_.vram && total * 10 >= *need_.vram * 9;
    if (just_too_small && has_more_available(device, just_too_small_)) {
        just_too_small_ = &device;
    }
    if (total >= *need_.vram && has_more_available(device, occupied_)) {
        occupied_ = &device;
    }
}

std::vector<std::string> NearMisses::hints(const Inventory& inventory) const {
    std::vector<std::string> hints;
    if (just_too_small_ != nullptr) {
        hints.push_back(too_small_hint(*just_too_small_));
    }
    if (occupied_ != nullptr) {
        hints.push_back(occupied_hint(*occupied_, need_));
    }
    if (need_.total_vram && largest_total_ < *need_.total_vram &&
        largest_total_ * 10 >= *need_.total_vram * 9) {
        hints.push_back(
            text::format("the best group is a near miss, with {} available; try --total-vram {}",
                         to_string(largest_total_), rounded_down(largest_total_)));
    }
    if (!need_.runtimes.empty() || !need_.capabilities.empty()) {
        hints.push_back(runtimes_hint(inventory));
    }
    return hints;
}

}  // namespace berth::placement
