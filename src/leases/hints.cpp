#include "leases/hints.hpp"

#include "core/device.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::leases {
namespace {

/// Explains why the first GPU with a compute API was rejected. A server's display adapter is
/// skipped.
std::optional<std::string> why_no_gpu(const Resolution& choice, const Inventory& inventory) {
    for (const Rejection& rejection : choice.rejected) {
        const auto device = std::ranges::find(inventory.devices, rejection.id, &Device::id);
        if (device != inventory.devices.end() && is_gpu(*device) && !device->accelerators.empty()) {
            return text::format("the job gets the CPU; {}: {}", short_name(*device),
                                text::join(rejection.reasons, "; "));
        }
    }
    return std::nullopt;
}

}  // namespace

std::string by_holder(const std::string& device, const Records& records) {
    const auto holder = std::ranges::find_if(records, [&](const Record& record) {
        return std::ranges::count(record.parts, device, &LeasedDevice::id) != 0;
    });
    if (holder == records.end() || holder->user.empty()) {
        return {};
    }
    const std::string& job = holder->label.empty() ? holder->command : holder->label;
    return text::concat(" by ", holder->user, job.empty() ? "" : " (" + job + ")");
}

std::string describe(Capacity::Obstacle obstacle, const Device& device, const Records& records) {
    using enum Capacity::Obstacle;
    constexpr std::string_view needs_whole = ", and the job needs the whole GPU";
    const Process* process = largest_process(device);
    const std::string by_process = process != nullptr ? ", " + describe(*process) : "";
    switch (obstacle) {
        case outside_parent:
            return "it is not part of the enclosing lease";
        case leased_whole:
            return "it is leased whole" + by_holder(device.id, records);
        case leased_in_part:
            return text::concat("a part of it is leased", by_holder(device.id, records),
                                needs_whole);
        case computed_on:
            return text::concat("another process is using it", by_process, needs_whole);
        case largely_used:
            return text::concat(to_string(device.memory.used_bytes.value_or(Bytes{})),
                                " of its memory is in use", needs_whole);
        case takes_no_work:
        case none:
            break;
    }
    return "it is not accepting work now";
}

std::vector<std::string> hints_for(const Resolution& choice, const Requirement& need,
                                   const Inventory& inventory, bool is_reduced) {
    std::vector<std::string> hints = choice.hints;
    if (need.accelerator == Accelerator::none) {
        return hints;
    }
    const bool on_cpu = is_cpu(choice.devices.front());
    for (const Diagnostic& each : choice.diagnostics) {
        if (each.level == Level::error || (on_cpu && each.level == Level::warning)) {
            hints.push_back(each.hint.empty() ? each.message : each.message + "; " + each.hint);
        }
    }
    if (const auto reason =
            on_cpu && need.only.empty() ? why_no_gpu(choice, inventory) : std::nullopt) {
        hints.push_back(*reason);
    } else if (is_reduced) {
        hints.emplace_back(
            "processes outside berth are using memory, so the model gets a smaller placement");
    }
    return hints;
}

}  // namespace berth::leases
