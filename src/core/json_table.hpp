// Each answer is declared once, as a table with one row for each JSON key. Writing and reading walk
// the table, and tools/generate turns it into the JSON Schemas and the Python types.
//
//     Table<Link> table_of(Tag<Link>) {
//         static constexpr std::array rows{
//             row<&Link::to>("to", "The id of the other GPU."),
//         };
//         return {"Link", "The connection from one GPU to another.", rows};
//     }
//
// Tables are constants: nothing is built at run time.
#pragma once

#include "core/enums.hpp"
#include "core/json_reader.hpp"
#include "core/json_writer.hpp"
#include "support/lists.hpp"

#include <array>
#include <functional>
#include <span>

namespace berth {
struct Device;
}

namespace berth::json {

using Names = std::span<const std::string_view>;

struct Type;

/// What a row says about its key.
struct Key {
    std::string_view name;
    std::string_view description;
    const Type* type = nullptr;
    Names known_values{};
    bool empty_is_null = false;
    bool null_is_left_out = false;
    bool is_never_null = false;
};

template <class Record>
struct Row {
    Key key;
    void (*write)(Writer&, const Key&, const Record&) = nullptr;
    void (*read)(Value, Record&) = nullptr;  ///< Null if the value is not read back.

    /// For a string whose empty value means "unknown".
    [[nodiscard]] constexpr Row null_if_empty() const {
        Row changed = *this;
        changed.key.empty_is_null = true;
        return changed;
    }

    /// For an optional value whose key is missing, instead of null, when there is no value.
    [[nodiscard]] constexpr Row left_out_if_null() const {
        Row changed = *this;
        changed.key.null_is_left_out = true;
        return changed;
    }

    /// For an optional value that is always filled in by the time that it is written.
    [[nodiscard]] constexpr Row never_null() const {
        Row changed = *this;
        changed.key.is_never_null = true;
        return changed;
    }

    /// For a string that works like an enumeration. The schema lists these values.
    [[nodiscard]] constexpr Row one_of(Names values) const {
        Row changed = *this;
        changed.key.known_values = values;
        return changed;
    }
};

template <class Record>
struct Table {
    std::string_view name;  ///< The name of the class in Python.
    std::string_view description;
    std::span<const Row<Record>> rows;  ///< In the order in which the keys are written.
};

/// Selects the overload of table_of() for a record.
template <class Record>
struct Tag {};

template <class Record>
concept HasTable = requires { table_of(Tag<Record>{}); };

/// Set to true for a record that berth also reads. Other records get no code for reading.
template <class Record>
inline constexpr bool is_read_back = false;

// Describing a C++ type to the generator.

/// A table without its functions.
struct Outline {
    std::string_view name;
    std::string_view description;
    std::vector<Key> keys;
};

struct Type {
    /// A device has a kind of its own because its table is fields().
    enum class Kind : std::uint8_t { boolean, integer, number, string, list, map, record, device };

