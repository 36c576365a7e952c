#include "leases/usage.hpp"

#include "core/device.hpp"
#include "os/lock_files.hpp"
#include "os/process_tree.hpp"
#include "probes/cpu/cpu.hpp"
#include "support/lists.hpp"

#include <set>

namespace berth::leases {
namespace {

constexpr std::size_t max_processes = 4096;

/// How many of a device's compute processes belong to each lease, by lease and device.
using ProcessCounts = std::map<std::pair<std::string, std::string>, std::size_t>;

struct Tree {
    std::set<int> pids;
    Bytes resident;
};

/// Collects the processes and their descendants, skipping the subtrees of those in `foreign`.
Tree walk(const std::vector<ProcessId>& roots, const std::string& account,
          const std::set<int>& foreign) {
    // Forked processes share pages, so they form a family that counts as its largest member.
    constexpr int outside_family = 0;
    std::map<int, Bytes> families;
    std::vector<std::pair<int, int>> pending;
    for (const ProcessId& root : roots) {
        const auto stat = os::state_of(root.pid);
        if (stat && stat->started == root.started && os::account_of(root.pid) == account) {
            pending.emplace(pending.begin(), root.pid, outside_family);
        }
    }
    Tree tree;
    while (!pending.empty() && tree.pids.size() < max_processes) {
        const auto [pid, inherited] = pending.back();
        pending.pop_back();
        const auto stat = os::state_of(pid);
        if (!stat || foreign.contains(pid) ||
            (inherited != outside_family && os::serves_jobs(pid, *stat)) ||
            !tree.pids.insert(pid).second) {
            continue;
        }
        const int family = stat->only_forked ? inherited : pid;
        families[family] = std::max(families[family], os::private_memory_of(pid));
        for (const int child : os::children_of(pid)) {
            pending.emplace_back(child, family);
        }
    }
    families.erase(outside_family);
    for (const auto& [family, size] : families) {
        tree.resident = tree.resident + size;
    }
    return tree;
}

class Attribution {
public:
    Attribution(Records& records, const Inventory& inventory)
        : records_(records), inventory_(inventory) {}

    ProcessCounts run() {
        for (Record& record : records_) {
            if (!is_visible(record)) {
                continue;
            }
            // Skip /proc if the GPUs have no processes. Reading it is most of the cost of a
            // handover.
            if (std::ranges::all_of(record.parts,
                                    [&](const auto& part) { return is_empty_gpu(part.id); })) {
                for (LeasedDevice& part : record.parts) {
                    part.used_bytes = is_on_host() ? std::optional(Bytes{}) : std::nullopt;
                }
                continue;
            }
            const Tree& tree = trees_[&record] =
                walk(roots_of(record), record.account, rivals_of(record));
            for (LeasedDevice& part : record.parts) {
                const auto device = std::ranges::find(inventory_.devices, part.id, &Device::id);
                if (device != inventory_.devices.end() && !tree.pids.empty()) {
                    part.used_bytes =
                        is_cpu(*device) ? tree.resident : use_of(*device, tree, record);
                    share_out(record, part);
                }
            }
        }
        return std::move(counts_);
    }

    /// Call it after run(). The result stays unknown if some lease's processes are not visible.
    void find_lease(Process& process, const std::string& device) const {
        const Record* innermost = nullptr;
        bool sees_all = true;
        for (const Record& record : records_) {
            if (!record.holds() ||
                std::ranges::count(record.parts, device, &LeasedDevice::id) == 0) {
                sees_all = sees_all && record.damage.empty();
                continue;
            }
            const auto tree = trees_.find(&record);
            const std::size_t seen = tree != trees_.end() ? tree->second.pids.size() : 0;
            sees_all = sees_all && seen != 0 && seen < max_processes;
            if (seen != 0 && tree->second.pids.contains(process.pid) &&
                (innermost == nullptr || record.ancestors.size() > innermost->ancestors.size())) {
                innermost = &record;
            }
        }
        if (innermost != nullptr) {
            process.leased = true;
            process.lease = innermost->id;
        } else if (sees_all) {
            process.leased = false;
        }
    }

private:
    [[nodiscard]] bool is_visible(const Record& record) const {
        return record.holds() && !record.processes.empty() && !namespace_.empty() &&
               record.pid_namespace == namespace_;
    }

