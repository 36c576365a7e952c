// Suggests corrections for typos in error messages.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace berth::text {

/// The name that `written` most likely meant. `names` must not be empty.
std::string_view nearest_name(std::string_view written, const std::vector<std::string_view>& names);

/// Like nearest_name(), but only if the name differs by a letter or two.
std::optional<std::string_view> close_name(std::string_view written,
                                           const std::vector<std::string_view>& names);

}  // namespace berth::text
