#include "discovery/merge.hpp"

#include "catalog/lookup.hpp"
#include "core/device.hpp"
#include "core/fields.hpp"
#include "core/pci_address.hpp"
#include "discovery/links.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <set>
#include <tuple>

namespace berth::discovery {
namespace {

struct Entry {
    Device device;
    std::vector<std::size_t> reports;  // the reports that contributed to it
};

/// Only a vendor's own driver gives these UUIDs, so they do not change when other APIs are
/// installed.
bool has_vendor_uuid(const Device& device) {
    return device.uuid && (device.uuid->starts_with("GPU-") || device.uuid->starts_with("MIG-"));
}

std::string bare_uuid(const Device& device) {
    return text::lower(device.uuid.value_or("").substr(has_vendor_uuid(device) ? 4 : 0));
}

bool is_same_device(const Entry& entry, const Device& seen, std::size_t report) {
    const Device& known = entry.device;
    if (is_cpu(known) || is_cpu(seen)) {
        return is_cpu(known) && is_cpu(seen);
    }
    const bool whole_cards = !known.parent && !seen.parent && !is_mig_slice(seen);
    if (whole_cards && known.pci && seen.pci) {
        return known.pci == seen.pci;
    }
    if (whole_cards && known.luid && seen.luid) {
        return known.luid == seen.luid;
    }
    // Two entries from one source are different devices even if their UUIDs match, because some
    // sources repeat a UUID. An AMD card and its partitions also share one.
    const bool unique_uuid = whole_cards || is_mig_slice(known);
    return unique_uuid && known.uuid && !holds(entry.reports, report) &&
           bare_uuid(known) == bare_uuid(seen);
}

/// For a source that gives no address: matches a GPU of the same kind that this source has not
/// reported yet.
bool is_same_kind(const Entry& entry, const Device& seen, std::size_t report, bool sole_of_vendor) {
    const Device& known = entry.device;
    const bool is_distinct = (known.pci && seen.pci) || (known.luid && seen.luid) ||
                             (has_vendor_uuid(known) && has_vendor_uuid(seen));
    if (is_distinct || holds(entry.reports, report) || !is_gpu(known) || !is_gpu(seen) ||
        known.parent || seen.parent ||
        (known.vendor && seen.vendor && known.vendor != seen.vendor)) {
        return false;
    }
    if (known.pci_id && seen.pci_id) {
        return known.pci_id->substr(0, 9) == seen.pci_id->substr(0, 9);
    }
    // A chip has one integrated GPU, whatever each source calls it.
    const bool on_chip = !known.pci && !seen.pci &&
                         (known.memory.unified == true || seen.memory.unified == true) &&
                         known.memory.unified != false && seen.memory.unified != false;
    // Sources name the same GPU differently, so names matter only if a vendor has several GPUs.
    const bool by_vendor = known.vendor && known.vendor == seen.vendor &&
                           (sole_of_vendor || known.name.empty() || seen.name.empty());
    return on_chip || by_vendor ||
           catalog::simplify_name(known.name) == catalog::simplify_name(seen.name);
}

std::vector<Entry>::iterator find_entry(std::vector<Entry>& entries, Device& seen,
                                        std::size_t report) {
    const auto same = std::ranges::find_if(
        entries, [&](const Entry& each) { return is_same_device(each, seen, report); });
    if (same != entries.end()) {
        return same;
    }
    const auto of_vendor = [&](const Entry& each) {
        return is_gpu(each.device) && each.device.vendor == seen.vendor;
    };
    const bool sole_of_vendor = std::ranges::count_if(entries, of_vendor) == 1;
    // If several cards match, it is unknown which one this is, so facts that differ between them
    // are dropped.
    const auto is_alike = [&](const Entry& each) {
        return each.reports.front() != report && is_same_kind(each, seen, SIZE_MAX, sole_of_vendor);
    };
    if (std::ranges::count_if(entries, is_alike) > 1) {
        seen.ordinals.clear();
        seen.memory.free_bytes.reset();
    }
    return std::ranges::find_if(entries, [&](const Entry& each) {
        return is_same_kind(each, seen, report, sole_of_vendor);
    });
}

int severity(std::optional<DeviceStatus> status) {
    using enum DeviceStatus;
    constexpr std::array rising{available, sleeping, busy, hidden, offline, error};
    return status ? static_cast<int>(std::ranges::find(rising, *status) - rising.begin()) : -1;
}

void absorb(Device& device, const Device& seen) {
    // The kernel said "asleep" before a driver woke the card and answered for it.
    const bool woke = seen.status == DeviceStatus::sleeping && device.memory.free_bytes;
    if (severity(seen.status) > severity(device.status) && !woke) {
        device.status.reset();
    }
    // NVML gives the highest settable clock. CUDA gives the advertised one, which is preferred.
    if (seen.clock_mhz && seen.sources.find("clock_mhz") == Source::cuda) {
        device.clock_mhz.reset();
    }
    if (seen.pci_id && device.pci_id && seen.pci_id->starts_with(*device.pci_id)) {
        device.pci_id.reset();
    }
    // For a card's NUMA position, the kernel takes precedence over drivers.
    if (seen.numa_node && seen.sources.find("numa_node") == Source::sysfs) {
        device.numa_node.reset();
        device.local_cpus = seen.local_cpus ? std::nullopt : device.local_cpus;
    }
    if (seen.links && device.links) {
        device.links->insert(device.links->end(), seen.links->begin(), seen.links->end());
        set_fact(device, device.links, device.links, Source::derived);
    }
    for (const Field& field : fields()) {
        field.fill(device, seen);
    }
    // A list built from several sources has no single source to record.
    for (const Accelerator accelerator : seen.accelerators) {
        add_accelerator(device.accelerators, accelerator);
    }
    device.ordinals.insert(seen.ordinals.begin(), seen.ordinals.end());
    if (!seen.accelerators.empty() && device.accelerators != seen.accelerators) {
        set_fact(device, device.accelerators, device.accelerators, Source::derived);
        set_fact(device, device.ordinals, device.ordinals, Source::derived);
    }
}

void inherit(Device& partition, const Device& card) {
    for (const Field& field : fields()) {
        if (field.scope() == Field::Scope::card) {
            field.fill(partition, card);
        }
    }
    // Memory use is known only for the whole card, so all of it is charged to this partition.
    Memory& memory = partition.memory;
    if (!is_mig_slice(partition) && memory.total_bytes && card.memory.used_bytes) {
        fill_fact(partition, memory.free_bytes, *memory.total_bytes - *card.memory.used_bytes,
                  Source::derived);
    }
}

void replace_divided_cards(std::vector<Device>& devices) {
    std::set<const Device*> divided;
    for (Device& partition : devices) {
        if (!partition.parent && !is_mig_slice(partition)) {
            continue;
        }
        for (const Device& card : devices) {
            const bool is_its_card =
                card.pci ? card.pci == partition.pci : card.uuid == partition.parent;
            if (is_its_card && !card.parent && !is_mig_slice(card) && !is_cpu(card)) {
                inherit(partition, card);
                divided.insert(&card);
            }
        }
    }
    std::vector<Device> kept;
    for (Device& device : devices) {
        if (!divided.contains(&device)) {
            kept.push_back(std::move(device));
        }
    }
    devices = std::move(kept);
}

std::string natural_id(const Device& device) {
    if (!device.id.empty()) {
        return device.id;
    }
    if (is_cpu(device)) {
        return "cpu";
    }
    if (has_vendor_uuid(device)) {
        return device.uuid.value_or("");
    }
    if (device.pci) {
        return "pci-" + *device.pci;
    }
    return text::format("{}-{}", device.vendor.value_or("unknown"),
                        to_string(device.type.value_or(DeviceType::gpu)));
}

void sort_and_name(std::vector<Device>& devices) {
    const auto place = [](const Device& device) {
        const std::string partition = device.partition.value_or("");
        return std::tuple(is_cpu(device), !is_gpu(device),
                          parse_pci_address(device.pci.value_or("")), partition.size(), partition,
                          natural_id(device));
    };
    std::ranges::stable_sort(devices, {}, place);
    std::map<std::string, int> uses;
    for (Device& device : devices) {
        device.id = natural_id(device);
        if (const int use = ++uses[device.id]; use > 1) {
            device.id += text::format("-{}", use);
        }
    }
}

std::vector<Device> merge_devices(std::vector<Inventory>& reports) {
    std::vector<Entry> entries;
    for (std::size_t report = 0; report < reports.size(); ++report) {
        for (Device& seen : reports[report].devices) {
            const auto entry = find_entry(entries, seen, report);
            if (entry == entries.end()) {
                entries.push_back({std::move(seen), {report}});
            } else {
                absorb(entry->device, seen);
                entry->reports.push_back(report);
            }
        }
    }
    std::vector<Device> devices;
    devices.reserve(entries.size());
    for (Entry& entry : entries) {
        devices.push_back(std::move(entry.device));
    }
    replace_divided_cards(devices);
    sort_and_name(devices);
    settle_links(devices);
    return devices;
}

template <class Value>
void fill(std::optional<Value>& fact, const std::optional<Value>& other) {
    if (!fact) {
        fact = other;
    }
}

void absorb(Runtime& runtime, const Runtime& seen) {
    fill(runtime.version, seen.version);
    fill(runtime.path, seen.path);
    fill(runtime.url, seen.url);
    fill(runtime.build, seen.build);
    fill(runtime.models, seen.models);
    runtime.running = std::max(runtime.running, seen.running);
    for (const Accelerator accelerator : seen.accelerators) {
        add_accelerator(runtime.accelerators, accelerator);
    }
}

std::vector<Runtime> merge_runtimes(const std::vector<Inventory>& reports) {
    std::map<std::string, Runtime> by_name;
    for (const Inventory& report : reports) {
        for (const Runtime& seen : report.runtimes) {
            absorb(by_name.try_emplace(seen.name, seen).first->second, seen);
        }
    }
    std::vector<Runtime> runtimes;
    for (auto& [name, runtime] : by_name) {
        // A runtime counts as present if it has files or a process. A Python process does not
        // count, because any program may embed Python.
        const bool seen_running = runtime.running == true && name != "python";
        if (runtime.path || runtime.version || seen_running) {
            runtimes.push_back(std::move(runtime));
        }
    }
    return runtimes;
}

}  // namespace

Inventory merge(std::vector<Inventory> reports) {
    Inventory inventory;
    inventory.devices = merge_devices(reports);
    inventory.runtimes = merge_runtimes(reports);
    for (Inventory& report : reports) {
        inventory.complete = inventory.complete && report.complete;
        // A probe's threads report in any order.
        std::ranges::sort(report.diagnostics, {}, &Diagnostic::message);
        for (const Diagnostic& diagnostic : report.diagnostics) {
            add_once(inventory.diagnostics, diagnostic);
        }
    }
    return inventory;
}

}  // namespace berth::discovery
