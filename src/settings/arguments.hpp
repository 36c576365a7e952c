// Settings by name, from a query, a JSON object or Python's keywords.
#pragma once

#include "settings/settings.hpp"

namespace berth::settings {

struct Argument {
    std::string name{};
    std::optional<std::vector<std::string>> values{};  ///< Unset for null, which is ignored.
};

using Arguments = std::vector<Argument>;
using Topics = std::vector<Topic>;

/// Reads {"vram": "8GiB", "features": ["fp64"]}. Blank text gives no arguments. Throws Error.
Arguments arguments_from_json(std::string_view json);

/// Throws Error for a bad value, a name outside `topics`, or more than `max_values` values.
Settings read(const Arguments& arguments, const Topics& topics, std::size_t max_values = 4096);

}  // namespace berth::settings
