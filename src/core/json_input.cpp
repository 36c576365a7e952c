#include "core/json_input.hpp"

#include <berth/json.hpp>

#include "core/answers.hpp"
#include "core/fields.hpp"
#include "support/format.hpp"

#include <unordered_set>

namespace berth {
namespace {

using json::Value;

/// Limits memory use: a few bytes of JSON, such as `{}`, become a record of a kilobyte or more.
constexpr std::size_t max_records = 2'000'000;

/// berth writes fields in table order, so the next field is usually just after the previous one.
/// Looking there first is faster than hashing the key.
class FieldFinder {
public:
    const Field* find(std::string_view key) {
        const Field* field = find_nearby([&](const Field& each) { return each.key() == key; });
        return continue_after(field != nullptr ? field : find_field(key));
    }

    const Field* find(std::string_view object, std::string_view name) {
        const Field* field = find_nearby(
            [&](const Field& each) { return each.name() == name && each.object() == object; });
        return continue_after(field != nullptr ? field
                                               : find_field(text::concat(object, ".", name)));
    }

private:
    template <class Matches>
    [[nodiscard]] const Field* find_nearby(const Matches& matches) const {
        constexpr std::size_t reach = 16;
        const std::span<const Field> nearby = rest_.first(std::min(rest_.size(), reach));
        const auto found = std::ranges::find_if(nearby, matches);
        return found != nearby.end() ? &*found : nullptr;
    }

    const Field* continue_after(const Field* field) {
        if (field != nullptr) {
            rest_ = all_.subspan(static_cast<std::size_t>(field - all_.data()) + 1);
        }
        return field;
    }

    std::span<const Field> all_ = fields();
    std::span<const Field> rest_ = all_;
};

void read_field(const Field* field, Value value, Device& device) {
    if (field != nullptr) {
        field->visit([&](auto& member) { read(value, member); }, device);
    }
}

bool is_group(std::string_view key) {
    const auto groups = field_groups();
    return std::ranges::find(groups, key, &FieldGroup::key) != groups.end();
}

void read_sources(Value value, Device& device) {
    FieldFinder finder;
    for (const Value member : value.members()) {
        const Field* field = finder.find(member.key());
        if (field != nullptr && field->known(device)) {
            field->set_source(device, try_parse<Source>(member.text().value_or("")));
        }
    }
}

void read_device(Value value, Device& device) {
    FieldFinder finder;
    std::optional<Value> sources;
    for (const Value member : value.members()) {
        const std::string_view key = member.key();
        if (member.is_null()) {
            continue;
        }
        if (is_group(key)) {
            for (const Value inner : member.members()) {
                if (!inner.is_null()) {
                    read_field(finder.find(key, inner.key()), inner, device);
                }
            }
        } else if (key == "sources") {
            sources = member;
        } else {
            read_field(finder.find(key), member, device);
        }
    }
    if (!device.status && !device.status_reason && value["status"].is_text()) {
        device.status_reason = text::format("its status '{}' is not one that berth knows",
                                            text::excerpt(value["status"].text().value_or("")));
    }
    if (sources) {
        read_sources(*sources, device);
    }
}

template <class Record>
void append(Value value, std::vector<Record>& records) {
    if (!value.is_object()) {
        value.throw_error("must be an object");
    }
    if (records.size() == max_records) {
        value.throw_error(text::format("is past the limit of {} entries", max_records));
    }
    read(value, records.emplace_back());
}

void check_schema(Value root) {
    if (root.is_object() && root["schema"].as_uint().value_or(json::schema) != json::schema) {
        root["schema"].throw_error(text::format("is {}, but this berth reads only schema {}",
                                                root["schema"].as_uint().value_or(0),
                                                json::schema));
    }
}

void check_shape(Value root) {
    if (!root.is_object() || root["devices"].is_null() || !root["rejected"].is_null()) {
        throw Error(ErrorCode::invalid_input, R"(not an inventory: it needs a "devices" array)",
                    "save one with `berth list --json`");
    }
}

void read_record(std::string_view array, Value record, bool needs_ids, Inventory& inventory) {
    if (array == "devices") {
        append(record, inventory.devices);
        if (needs_ids && inventory.devices.back().id.empty()) {
            record.throw_error(R"(has no "id")");
        }
    } else if (array == "runtimes") {
        append(record, inventory.runtimes);
    } else if (array == "nodes") {
        append(record, inventory.nodes);
    } else if (array == "leases") {
        append(record, inventory.leases);
    } else if (array == "diagnostics") {
        append(record, inventory.diagnostics);
    }
}

Inventory read_inventory(std::string_view json, bool needs_ids) {
    if (json.size() > max_inventory_size.count()) {
        throw Error(ErrorCode::invalid_input, "larger than " + to_string(max_inventory_size));
    }
    Inventory inventory;
    // An error in a record is reported after the schema check, since a newer schema may cause it.
    std::optional<Error> fault;
    const json::Document document(json, [&](std::string_view array, Value record) {
        try {
            if (!fault) {
                read_record(array, record, needs_ids, inventory);
            }
        } catch (const Error& error) {
            fault = error;
        }
    });
    const Value root = document.root();
    check_schema(root);
    if (fault) {
        throw Error(*fault);
    }
    check_shape(root);
    // The document has dropped the records, so this only checks the lists, and reads the rest.
    read(root, inventory);
    return inventory;
}

void check_unique(const std::vector<Device>& devices) {
    std::unordered_set<DeviceKey> seen(devices.size());
    for (const Device& device : devices) {
        if (!seen.insert(device.key()).second) {
            throw Error(ErrorCode::invalid_input,
                        text::format("devices[{}] repeats the id '{}' within its node", seen.size(),
                                     text::excerpt(device.id)));
        }
    }
}

}  // namespace

void json::read(Value value, Device& device) {
    read_device(value, device);
}

void json::read(Value value, ComputeCapability& capability) {
    if (!value.is_object() || value["major"].is_null() || value["minor"].is_null()) {
        value.throw_error(R"(must look like {"major": 8, "minor": 9})");
    }
    read_rows(value, capability);
}

/// Leaves out a link of a kind that this release does not know.
void json::read(Value value, std::vector<Link>& links) {
    for (const Value item : value.items()) {
        if (try_parse<LinkKind>(item["kind"].text().value_or(""))) {
            read_rows(item, links.emplace_back());
        }
    }
}

void json::read(Value value, Diagnostic& diagnostic) {
    // A level that this release does not know stays a warning, so that the user still sees it.
    diagnostic.level = value["level"].is_null() ? Level::info : Level::warning;
    read_rows(value, diagnostic);
}

Inventory report_from_json(std::string_view json) {
    return read_inventory(json, false);
}

Inventory inventory_from_json(std::string_view json) {
    Inventory inventory = read_inventory(json, true);
    check_unique(inventory.devices);
    return inventory;
}

}  // namespace berth
