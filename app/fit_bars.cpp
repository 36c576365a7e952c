#include "fit_bars.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace berth::app {
namespace {

constexpr std::size_t parts_bar_width = 20;

struct Mark {
    std::string_view name;
    std::string_view block;
    std::string_view ascii;
};

constexpr auto marks = std::to_array<Mark>({{"weights", "█", "#"},
                                            {"cache", "▓", "="},
                                            {"gradients", "▞", "%"},
                                            {"optimizer", "▓", "="},
                                            {"compute and overhead", "▒", "+"},
                                            {"left", "░", "."}});

std::string draw(const Terminal& out, const Mark& mark, std::size_t cells) {
    std::string run;
    for (std::size_t cell = 0; cell < cells; ++cell) {
        run += out.unicode() ? mark.block : mark.ascii;
    }
    return run;
}

}  // namespace

std::string parts_bar(const Terminal& out, const PlacedPart& part, Bytes room) {
    const Bytes whole = std::max({room, part.bytes, Bytes{1}});
    const Bytes cache_end = part.weights_bytes + part.kv_cache_bytes;
    const Bytes gradients_end = cache_end + part.gradients_bytes;
    const std::array ends{part.weights_bytes, cache_end,
                          gradients_end,      gradients_end + part.optimizer_bytes,
                          part.bytes,         whole};
    std::string drawn;
    std::size_t cells = 0;
    for (std::size_t index = 0; index < marks.size(); ++index) {
        const double share =
            static_cast<double>(ends[index].count()) / static_cast<double>(whole.count());
        const auto end = static_cast<std::size_t>(std::lround(share * parts_bar_width));
        drawn += draw(out, marks[index], end - std::exchange(cells, end));
    }
    return drawn;
}

std::string parts_legend(const Terminal& out, bool trains) {
    std::vector<std::string> entries;
    for (const Mark& mark : marks) {
        const bool is_of_training = mark.name == "gradients" || mark.name == "optimizer";
        if (trains ? mark.name != "cache" : !is_of_training) {
            const bool is_renamed = trains && mark.name.starts_with("compute");
            entries.push_back(text::concat(draw(out, mark, 1), " ",
                                           is_renamed ? "activations and slack" : mark.name));
        }
    }
    return text::join(entries, "  ");
}

}  // namespace berth::app
