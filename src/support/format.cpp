#define FMT_HEADER_ONLY
#include "support/format.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace berth::text {

std::string vformat(fmt::string_view pattern, fmt::format_args arguments) {
    return fmt::vformat(pattern, arguments);
}

std::size_t width(std::string_view text) {
    if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
        return text.size();
    }
    // fmt exposes its width measurement only through padding, so derive the width from the padding.
    const std::size_t padding = text::format("{:<{}}", text, text.size()).size() - text.size();
    return text.size() - padding;
}

}  // namespace berth::text
