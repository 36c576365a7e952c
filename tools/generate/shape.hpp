// The library's tables as one kind of tree, from which the schemas and the Python types are
// written.
#pragma once

#include "core/json_table.hpp"

#include <map>
#include <string>
#include <vector>

namespace berth::generate {

using Kind = json::Type::Kind;

/// The type of a JSON value. For a member of a record it also has the key.
struct Shape {
    Kind kind{};
    bool nullable = false;
    std::string name{};             ///< Of a record or an enumeration, if it has one.
    std::string summary{};          ///< A record's own description.
    json::Names known_values{};     ///< For a string.
    std::vector<Shape> children{};  ///< A list's item, a map's key and item, or a record's members.

    std::string key{};
    std::string description{};
    bool required = true;
};

/// A document that berth prints, which gets the file schemas/NAME.schema.json.
struct Answer {
    std::string name;
    std::string description;
    Shape shape;  ///< Without the key "schema", which every document has first.
};

struct Enumeration {
    std::string_view name;
    json::Names values;
};

std::vector<Answer> answers();
std::vector<Enumeration> enumerations();

/// The content of each generated file, by its path in the repository.
using Files = std::map<std::string, std::string>;

Files schema_files();
Files python_files();

inline constexpr std::string_view notice =
    "Generated from the tables in src/ by `./dev generate`. Do not edit.";

inline constexpr std::string_view about_schema = "The version of the JSON format.";

/// The longest line of a generated file, where a line can be broken.
inline constexpr std::size_t line_width = 100;

}  // namespace berth::generate
