#include "core/device.hpp"

#include <berth/error.hpp>

#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth {

bool Device::reachable_by(Accelerator accelerator) const {
    return accelerator == Accelerator::none ? is_cpu(*this) : holds(accelerators, accelerator);
}

std::optional<double> Memory::used_ratio() const {
    if (!used_bytes || !total_bytes || total_bytes == Bytes{}) {
        return std::nullopt;
    }
    return static_cast<double>(used_bytes->count()) / static_cast<double>(total_bytes->count());
}

std::string Device::description() const {
    return text::format("{} ({} {})", label(*this), vendor.value_or("unknown"),
                        type ? to_string(*type) : "device");
}

bool is_mig_slice(const Device& device) {
    // A scheduler gives no UUID for a MIG slice or a time share, so both count as slices.
    const auto source = device.partition ? device.sources.find("partition") : std::nullopt;
    return source == Source::kubernetes || source == Source::slurm ||
           device.uuid.value_or(device.id).starts_with("MIG-");
}

bool draws_on_host(const Device& device) {
    const Memory& memory = device.memory;
    const bool carved_out = memory.dedicated_bytes && memory.dedicated_bytes >= memory.total_bytes;
    return memory.unified == true && !carved_out;
}

bool is_largely_used(const Device& device, std::optional<Bytes> used) {
    const Memory& memory = device.memory;
    if (!used || !memory.total_bytes || memory.unified == true || !is_gpu(device)) {
        return false;
    }
    const std::uint64_t total = memory.total_bytes->count();
    return used->count() > std::min(total / 2, std::max((4_GiB).count(), total / 4));
}

const Link* find_link(const Device& from, const Device& to) {
    if (!from.links) {
        return nullptr;
    }
    const auto link = std::ranges::find(*from.links, to.id, &Link::to);
    return link != from.links->end() ? &*link : nullptr;
}

std::string describe(const Process& process) {
    const std::string pid = text::format("pid {}", process.pid);
    const std::string named = process.name ? text::format("{} ({})", *process.name, pid) : pid;
    return process.user ? text::format("{} of {}", named, *process.user) : named;
}

const Process* largest_process(const Device& device) {
    if (!device.processes || device.processes->empty()) {
        return nullptr;
    }
    return &*std::ranges::max_element(*device.processes, {}, [](const Process& each) {
        return std::pair(each.compute, each.used_bytes);
    });
}

std::string name_in_reason(const Device& device) {
    return short_name(device, device.location == Location::network);
}

std::string short_name(const Device& device, bool with_node) {
    const std::string node = with_node ? device.node + "/" : "";
    if (device.type != DeviceType::cpu && !device.accelerators.empty()) {
        const auto ordinal = device.ordinals.find(device.accelerators.front());
        if (ordinal != device.ordinals.end()) {
            return text::concat(node, to_string(ordinal->first), ":",
                                std::to_string(ordinal->second));
        }
    }
    const bool is_long_uuid = device.id.size() == 40 && device.id == device.uuid;
    if (device.pci && !device.parent) {
        return node + *device.pci;
    }
    return node + (is_long_uuid ? device.id.substr(0, 12) : device.id);
}

std::string display_name(const Device& device) {
    if (!device.name.empty()) {
        return device.name;
    }
    return text::concat("unknown ", device.type ? to_string(*device.type) : "device");
}

const std::string& label(const Device& device) {
    return device.name.empty() ? device.id : device.name;
}

void add_accelerator(std::vector<Accelerator>& accelerators, Accelerator accelerator) {
    add_once(accelerators, accelerator);
    std::ranges::sort(accelerators);
}

ComputeCapability parse_compute_capability(std::string_view text) {
    const std::string_view written = text::trim(text);
    if (text::starts_with_ignoring_case(written, "sm_")) {
        if (const auto digits = text::integer<std::uint16_t>(
                written.substr(3, written.find_last_not_of("af") - 2))) {
            return {*digits / 10, *digits % 10};
        }
    }
    const auto [whole, fraction] = text::cut(written, '.');
    const auto first = text::integer<std::uint8_t>(whole);
    const auto second = text::integer<std::uint8_t>(whole == written ? "0" : fraction);
    // "86" is a typo for 8.6. Taken literally, it would rule out every card.
    const bool lacks_point = whole == written && first >= 30;
    if (!first || !second || lacks_point) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("'{}' is not a compute capability", text::excerpt(written)),
                    "write it as 8.6 or sm_86");
    }
    return {*first, *second};
}

std::string to_string(ComputeCapability capability) {
    return text::format("{}.{}", capability.major, capability.minor);
}

}  // namespace berth