    Kind kind;
    bool nullable = false;
    const Type* item = nullptr;        ///< For a list or a map.
    const Type* map_key = nullptr;     ///< For a map.
    Names (*enumerators)() = nullptr;  ///< For a string that is an enumeration in C++.
    Outline (*outline)() = nullptr;    ///< For a record.
};

template <HasTable Record>
Outline outline_of() {
    const Table<Record> table = table_of(Tag<Record>{});
    Outline outline{table.name, table.description, {}};
    for (const Row<Record>& each : table.rows) {
        outline.keys.push_back(each.key);
    }
    return outline;
}

template <class Plain>
constexpr Type plain_type() {
    if constexpr (std::is_same_v<Plain, bool>) {
        return {.kind = Type::Kind::boolean};
    } else if constexpr (std::is_integral_v<Plain> || std::is_same_v<Plain, Bytes>) {
        return {.kind = Type::Kind::integer};
    } else if constexpr (std::is_floating_point_v<Plain>) {
        return {.kind = Type::Kind::number};
    } else if constexpr (std::is_same_v<Plain, std::string>) {
        return {.kind = Type::Kind::string};
    } else if constexpr (std::is_enum_v<Plain>) {
        return {.kind = Type::Kind::string, .enumerators = names<Plain>};
    } else if constexpr (std::is_same_v<Plain, Device>) {
        return {.kind = Type::Kind::device};
    } else {
        return {.kind = Type::Kind::record, .outline = outline_of<Plain>};
    }
}

constexpr Type or_null(Type type) {
    type.nullable = true;
    return type;
}

template <class Plain>
inline constexpr Type type_of = plain_type<Plain>();

template <class Item>
inline constexpr Type type_of<std::optional<Item>> = or_null(type_of<Item>);

template <class Item>
inline constexpr Type type_of<std::vector<Item>>{.kind = Type::Kind::list, .item = &type_of<Item>};

template <class Name, class Item>
inline constexpr Type type_of<std::map<Name, Item>>{
    .kind = Type::Kind::map, .item = &type_of<Item>, .map_key = &type_of<Name>};

// Writing.

template <class Member>
void write_member(Writer& writer, const Key& key, const Member& value) {
    if constexpr (std::is_same_v<Member, std::string>) {
        if (key.empty_is_null) {
            writer.text_or_null(key.name, value);
            return;
        }
    } else if constexpr (type_of<Member>.nullable) {
        if (key.null_is_left_out && !value) {
            return;
        }
    }
    writer.member(key.name, value);
}

template <HasTable Record>
void write_rows(Writer& writer, const Record& record) {
    for (const Row<Record>& each : table_of(Tag<Record>{}).rows) {
        each.write(writer, each.key, record);
    }
}

template <HasTable Record>
void write(Writer& writer, const Record& record) {
    writer.begin_object();
    write_rows(writer, record);
    writer.end_object();
}

// Reading. A value that is missing, null, or an enumerator of a later release leaves its target
// unchanged. A value of the wrong type throws Error, which names the place.

void read(Value value, std::string& text);
void read(Value value, bool& flag);
void read(Value value, int& number);
void read(Value value, std::uint64_t& number);
void read(Value value, double& number);
void read(Value value, Bytes& size);

template <class Enum>
    requires std::is_enum_v<Enum>
void read(Value value, Enum& target) {
    target = try_parse<Enum>(value.text().value_or("")).value_or(target);
}

template <class Item>
void read(Value value, std::optional<Item>& target) {
    if constexpr (std::is_enum_v<Item>) {
        if (const auto known = try_parse<Item>(value.text().value_or(""))) {
            target = known;
        }
    } else if (!value.is_null()) {
        read(value, target.emplace());
    }
}

template <class Item>
void read(Value value, std::vector<Item>& items) {
    for (const Value item : value.items()) {
        if constexpr (std::is_enum_v<Item>) {
            if (const auto known = try_parse<Item>(item.text().value_or(""))) {
                add_once(items, *known);
            }
        } else {
            read(item, items.emplace_back());
        }
    }
}

template <class Name, class Item>
void read(Value value, std::map<Name, Item>& items) {
    for (const Value member : value.members()) {
        if constexpr (std::is_enum_v<Name>) {
            const auto known = try_parse<Name>(member.key());
            if (known && !member.is_null()) {
                read(member, items[*known]);
            }
        } else {
            read(member, items[Name(member.key())]);
        }
    }
}

template <class Record>
    requires is_read_back<Record>
void read_rows(Value value, Record& record) {
    const std::vector<Value> members = value.members();
    for (const Row<Record>& each : table_of(Tag<Record>{}).rows) {
        const auto found = std::ranges::find(members, each.key.name, &Value::key);
        if (found != members.end() && each.read != nullptr) {
            each.read(*found, record);
        }
    }
}

template <class Record>
    requires is_read_back<Record>
void read(Value value, Record& record) {
    read_rows(value, record);
}

// Making rows.

template <class Record, class Member>
Record record_of(Member Record::*);

template <class Record, class Result>
Record record_of(Result (*)(const Record&));

template <auto Get, auto... Inner>
decltype(auto) value_in(auto& record) {
    if constexpr (sizeof...(Inner) == 0) {
        return std::invoke(Get, record);
    } else {
        return value_in<Inner...>(record.*Get);
    }
}

/// `Get` is a data member, a member function, or a function that takes the record. After a data
/// member, `Inner` leads to a member of that member: row<&BenchResult::device, &Device::id>.
template <auto Get, auto... Inner>
constexpr auto row(std::string_view name, std::string_view description) {
    using Record = decltype(record_of(Get));
    using Result = decltype(value_in<Get, Inner...>(std::declval<const Record&>()));

    Row<Record> made{.key = {name, description, &type_of<std::remove_cvref_t<Result>>}};
    made.write = [](Writer& writer, const Key& key, const Record& record) {
        write_member(writer, key, value_in<Get, Inner...>(record));
    };
    if constexpr (is_read_back<Record> && std::is_member_object_pointer_v<decltype(Get)>) {
        made.read = [](Value value, Record& record) {
            read(value, value_in<Get, Inner...>(record));
        };
    }
    return made;
}

}  // namespace berth::json
