#include "leases/capacity.hpp"

#include "core/device.hpp"
#include "placement/groups.hpp"
#include "support/lists.hpp"

#include <set>
#include <utility>

namespace berth::leases {
namespace {

void lessen(std::optional<Bytes>& size, Bytes by) {
    if (size) {
        size = *size - by;
    }
}

/// A nested lease normally takes nothing more from the machine. The exception is a part of a GPU
/// that the parent holds whole, because the parent reserved no host memory for that GPU.
Parts drawn_from_machine(const Record& record, const Records& records) {
    const Record* parent = parent_of(record, records);
    Parts parts = record.parts;
    std::erase_if(parts, [&](const LeasedDevice& part) {
        const auto is_whole = [&](const LeasedDevice& each) {
            return each.id == part.id && each.exclusive;
        };
        return parent != nullptr && std::ranges::none_of(parent->parts, is_whole);
    });
    return parts;
}

}  // namespace

std::optional<Bytes> available_when_idle(const Memory& memory) {
    if (!memory.total_bytes) {
        return std::nullopt;
    }
    return *memory.total_bytes - memory.reserved_bytes.value_or(Bytes{});
}

Capacity::Capacity(const Inventory& inventory) {
    for (const Device& device : inventory.devices) {
        Pool& pool = pools_[device.id];
        pool.device = &device;
        pool.available = device.memory.free_bytes;
        pool.used = device.memory.used_bytes;
        pool.unleased = available_when_idle(device.memory);
        pool.on_host = !is_cpu(device) && draws_on_host(device);
        pool.indivisible = device.single_process == true;
        pool.refuses = device.status == DeviceStatus::busy || device.status == DeviceStatus::error;
        if (device.processes) {
            pool.compute_processes = static_cast<std::size_t>(
                std::ranges::count(*device.processes, true, &Process::compute));
        }
        host_ = is_cpu(device) ? device.id : host_;
    }
}

Capacity Capacity::left_by(const Records& records, const Inventory& inventory,
                           const Record* spared) {
    Capacity room(inventory);
    for (const Record& record : records) {
        if (record.holds() && &root_of(record, records) != spared) {
            room.take(drawn_from_machine(record, records));
        }
    }
    return room;
}

Capacity Capacity::drained_of(const Records& records, const Inventory& inventory) {
    Capacity room(inventory);
    for (const Record& record : records) {
        for (const LeasedDevice& part : record.parts) {
            // Memory that could not be attributed to a process may still belong to the lease.
            const Bytes most = part.exclusive ? Bytes{UINT64_MAX} : part.promised_bytes;
            room.end_lease(part.id, std::max(most, part.used_bytes.value_or(Bytes{})));
        }
    }
    return room;
}

void Capacity::end_lease(const std::string& id, Bytes most) {
    const auto free_up = [&](Pool& pool) {
        if (pool.available) {
            const Bytes in_use = pool.unleased ? *pool.unleased - *pool.available : most;
            pool.available = *pool.available + std::min(most, in_use);
        }
    };
    Pool* pool = find(id);
    if (pool == nullptr) {
        return;
    }
    free_up(*pool);
    lessen(pool->used, most);
    pool->compute_processes = 0;
    pool->refuses = false;
    if (Pool* host = pool->on_host ? find(host_) : nullptr) {
        free_up(*host);
    }
}

Capacity Capacity::without_outside_use() const {
    Capacity room = *this;
    for (auto& [id, pool] : room.pools_) {
        pool.available = pool.available ? std::max(pool.available, pool.unleased) : std::nullopt;
        pool.used.reset();
    }
    return room;
}

Capacity Capacity::within(const Record& parent, const Records& records,
                          const Inventory& inventory) {
    Capacity room(inventory);
    const Capacity machine = left_by(records, inventory, &root_of(parent, records));
    for (auto& [id, pool] : room.pools_) {
        pool = {.device = pool.device, .available = Bytes{}, .outside = id != room.host_};
    }
    for (const LeasedDevice& part : parent.parts) {
        if (Pool* pool = room.find(part.id)) {
            // Ignore the parent's own host memory use, so that a script can split its lease into
            // exact halves.
            const Bytes used = part.id == room.host_ ? Bytes{} : part.used_bytes.value_or(Bytes{});
            *pool = {.device = pool->device,
                     .available =
                         part.exclusive ? machine.available(part.id) : part.promised_bytes - used,
                     .leases = part.exclusive ? 0 : 1};
        }
    }
    for (const Record& child : records) {
        if (child.holds() && parent_of(child, records) == &parent) {
            Parts parts = child.parts;
            for (LeasedDevice& part : parts) {
                part.used_bytes = part.id == room.host_ ? std::nullopt : part.used_bytes;
            }
            room.take(parts);
        }
    }
    return room;
}

Capacity::Pool* Capacity::find(const std::string& id) {
    const auto found = pools_.find(id);
    return found != pools_.end() ? &found->second : nullptr;
}

const Capacity::Pool* Capacity::find(const std::string& id) const {
    const auto found = pools_.find(id);
    return found != pools_.end() ? &found->second : nullptr;
}

void Capacity::take(const Parts& parts) {
    for (const LeasedDevice& part : parts) {
        Pool* pool = find(part.id);
        if (pool == nullptr) {
            continue;
        }
        const Bytes unspent = part.promised_bytes - part.used_bytes.value_or(Bytes{});
        const Bytes taken = std::max(part.promised_bytes, part.used_bytes.value_or(Bytes{}));
        lessen(pool->available, unspent);
        lessen(pool->unleased, taken);
        ++pool->leases;
        pool->whole = pool->whole || (part.exclusive && part.id != host_);
        if (Pool* host = pool->on_host ? find(host_) : nullptr) {
            lessen(host->available, unspent);
            lessen(host->unleased, taken);
        }
    }
}

void Capacity::keep_for(const Demand& demand) {
    std::set<std::string> ids;
    for (const auto& group : demand.groups) {
        ids.insert(group.begin(), group.end());
    }
    ids.erase(host_);
    Parts parts{{.id = host_, .promised_bytes = demand.ram}};
    for (const std::string& id : ids) {
        const Bytes size = std::max(demand.vram, demand.total_vram);
        parts.push_back({.id = id, .exclusive = demand.exclusive, .promised_bytes = size});
    }
    take(parts);
}

Capacity Capacity::credited(const OwnUse& own) const {
    Capacity room = *this;
    const auto give = [](Pool* pool, Bytes size) {
        if (pool != nullptr && pool->available) {
            pool->available = *pool->available + size;
        }
    };
    for (const auto& [id, use] : own) {
        if (Pool* pool = room.find(id)) {
            pool->compute_processes -= std::min(use.compute_processes, pool->compute_processes);
            lessen(pool->used, use.bytes);
            give(pool, use.bytes);
            give(pool->on_host ? room.find(host_) : nullptr, use.bytes);
        }
    }
    return room;
}

std::optional<Bytes> Capacity::available(const std::string& id) const {
    const Pool* pool = find(id);
    if (pool == nullptr) {
        return std::nullopt;
    }
    if (pool->whole) {
        return Bytes{};
    }
    const Pool* host = pool->on_host ? find(host_) : nullptr;
    return host != nullptr ? std::min(pool->available, host->available) : pool->available;
}

Capacity::Obstacle Capacity::obstacle(const std::string& id, bool exclusive) const {
    const Pool* pool = find(id);
    if (pool == nullptr || pool->outside) {
        return Obstacle::outside_parent;
    }
    if (id == host_) {
        return Obstacle::none;
    }
    if (pool->whole) {
        return Obstacle::leased_whole;
    }
    if (pool->refuses) {
        return Obstacle::takes_no_work;
    }
    if ((exclusive || pool->indivisible) && pool->leases != 0) {
        return Obstacle::leased_in_part;
    }
    if (exclusive && pool->compute_processes != 0) {
        return Obstacle::computed_on;
    }
    return exclusive && is_largely_used(*pool->device, pool->used) ? Obstacle::largely_used
                                                                   : Obstacle::none;
}

void Capacity::apply_to(Device& device) const {
    const Pool* pool = find(device.id);
    if (pool == nullptr) {
        return;
    }
    device.memory.available_bytes = available(device.id);
    device.memory.used_bytes = pool->used;
    // Ranking only needs the number of leases, not their size.
    device.memory.leased_bytes = Bytes{pool->leases != 0 ? 1U : 0U};
    device.lease_count = pool->leases;
    if (pool->compute_processes == 0) {
        device.processes.reset();
    }
}

Parts Capacity::apportion(const Demand& demand, const std::vector<std::string>& ids) const {
    // Each device's spare memory beyond `vram`. GPUs that use host memory share the host's spare.
    const auto is_on_host = [&](const std::string& id) { return find(id)->on_host; };
    const auto sharers = static_cast<std::uint64_t>(std::ranges::count_if(ids, is_on_host));
    Bytes host_spare =
        available(host_).value_or(Bytes{UINT64_MAX}) - demand.ram - demand.vram * sharers;
    std::map<std::string_view, Bytes> spares;
    Bytes spare_in_all;
    for (const std::string& id : ids) {
        Bytes& own = spares[id] = available(id).value_or(Bytes{}) - demand.vram;
        if (is_on_host(id)) {
            own = std::min(own, host_spare);
            host_spare = host_spare - own;
        }
        spare_in_all = spare_in_all + own;
    }
    const auto spare = [&](const std::string& id) { return spares.at(id); };
    Parts parts;
    Bytes missing = demand.total_vram - demand.vram * ids.size();
    for (const std::string& id : ids) {
        if (id == host_) {
            continue;
        }
        const double share = static_cast<double>(spare(id).count()) /
                             std::max(static_cast<double>(spare_in_all.count()), 1.0);
        const double wanted = std::min(share * static_cast<double>(missing.count()), 0x1p63);
        spare_in_all = spare_in_all - spare(id);
        // After rounding, the remaining devices must still be able to cover the rest.
        const Bytes rounded =
            std::min({Bytes{static_cast<std::uint64_t>(wanted)}, spare(id), missing});
        const Bytes extra = std::max(rounded, missing - spare_in_all);
        missing = missing - extra;
        const bool whole = demand.exclusive || find(id)->indivisible;
        parts.push_back({id, whole, demand.vram + extra});
    }
    if (demand.ram != Bytes{} || parts.empty()) {
        parts.push_back({.id = host_, .promised_bytes = demand.ram});
    }
    return parts;
}

bool Capacity::admits(const Parts& parts) const {
    Bytes from_host;
    for (const LeasedDevice& part : parts) {
        if (obstacle(part.id, part.exclusive) != Obstacle::none ||
            available(part.id).value_or(Bytes{}) < part.promised_bytes) {
            return false;
        }
        if (part.id == host_ || find(part.id)->on_host) {
            from_host = from_host + part.promised_bytes;
        }
    }
    return host_.empty() || from_host <= available(host_).value_or(Bytes{});
}

std::vector<placement::Candidate> Capacity::candidates(
    const Demand& demand, const std::vector<std::string>& group) const {
    std::vector<placement::Candidate> found;
    for (const std::string& id : group) {
        if (obstacle(id, demand.exclusive) != Obstacle::none ||
            available(id).value_or(Bytes{}) < demand.vram) {
            continue;
        }
        const Pool& pool = *find(id);
        const auto use = placement::use_of(*pool.device, pool.compute_processes != 0, pool.used);
        found.emplace_back(*pool.device, demand.policy,
                           placement::Occupancy{available(id), id != host_ ? pool.leases : 0, use});
    }
    std::sort(found.begin(), found.end());
    return found;
}

std::optional<Parts> Capacity::place(const Demand& demand) const {
    placement::GroupSizes sizes{demand.count, demand.vram, demand.total_vram, demand.linked};
    const auto is_on_host = [](const auto& each) { return each.second.on_host; };
    if (const auto host = available(host_); host && std::ranges::any_of(pools_, is_on_host)) {
        sizes.host_available = *host - demand.ram;
    }
    std::vector<std::vector<placement::Candidate>> groups;
    groups.reserve(demand.groups.size());
    placement::GroupChoice best;
    for (const auto& group : demand.groups) {
        placement::Group pool;
        for (const placement::Candidate& each : groups.emplace_back(candidates(demand, group))) {
            pool.push_back(&each);
        }
        if (auto choice = placement::choose_by_size(pool, sizes); is_better(choice, best)) {
            best = std::move(choice);
        }
    }
    if (best.members.empty()) {
        return std::nullopt;
    }
    std::vector<std::string> ids;
    for (const placement::Candidate* member : best.members) {
        ids.push_back(member->device->id);
    }
    Parts parts = apportion(demand, ids);
    return admits(parts) ? std::optional(std::move(parts)) : std::nullopt;
}

bool Capacity::contends(const Parts& parts, const Demand& demand) const {
    const auto draws_on_host = [&](const std::string& id) {
        const Pool* pool = find(id);
        return id == host_ || (pool != nullptr && pool->on_host);
    };
    return std::ranges::any_of(parts, [&](const LeasedDevice& part) {
        const auto wants_it = [&](const std::vector<std::string>& group) {
            return holds(group, part.id) ||
                   (draws_on_host(part.id) && std::ranges::any_of(group, draws_on_host));
        };
        return std::ranges::any_of(demand.groups, wants_it) ||
               (draws_on_host(part.id) && demand.ram != Bytes{});
    });
}

}  // namespace berth::leases
