// The one JSON writer. It keeps RapidJSON's headers out of other files.
#pragma once

#include <berth/bytes.hpp>

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace berth::json {

/// The version of every JSON document that berth prints.
inline constexpr int schema = 1;

/// The output is ASCII, so that text from a driver cannot send control codes to a terminal.
class Writer {
public:
    Writer();
    ~Writer();
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;

    void begin_object();
    void end_object();
    void begin_array();
    void end_array();
    void key(std::string_view name);
    void null();

    void value(std::string_view text);
    void value(const char* text) { value(std::string_view(text)); }
    void value(bool flag);
    void value(int number);
    void value(std::uint64_t number);
    void value(double number);
    void value(Bytes size) { value(size.count()); }

    /// std::size_t is a different type from std::uint64_t on macOS.
    template <std::same_as<std::size_t> Size>
    void value(Size number) {
        value(std::uint64_t{number});
    }

    template <class Enum>
        requires std::is_enum_v<Enum>
    void value(Enum each) {
        value(to_string(each));
    }

    /// Any other type is written by `write(Writer&, const Type&)` in its own namespace,
    /// or by its table: see json_table.hpp.
    template <class Type>
        requires requires(Writer& writer, const Type& each) { write(writer, each); }
    void value(const Type& each) {
        write(*this, each);
    }

    template <class Type>
    void value(const std::optional<Type>& each) {
        each ? value(*each) : null();
    }

    template <class Type>
    void value(const std::vector<Type>& items) {
        begin_array();
        for (const Type& item : items) {
            value(item);
        }
        end_array();
    }

    /// The names are strings or enumerators.
    template <class Name, class Type>
    void value(const std::map<Name, Type>& members) {
        begin_object();
        for (const auto& [name, each] : members) {
            value(name);
            value(each);
        }
        end_object();
    }

    template <class Type>
    void member(std::string_view name, const Type& each) {
        key(name);
        value(each);
    }

    /// Writes null for empty text.
    void text_or_null(std::string_view name, std::string_view text);

    [[nodiscard]] std::string take();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace berth::json