    [[nodiscard]] bool is_on_host() const { return namespace_ == os::host_pid_namespace; }

    [[nodiscard]] bool is_empty_gpu(const std::string& id) const {
        const auto device = std::ranges::find(inventory_.devices, id, &Device::id);
        return device != inventory_.devices.end() && device->processes &&
               device->processes->empty();
    }

    /// Whether both records have the same user and the same parent lease, or no parent.
    [[nodiscard]] bool are_peers(const Record& record, const Record& other) const {
        return is_visible(other) && other.account == record.account &&
               parent_of(other, records_) == parent_of(record, records_);
    }

    /// Includes the processes of nested leases, which may have left this lease's process tree.
    [[nodiscard]] std::vector<ProcessId> roots_of(const Record& record) const {
        std::vector<ProcessId> roots = record.processes;
        for (const Record& other : records_) {
            if (is_visible(other) && other.account == record.account &&
                holds(other.ancestors, record.id)) {
                roots.insert(roots.end(), other.processes.begin(), other.processes.end());
            }
        }
        return roots;
    }

    /// The processes that must not count towards this lease: those that an earlier lease has
    /// counted, and the owners of later leases, even if they descend from this lease's owner.
    [[nodiscard]] std::set<int> rivals_of(const Record& record) const {
        std::set<int> pids;
        for (const Record& other : records_) {
            if (are_peers(record, other) && other.processes.front() != record.processes.front()) {
                pids.insert(other.processes.front().pid);
                if (const auto tree = trees_.find(&other); tree != trees_.end()) {
                    pids.insert(tree->second.pids.begin(), tree->second.pids.end());
                }
            }
        }
        return pids;
    }

    std::optional<Bytes> use_of(const Device& gpu, const Tree& tree, const Record& record) {
        // In a container, a process has a name only if its pid belongs to the container's
        // namespace.
        const auto is_named = [](const Process& each) { return each.name.has_value(); };
        if (!gpu.processes || (!is_on_host() && std::ranges::none_of(*gpu.processes, is_named))) {
            return std::nullopt;
        }
        std::optional<Bytes> sum = Bytes{};
        for (const Process& process : *gpu.processes) {
            if (!tree.pids.contains(process.pid)) {
                continue;
            }
            counts_[{record.id, gpu.id}] += process.compute ? 1 : 0;
            sum = sum && process.used_bytes ? std::optional(*sum + *process.used_bytes)
                                            : std::nullopt;
        }
        return sum;
    }

    /// One process may hold several leases. Its use fills them in order, and the last gets the
    /// rest.
    void share_out(const Record& record, LeasedDevice& part) {
        if (!part.used_bytes) {
            return;
        }
        Bytes& counted =
            counted_[{parent_of(record, records_), record.processes.front().pid, part.id}];
        part.used_bytes = *part.used_bytes - counted;
        const auto follows = [&](const Record& other) {
            return &other > &record && are_peers(record, other) &&
                   other.processes.front() == record.processes.front() &&
                   std::ranges::count(other.parts, part.id, &LeasedDevice::id) != 0;
        };
        if (!part.exclusive && std::ranges::any_of(records_, follows)) {
            part.used_bytes = std::min(*part.used_bytes, part.promised_bytes);
        }
        counted = counted + *part.used_bytes;
    }

