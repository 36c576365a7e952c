// Quotes text so that a POSIX shell reads it back unchanged.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace berth::text {

/// One word, in quotes only where it needs them.
std::string shell_word(std::string_view word);

/// "NAME=value program argument", for a person to paste.
std::string shell_line(const std::map<std::string, std::string>& variables,
                       const std::vector<std::string>& arguments);

}  // namespace berth::text
