#include "core/fields.hpp"

#include <stdexcept>
#include <unordered_map>

namespace berth {
namespace {

std::ptrdiff_t offset_in(const Device& device, const void* member) {
    return static_cast<const char*>(member) - reinterpret_cast<const char*>(&device);
}

struct Table {
    Device prototype;
    std::vector<Field> fields;
    std::unordered_map<std::string_view, const Field*> by_key;

    Table() {
        for (const Field::Row& row : device_rows(prototype)) {
            fields.emplace_back(row, prototype, fields.size());
        }
        for (const Field& field : fields) {
            by_key[field.key()] = &field;
        }
    }
};

const Table& table() {
    // Never destroyed: a probe that outlived its deadline may still use it during exit.
    static const Table& instance = *new Table;
    return instance;
}

}  // namespace

Field::Field(const Row& row, const Device& prototype, std::size_t index)
    : row_(row),
      object_size_(row.key.find('.') == std::string_view::npos ? 0 : row.key.find('.')),
      offset_(offset_in(prototype, std::visit([](void* address) { return address; }, row.member))),
      index_(index) {
    if (index >= prototype.sources.by_field_.size()) {
        throw std::logic_error("Sources has no room for another fact");
    }
}

bool Field::known(const Device& device) const {
    return visit([](const auto& value) { return is_known(value); }, device);
}

bool Field::is_cpu_extension() const {
    static const Field* const first_extension = find_field("features.sse4_2");
    return index_ >= first_extension->index_;
}

void Field::fill(Device& target, const Device& other) const {
    if (!known(target) && known(other)) {
        visit([](auto& value, const auto& given) { value = given; }, target, other);
        set_source(target, source(other.sources));
    }
}

std::span<const Field> fields() {
    return table().fields;
}

const Field* find_field(std::string_view key) {
    const auto found = table().by_key.find(key);
    return found == table().by_key.end() ? nullptr : found->second;
}

const Field& field_of(const Device& device, const void* member) {
    const std::ptrdiff_t offset = offset_in(device, member);
    for (const Field& field : fields()) {
        if (field.offset() == offset) {
            return field;
        }
    }
    throw std::logic_error("a member of Device is missing from the table of fields");
}

void credit(Device& device, Source source) {
    for (const Field& field : fields()) {
        const bool has_source = field.scope() != Field::Scope::bookkeeping;
        if (has_source && field.known(device)) {
            field.set_source(device, field.source(device.sources).value_or(source));
        } else {
            field.set_source(device, std::nullopt);
        }
    }
}

std::optional<Source> Sources::find(std::string_view key) const {
    const Field* field = find_field(key);
    return field != nullptr ? field->source(*this) : std::nullopt;
}

}  // namespace berth
