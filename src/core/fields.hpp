// A device's members, as listed in device_table.cpp. JSON, the schema, the Python types, merging
// and source tracking all walk this list.
#pragma once

#include <berth/device.hpp>

#include <span>
#include <type_traits>
#include <variant>

namespace berth {

template <class Value>
bool is_known(const std::optional<Value>& value) {
    return value.has_value();
}

template <class Container>
bool is_known(const Container& container) {
    return !container.empty();
}

class Field {
public:
    /// Points to the member in a prototype device.
    using Member =
        std::variant<std::string*, std::optional<std::string>*, std::optional<bool>*,
                     std::optional<int>*, std::optional<std::uint64_t>*, std::optional<double>*,
                     std::optional<Bytes>*, std::optional<ComputeCapability>*,
                     std::optional<Location>*, std::optional<DeviceType>*,
                     std::optional<DeviceStatus>*, std::optional<std::vector<Process>>*,
                     std::vector<Accelerator>*, std::vector<Capability>*, std::vector<std::string>*,
                     std::map<Accelerator, int>*, std::optional<std::vector<Link>>*,
                     std::optional<std::vector<Xid>>*>;

    enum class Scope : std::uint8_t {
        bookkeeping,  ///< set by berth itself, so it has no source
        card,         ///< a fact that a partition shares with its card
        device,       ///< a fact of this device alone
    };

    struct Row {
        std::string_view key;
        Scope scope;
        Member member;
        std::string_view description;
        std::span<const std::string_view> known_values{};  ///< If the type does not give them.
    };

    Field(const Row& row, const Device& prototype, std::size_t index);

    [[nodiscard]] const Row& row() const { return row_; }

    /// The JSON path: "cores", "memory.total_bytes".
    [[nodiscard]] std::string_view key() const { return row_.key; }
    [[nodiscard]] std::string_view object() const { return row_.key.substr(0, object_size_); }
    [[nodiscard]] std::string_view name() const {
        return row_.key.substr(object_size_ == 0 ? 0 : object_size_ + 1);
    }
    [[nodiscard]] Scope scope() const { return row_.scope; }
    [[nodiscard]] std::ptrdiff_t offset() const { return offset_; }

    /// An extension such as AVX. JSON leaves it out, instead of writing null, if it is unknown.
    [[nodiscard]] bool is_cpu_extension() const;

    /// Calls `visitor` with this member of each of the devices.
    template <class Visitor, class... Devices>
    decltype(auto) visit(const Visitor& visitor, Devices&... devices) const {
        return std::visit(
            [&]<class Value>(Value*) { return visitor(member_of<Value>(devices)...); },
            row_.member);
    }

    [[nodiscard]] bool known(const Device& device) const;
    [[nodiscard]] std::optional<Source> source(const Sources& sources) const {
        return sources.by_field_[index_];
    }
    void set_source(Device& device, std::optional<Source> source) const {
        device.sources.by_field_[index_] = source;
    }

    /// Copies the value and its source, unless `target` already knows it.
    void fill(Device& target, const Device& other) const;

private:
    template <class Value>
    [[nodiscard]] Value& member_of(Device& device) const {
        return *reinterpret_cast<Value*>(reinterpret_cast<char*>(&device) + offset_);
    }
    template <class Value>
    [[nodiscard]] const Value& member_of(const Device& device) const {
        return *reinterpret_cast<const Value*>(reinterpret_cast<const char*>(&device) + offset_);
    }

    Row row_;
    std::size_t object_size_;
    std::ptrdiff_t offset_;
    std::size_t index_;
};

/// A JSON object inside a device, such as "memory".
struct FieldGroup {
    std::string_view key;
    std::string_view class_name;  ///< In Python. Empty if the group is a dict there.
    std::string_view description;
};

/// The rows of the table, pointing into `device`. Callers use fields() instead.
std::vector<Field::Row> device_rows(Device& device);

std::span<const FieldGroup> field_groups();

/// In the order of the JSON keys. The members of one group are next to each other.
std::span<const Field> fields();

const Field* find_field(std::string_view key);
const Field& field_of(const Device& device, const void* member);

/// Gives `source` to each known fact that has none yet. An unknown fact has no source.
void credit(Device& device, Source source);

/// Sets a fact of `device`, or clears it, together with its source.
template <class Member>
void set_fact(Device& device, Member& member, const std::type_identity_t<Member>& value,
              Source source) {
    member = value;
    field_of(device, &member)
        .set_source(device, is_known(member) ? std::optional(source) : std::nullopt);
}

/// Like set_fact(), but keeps a fact that is already known.
template <class Member>
void fill_fact(Device& device, Member& member, const std::type_identity_t<Member>& value,
               Source source) {
    if (!is_known(member) && is_known(value)) {
        set_fact(device, member, value, source);
    }
}

}  // namespace berth
