#include "discovery/links.hpp"

#include "core/device.hpp"
#include "core/fields.hpp"
#include "probes/probe.hpp"

namespace berth::discovery {
namespace {

/// A direct link wins. Otherwise the last report wins, which is the kernel's, because it is merged
/// after the drivers'.
std::optional<Link> reported_link(const Device& from, const Device& to) {
    std::optional<Link> found;
    for (const Link& link : *from.links) {
        const bool leads_there = link.to == to.id || (link.to == to.pci && !to.parent);
        if (leads_there && !(found && is_direct(*found))) {
            found = link;
        }
    }
    return found;
}

int links_to_switches(const Device& device) {
    if (!device.links) {
        return 0;
    }
    const auto link = std::ranges::find(*device.links, probes::nvswitch, &Link::to);
    return link != device.links->end() ? link->count.value_or(0) : 0;
}

std::optional<Link> link_between(const Device& from, const Device& to) {
    if (const int count = std::min(links_to_switches(from), links_to_switches(to)); count > 0) {
        return Link{to.id, LinkKind::nvlink, count};
    }
    const std::optional<Link> link = reported_link(from, to);
    return link ? std::optional(Link{to.id, link->kind, link->count}) : std::nullopt;
}

}  // namespace

void settle_links(std::vector<Device>& devices) {
    std::vector<std::vector<Link>> settled(devices.size());
    for (std::size_t index = 0; index < devices.size(); ++index) {
        const Device& device = devices[index];
        for (const Device& other : devices) {
            const bool is_peer = device.links && &other != &device && is_gpu(other);
            if (auto link = is_peer ? link_between(device, other) : std::nullopt) {
                settled[index].push_back(std::move(*link));
            }
        }
    }
    for (std::size_t index = 0; index < devices.size(); ++index) {
        Device& device = devices[index];
        set_fact(device, device.links,
                 settled[index].empty() ? std::nullopt : std::optional(settled[index]),
                 device.sources.find("links").value_or(Source::derived));
    }
}

}  // namespace berth::discovery