    Records& records_;
    const Inventory& inventory_;
    std::string namespace_ = os::own_pid_namespace();
    std::map<std::tuple<const Record*, int, std::string>, Bytes> counted_;
    std::map<const Record*, Tree> trees_;
    ProcessCounts counts_;
};

/// Free memory and process use are read at different times, and a holder may grow in between.
void correct_free_memory(Device& device) {
    Memory& memory = device.memory;
    std::optional<Bytes> at_most;
    if (is_cpu(device)) {
        at_most = probes::cpu::free_memory(os::Machine::live());
    } else if (device.processes && memory.total_bytes) {
        at_most = memory.total_bytes;
        for (const Process& process : *device.processes) {
            at_most = *at_most - process.used_bytes.value_or(Bytes{});
        }
    }
    if (at_most && at_most < memory.free_bytes) {
        memory.free_bytes = at_most;
    }
}

/// Call it after the records' use has been filled in.
void correct_free_memory(const Records& records, Inventory& inventory) {
    for (Device& device : inventory.devices) {
        const auto is_in_use = [&](const Record& record) {
            const auto part = std::ranges::find(record.parts, device.id, &LeasedDevice::id);
            return part != record.parts.end() && part->used_bytes > Bytes{};
        };
        if (std::ranges::any_of(records, is_in_use)) {
            correct_free_memory(device);
        }
    }
}

}  // namespace

std::optional<ProcessId> identify(int pid) {
    if (os::own_pid_namespace().empty()) {
        return ProcessId{.pid = pid};
    }
    const auto stat = os::state_of(pid);
    return stat && os::account_of(pid) == os::own_account()
               ? std::optional(ProcessId{pid, stat->started})
               : std::nullopt;
}

std::optional<int> leading_process(const Record& record) {
    if (record.processes.empty()) {
        return std::nullopt;
    }
    const auto running = std::ranges::find_if(record.processes, [&](const ProcessId& process) {
        const auto stat = record.holds() ? os::state_of(process.pid) : std::nullopt;
        return stat && stat->started == process.started && stat->state != 'Z';
    });
    return running != record.processes.end() ? running->pid : record.processes.front().pid;
}

void note_suspended(std::span<Record> records) {
    const std::string ours = os::own_pid_namespace();
    for (Record& record : records) {
        if (record.queues() && !record.processes.empty() && !ours.empty() &&
            record.pid_namespace == ours && record.processes.front().pid != os::process_id()) {
            const auto stat = os::state_of(record.processes.front().pid);
            record.suspended =
                stat && stat->state == 'T' && stat->started == record.processes.front().started;
        }
    }
}

void attribute_use(Records& records, Inventory& inventory) {
    Attribution(records, inventory).run();
    correct_free_memory(records, inventory);
}

void attribute_processes(Records& records, Inventory& inventory) {
    Attribution attribution(records, inventory);
    attribution.run();
    correct_free_memory(records, inventory);
    for (Device& device : inventory.devices) {
        if (!device.processes) {
            continue;
        }
        for (Process& process : *device.processes) {
            // A process has a name only if its pid belongs to this namespace.
            if (process.name) {
                attribution.find_lease(process, device.id);
            }
        }
    }
}

Parts measure_use(Record record, const Inventory& inventory) {
    Records records{std::move(record)};
    Attribution(records, inventory).run();
    return std::move(records.front().parts);
}

OwnUse attribute_use(Records& records, Inventory& inventory, const Record& waiter,
                     bool with_host_memory) {
    // Add the waiter as the last holder of every device, so that it gets the use that no lease
    // covers.
    Record& everywhere = records.emplace_back(waiter);
    everywhere.stage = Stage::held;
    everywhere.parts.clear();
    for (const Device& device : inventory.devices) {
        if (is_cpu(device) ? with_host_memory : device.processes.has_value()) {
            everywhere.parts.push_back({.id = device.id});
        }
    }
    ProcessCounts counts = Attribution(records, inventory).run();
    correct_free_memory(records, inventory);
    OwnUse own;
    for (const LeasedDevice& part : records.back().parts) {
        const DeviceUse use{part.used_bytes.value_or(Bytes{}), counts[{waiter.id, part.id}]};
        if (use.bytes != Bytes{} || use.compute_processes != 0) {
            own[part.id] = use;
        }
    }
    records.pop_back();
    return own;
}

}  // namespace berth::leases
