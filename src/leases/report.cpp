#include "leases/report.hpp"

#include <berth/error.hpp>

#include "core/device.hpp"
#include "core/fields.hpp"
#include "leases/scheduler.hpp"
#include "leases/usage.hpp"
#include "os/system.hpp"
#include "support/format.hpp"

namespace berth::leases {
namespace {

std::optional<std::string> unless_empty(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text);
}

LeaseRecord describe(const Record& record, const Records& records) {
    const std::uint64_t since = record.holds() ? record.granted : record.arrived;
    const std::uint64_t milliseconds = (std::max(microseconds_now(), since) - since) / 1000;
    const LeaseState not_held = record.suspended ? LeaseState::suspended : LeaseState::waiting;
    const Record* parent = parent_of(record, records);
    return {.id = record.id,
            .state = record.holds() ? LeaseState::held : not_held,
            .label = unless_empty(record.label),
            .command = unless_empty(record.command),
            .pid = leading_process(record),
            .parent = parent != nullptr ? std::optional(parent->id) : std::nullopt,
            .age_seconds = static_cast<double>(milliseconds) / 1000,
            .need = record.need,
            .devices = record.parts,
            .job = unless_empty(record.job)};
}

void list_leases(Inventory& inventory, const Records& records) {
    RecordList line;
    for (const Record& record : records) {
        if (record.holds()) {
            line.push_back(&record);
        }
    }
    std::ranges::copy(in_order(records), std::back_inserter(line));
    std::map<std::string, std::string> users;
    int place = 0;
    for (const Record* record : line) {
        std::string& user = users[record->account];
        user = user.empty() ? user_of(*record) : user;
        LeaseRecord& lease = inventory.leases.emplace_back(describe(*record, records));
        for (LeasedDevice& part : lease.devices) {
            const auto device = std::ranges::find(inventory.devices, part.id, &Device::id);
            if (part.exclusive && device != inventory.devices.end()) {
                part.promised_bytes = device->memory.total_bytes.value_or(part.promised_bytes);
            }
        }
        lease.place = record->holds() ? std::nullopt : std::optional(++place);
        lease.user = user;
        lease.node = inventory.nodes.front().name;
    }
}

void add_promises(Device& device, const Records& records, const Record* own) {
    Memory& memory = device.memory;
    for (const Record& record : records) {
        const auto part = std::ranges::find(record.parts, device.id, &LeasedDevice::id);
        if (part == record.parts.end() || parent_of(record, records) != nullptr) {
            continue;
        }
        memory.leased_bytes =
            memory.leased_bytes.value_or(Bytes{}) +
            (part->exclusive ? memory.total_bytes.value_or(Bytes{}) : part->promised_bytes);
        device.lease_count = device.lease_count.value_or(0) + 1;
        if (part->exclusive && &record != own && device.usable() && !is_cpu(device)) {
            set_fact(device, device.status, DeviceStatus::busy, Source::derived);
            set_fact(device, device.status_reason, "leased whole by " + user_of(record),
                     Source::derived);
        }
    }
}

void apply(Inventory& inventory, Records records) {
    note_suspended(records);
    attribute_processes(records, inventory);
    // A job's own lease does not reduce the memory that the job sees as available.
    const Record* own = enclosing_lease(records);
    own = own != nullptr ? &root_of(*own, records) : nullptr;
    const Capacity room = Capacity::left_by(records, inventory, own);
    for (Device& device : inventory.devices) {
        add_promises(device, records, own);
        set_fact(device, device.memory.available_bytes, room.available(device.id), Source::derived);
    }
    list_leases(inventory, records);
}

void make_unknown(Inventory& inventory, Diagnostic cause) {
    for (Device& device : inventory.devices) {
        device.lease_count.reset();
        set_fact(device, device.memory.leased_bytes, std::nullopt, Source::derived);
        set_fact(device, device.memory.available_bytes, std::nullopt, Source::derived);
    }
    inventory.complete = false;
    inventory.diagnostics.push_back(std::move(cause));
}

}  // namespace

std::string user_of(const Record& record) {
    if (auto name = os::account_name(record.account)) {
        return std::move(*name);
    }
    return record.user.empty() ? record.account
                               : text::format("{} ({})", record.user, record.account);
}

const Record* enclosing_lease(const Records& records) {
    const auto named = os::variable("BERTH_LEASE");
    const Record* lease = named ? find_record(records, *named) : nullptr;
    return lease != nullptr && lease->holds() ? lease : nullptr;
}

std::optional<Diagnostic> find_damage(const Records& records, const Store& store) {
    for (const Record& record : records) {
        if (!record.damage.empty()) {
            return Diagnostic{
                "leases", Level::error, "lease_unreadable",
                text::format("the active lease {} of {} cannot be read, so the available memory is "
                             "unknown: {}",
                             store.record_path(record.id), user_of(record), record.damage),
                "if a newer berth wrote the file, update berth; otherwise wait for its process to "
                "end, or ask its owner or root to remove it"};
        }
    }
    return std::nullopt;
}

void attach(Inventory& inventory) {
    const Store store;
    try {
        Records records = store.read();
        if (records.empty()) {
            attribute_processes(records, inventory);
            return;
        }
        auto damage = find_damage(records, store);
        apply(inventory, std::move(records));
        if (damage) {
            make_unknown(inventory, std::move(*damage));
        }
    } catch (const Error& error) {
        make_unknown(inventory, {"leases", Level::error, "lease_unreadable", error.what(), ""});
    }
    if (const auto flaw = os::flaw_of_shared_folder(store.folder())) {
        inventory.diagnostics.push_back(
            {"leases", Level::warning, "store_unsafe",
             text::format("another user could delete leases from {}: {}", store.folder(), *flaw),
             "as root, make root the folder's owner and set its mode to 1777"});
    }
}

}  // namespace berth::leases
