#include "fleet/roster.hpp"

#include "os/hardware.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <memory>
#include <set>

namespace berth::remote {
namespace {

constexpr std::size_t max_name_size = 253;
constexpr std::size_t max_diagnostics = 20;

/// Distinguishes machines that have the same name. Empty if nothing identifies the machine.
std::string fingerprint(const Node& node, const std::vector<Device>& devices) {
    std::string uuids;
    for (const Device& device : devices) {
        uuids += node.machine ? "" : device.uuid.value_or("");
    }
    return node.machine.value_or(uuids);
}

std::string wanted_name(const Address& address, const Node& node) {
    if (!address.is_cluster() && !address.name.empty()) {
        return address.name;
    }
    std::string name = text::valid_utf8(text::trim(node.name).substr(0, max_name_size));
    std::ranges::replace(name, '/', '-');
    return name.empty() ? address.place : name;
}

template <class Record>
void move_under(const std::string& node, std::vector<Record>& from, std::vector<Record>& to) {
    for (Record& record : from) {
        record.node = node;
        to.push_back(std::move(record));
    }
    from = {};
}

class Roster {
public:
    explicit Roster(Inventory here) : fleet_{std::move(here)} {
        for (const Node& node : fleet_.inventory.nodes) {
            names_.insert(text::lower(node.name));
            machines_[{text::lower(node.name), fingerprint(node, fleet_.inventory.devices)}] =
                node.name;
        }
        for (const Device& device : fleet_.inventory.devices) {
            names_.insert(text::lower(device.node));
        }
    }

    void make_room(std::size_t devices) {
        std::vector<Device>& all = fleet_.inventory.devices;
        all.reserve(all.size() + devices);
        // Use huge pages, because for a large fleet the page faults would take longer than the
        // merge itself.
        constexpr std::size_t huge_page = std::size_t{2} << 20U;
        void* start = all.data();
        std::size_t size = all.capacity() * sizeof(Device);
        if (std::align(huge_page, huge_page, start, size) != nullptr) {
            os::prefer_huge_pages(start, size);
        }
    }

    /// Reserves the configured name for this address, even if the node does not answer.
    void keep_name(const Address& address, std::size_t index) {
        kept_names_[index] = claim(address.name, address);
    }

    void add(const Address& address, std::size_t index, Member& member) {
        Inventory& all = fleet_.inventory;
        const std::string wanted = wanted_name(address, member.node);
        const std::vector<Mark> marks = marks_of(address, member, wanted);
        Route route{index, member.node.name, std::move(member.resources)};
        // Add a cluster's diagnostics first, because the member that carries them may be dropped as
        // a duplicate.
        if (address.is_cluster()) {
            add_findings(address.url, member.inventory);
        }
        for (const Mark& mark : marks) {
            if (const auto known = machines_.find(mark); known != machines_.end()) {
                fleet_.other_routes.emplace(known->second, std::move(route));
                return;
            }
        }
        const std::string name = name_for(address, index, wanted);
        for (const Mark& mark : marks) {
            machines_[mark] = name;
        }
        fleet_.routes[name] = std::move(route);

        Node& node = all.nodes.emplace_back(std::move(member.node));
        node.name = name;
        node.url = address.url;
        node.status = node.status.value_or(DeviceStatus::available);
        for (Device& device : member.inventory.devices) {
            device.location = Location::network;
        }
        move_under(name, member.inventory.devices, all.devices);
        move_under(name, member.inventory.runtimes, all.runtimes);
        move_under(name, member.inventory.leases, all.leases);
        if (!address.is_cluster()) {
            add_findings(name, member.inventory);
        }
    }

    void add_failure(const Address& address, std::size_t index, const Error& error) {
        const bool late = error.code() == ErrorCode::timed_out;
        const bool offline = late || error.code() == ErrorCode::network;
        const std::string name =
            name_for(address, index, address.name.empty() ? address.place : address.name);
        Inventory& all = fleet_.inventory;
        all.complete = false;
        all.nodes.push_back({.name = name,
                             .url = address.url,
                             .status = offline ? DeviceStatus::offline : DeviceStatus::error,
                             .status_reason = error.what()});
        all.diagnostics.push_back(
            {"node", Level::error, offline ? "node_offline" : "node_error",
             text::format("{} {}: {}", name, offline ? "is offline" : "cannot be read",
                          error.what()),
             late ? "if the node is just slow, raise --timeout" : error.hint()});
    }

