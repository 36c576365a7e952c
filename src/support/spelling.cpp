#include "support/spelling.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace berth::text {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t at = 1; at < row.size(); ++at) {
            const std::size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
            diagonal = row[at];
            row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string_view nearest_name(std::string_view written,
                              const std::vector<std::string_view>& names) {
    const std::string typo = lower(written.substr(0, 256));
    // "token-file" is nearer to "token_file" than to "token", but "urls_of_mine" means "url".
    const auto distance = [&](std::string_view each) {
        const std::string name = lower(each);
        return std::min(edit_distance(typo, name), typo.starts_with(name) ? 3 : SIZE_MAX);
    };
    return std::ranges::min(names, {}, distance);
}

std::optional<std::string_view> close_name(std::string_view written,
                                           const std::vector<std::string_view>& names) {
    const std::string_view nearest = nearest_name(written, names);
    const std::size_t slips = edit_distance(lower(written.substr(0, 256)), lower(nearest));
    const std::size_t allowed = nearest.size() > 3 ? 2 : 1;
    return slips <= allowed ? std::optional(nearest) : std::nullopt;
}

}  // namespace berth::text
