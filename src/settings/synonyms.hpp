// Other programs' names for berth's commands, flags and keys. They are suggested, never accepted.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::settings {

/// The one of `names` that means the same as `written`, followed by a value if it needs one.
std::optional<std::string> synonym_of(std::string_view written,
                                      const std::vector<std::string_view>& names);

}  // namespace berth::settings