    Fleet take() { return std::move(fleet_); }

private:
    /// Two members that have a mark in common are the same node.
    using Mark = std::pair<std::string, std::string>;

    static std::vector<Mark> marks_of(const Address& address, const Member& member,
                                      const std::string& wanted) {
        std::vector<Mark> marks;
        const std::string machine = fingerprint(member.node, member.inventory.devices);
        if (!machine.empty()) {
            marks = {{text::lower(wanted), machine}, {text::lower(member.node.name), machine}};
        }
        if (!address.is_cluster()) {
            marks.emplace_back(address.url, "");
        }
        return marks;
    }

    std::string name_for(const Address& address, std::size_t index, const std::string& wanted) {
        const auto kept = kept_names_.find(index);
        return kept != kept_names_.end() ? kept->second : claim(wanted, address);
    }

    std::string claim(const std::string& wanted, const Address& address) {
        const std::string& where =
            address.is_cluster() && !address.name.empty() ? address.name : address.place;
        std::string name = wanted;
        while (!names_.insert(text::lower(name)).second) {
            name = wanted == where ? wanted : text::concat(wanted, "@", where);
            if (const int count = ++clashes_[name]; count > 1) {
                name += text::format("-{}", count);
            }
        }
        return name;
    }

    void add_findings(const std::string& name, Inventory& inventory) {
        fleet_.inventory.complete = fleet_.inventory.complete && inventory.complete;
        std::vector<Diagnostic>& diagnostics = inventory.diagnostics;
        std::erase_if(diagnostics,
                      [](const Diagnostic& each) { return each.level == Level::info; });
        diagnostics.resize(std::min(diagnostics.size(), max_diagnostics));
        for (Diagnostic& each : diagnostics) {
            each.message = text::concat(name, ": ", text::excerpt(each.message, 1000));
            each.hint = text::excerpt(each.hint, 1000);
            fleet_.inventory.diagnostics.push_back(std::move(each));
        }
    }

    Fleet fleet_;
    std::set<std::string> names_;
    std::map<std::string, int> clashes_;
    std::map<Mark, std::string> machines_;
    std::map<std::size_t, std::string> kept_names_;
};

}  // namespace

const Route* Fleet::route_through(std::size_t address, const std::string& node) const {
    if (const auto first = routes.find(node);
        first != routes.end() && first->second.address == address) {
        return &first->second;
    }
    for (auto [each, end] = other_routes.equal_range(node); each != end; ++each) {
        if (each->second.address == address) {
            return &each->second;
        }
    }
    return nullptr;
}

Fleet assemble(Inventory here, const std::vector<Address>& addresses, std::vector<Result> results) {
    Roster roster(std::move(here));
    std::size_t devices = 0;
    for (const Result& result : results) {
        for (const Member& member : result.answer) {
            devices += member.inventory.devices.size();
        }
    }
    roster.make_room(devices);
    // A name from the config takes priority over a name that a node reports.
    for (std::size_t index = 0; index < addresses.size(); ++index) {
        if (!addresses[index].name.empty() && !addresses[index].is_cluster()) {
            roster.keep_name(addresses[index], index);
        }
    }
    for (const bool named : {true, false}) {
        for (std::size_t index = 0; index < results.size(); ++index) {
            const Address& address = addresses[index];
            if (named == (!address.name.empty() && !address.is_cluster())) {
                for (Member& member : results[index].answer) {
                    roster.add(address, index, member);
                }
            }
        }
    }
    const Error late(ErrorCode::timed_out, "no reply in time");
    for (std::size_t index = 0; index < results.size(); ++index) {
        if (results[index].answer.empty()) {
            roster.add_failure(addresses[index], index, results[index].failure.value_or(late));
        }
    }
    return roster.take();
}

}  // namespace berth::remote
