// Two GPUs that both have links to an NVSwitch count as connected by the smaller number of links.
#include "probes/nvidia/nvml_links.hpp"

#include "probes/cpu/cpu_list.hpp"
#include "probes/nvidia/nvml_card.hpp"
#include "probes/pci/sysfs.hpp"
#include "support/format.hpp"

#include <climits>

namespace berth::probes::nvidia {
namespace {

namespace nvml = drivers::nvml;

/// Twice as many as any card has so far.
constexpr unsigned max_nvlinks = 72;

/// The far end of an active link: a PCI address, or `nvswitch`. An empty string for any other link,
/// and nullopt if the driver fails.
std::optional<std::string> far_end(const nvml::Api& api, nvml::Handle card, unsigned link) {
    int active = 0;
    const nvml::Result result = api.nvlink_state(card, link, &active);
    if (result != nvml::success && result != nvml::not_supported &&
        result != nvml::invalid_argument) {
        return std::nullopt;
    }
    if (result != nvml::success || active == 0) {
        return "";
    }
    int type = 0;
    if (api.nvlink_remote_type != nullptr &&
        api.nvlink_remote_type(card, link, &type) == nvml::success &&
        type == nvml::link_end_switch) {
        return std::string(nvswitch);
    }
    nvml::PciInfo remote{};
    const bool has_address = api.nvlink_remote_pci != nullptr &&
                             api.nvlink_remote_pci(card, link, &remote) == nvml::success;
    return has_address ? std::optional(address_of(remote)) : std::nullopt;
}

/// Returns one far end per line. Each link costs driver calls, and links change only with the
/// hardware, so the answer is cached until reboot if the card's first link is active.
std::string far_ends(const os::Machine& machine, const nvml::Api& api, const AnsweredCard& card) {
    const std::string first = far_end(api, card.handle, 0).value_or("");
    const auto folder = first.empty() ? std::nullopt : os::cache_folder(machine.variables());
    const auto boot = os::boot_identity();
    const std::string path = text::format("{}/berth/{}/nvlinks.{}", folder.value_or(""),
                                          os::name_of(os::host_name()), card.pci);
    const std::string heading = text::format("{} {} {}\n", boot.value_or(""), card.identity, first);
    const auto stored = folder && boot ? os::read_file(path, 4096) : std::nullopt;
    if (stored && stored->starts_with(heading)) {
        return stored->substr(heading.size());
    }
    std::string ends = first;
    bool is_whole = true;
    for (unsigned link = 1; link < max_nvlinks; ++link) {
        const auto end = far_end(api, card.handle, link);
        ends += end.value_or("").empty() ? "" : "\n" + end.value_or("");
        is_whole = is_whole && end;
    }
    if (folder && boot && is_whole) {
        os::write_file(path, heading + ends);
    }
    return ends;
}

void add_nvlinks(const std::string& far_ends, std::vector<Link>& links) {
    std::map<std::string_view, int> counts;
    for (const std::string_view end : text::lines(far_ends)) {
        ++counts[end];
    }
    for (const auto& [end, count] : counts) {
        links.push_back({std::string(end), LinkKind::nvlink, count});
    }
}

LinkKind kind_of_ancestor(int level) {
    if (level <= nvml::ancestor_pcie_switches) {
        return LinkKind::pcie_switch;
    }
    if (level <= nvml::ancestor_host_bridge) {
        return LinkKind::host_bridge;
    }
    return level <= nvml::ancestor_numa_node ? LinkKind::same_numa_node : LinkKind::across_sockets;
}

/// The numbers of the bits that `fill` sets.
template <class Fill>
std::vector<int> read_mask(const Fill& fill) {
    constexpr std::size_t word_bits = sizeof(unsigned long) * CHAR_BIT;
    std::array<unsigned long, 8192 / word_bits> mask{};
    std::vector<int> numbers;
    if (fill(static_cast<unsigned>(mask.size()), mask.data()) == nvml::success) {
        for (std::size_t bit = 0; bit < mask.size() * word_bits; ++bit) {
            if (((mask.at(bit / word_bits) >> (bit % word_bits)) & 1U) != 0) {
                numbers.push_back(static_cast<int>(bit));
            }
        }
    }
    return numbers;
}

void read_affinity(const nvml::Api& api, nvml::Handle card, Device& device) {
    if (api.cpu_affinity != nullptr) {
        device.local_cpus =
            non_empty(cpu::format_cpu_list(read_mask([&](unsigned size, unsigned long* mask) {
                return api.cpu_affinity(card, size, mask);
            })));
    }
    if (api.memory_affinity != nullptr) {
        const std::vector<int> nodes = read_mask([&](unsigned size, unsigned long* mask) {
            return api.memory_affinity(card, size, mask, nvml::affinity_scope_node);
        });
        device.numa_node = nodes.size() == 1 ? std::optional(nodes.front()) : std::nullopt;
    }
}

}  // namespace

void report_links(const ProbeContext& context, const nvml::Api& api,
                  std::span<const AnsweredCard> cards) {
    side_by_side(cards.size(), [&](std::size_t index) {
        const AnsweredCard& card = cards[index];
        Device device;
        std::vector<Link> links;
        if (cards.size() > 1 && api.nvlink_state != nullptr) {
            add_nvlinks(far_ends(context.machine, api, card), links);
        }
        if (!pci::numa_node_of(context.machine, card.pci)) {
            read_affinity(api, card.handle, device);
            for (const AnsweredCard& other : cards) {
                int level = 0;
                if (&other != &card && api.common_ancestor != nullptr &&
                    api.common_ancestor(card.handle, other.handle, &level) == nvml::success) {
                    links.push_back({other.pci, kind_of_ancestor(level)});
                }
            }
        }
        if (!links.empty()) {
            device.links = std::move(links);
        }
        if (device != Device{}) {
            device.pci = card.pci;
            context.report(std::move(device), Source::nvml);
        }
    });
}

}  // namespace berth::probes::nvidia
