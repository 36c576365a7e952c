// `berth top`: the keys and the scrolling. top_view.cpp draws the content.
#include "report.hpp"
#include "screen.hpp"
#include "support/format.hpp"
#include "support/text.hpp"
#include "top_view.hpp"
#include "watch_flags.hpp"

#include <algorithm>
#include <cstdlib>

namespace berth::app {
namespace {

using namespace std::chrono_literals;
using Event = Screen::Event;

/// How often to check for a new reading.
constexpr auto poll_interval = 100ms;

std::size_t scrolled(std::size_t first, Event event, std::size_t page, std::size_t lines) {
    if (event == Event::up || event == Event::page_up) {
        first -= std::min(first, event == Event::up ? 1 : page);
    } else if (event == Event::down || event == Event::page_down) {
        first += event == Event::down ? 1 : page;
    } else if (event == Event::home || event == Event::end) {
        first = event == Event::home ? 0 : lines;
    }
    return std::min(first, lines - std::min(lines, page));
}

class LiveView {
public:
    LiveView(const Terminal& out, const Watcher& watcher) : out_(out), watcher_(watcher) {}

    void run() {
        for (Event event = Event::redraw; event != Event::quit;
             event = screen_.wait(poll_interval)) {
            if (renew() || event != Event::none) {
                draw(event);
            }
        }
    }

private:
    /// Returns whether there is anything new to show.
    bool renew() {
        const Screen::Size size = screen_.size();
        const auto fleet = watcher_.fleet();
        const Health health = watcher_.health();
        if (fleet == shown_ && health.resting == resting_ && size.columns == size_.columns &&
            size.rows == size_.rows) {
            return false;
        }
        shown_ = fleet;
        resting_ = health.resting;
        size_ = size;
        const Terminal fitted = out_.with_columns(size.columns);
        heading_ = top_heading(fitted, *fleet, health);
        tables_ = top_tables(fitted, *fleet, &watcher_);
        lines_ = text::split(tables_, '\n');
        lines_.pop_back();
        return true;
    }

    void draw(Event event) {
        const std::size_t page = size_.rows - std::min<std::size_t>(size_.rows, 2);
        first_ = scrolled(first_, event, page, lines_.size());
        std::string frame;
        const auto add = [&](std::size_t row, std::string_view line) {
            frame += text::format("\033[{};1H\033[K{}", row + 1, line);
        };
        for (std::size_t row = 0; row < page; ++row) {
            add(row + 1, first_ + row < lines_.size() ? lines_[first_ + row] : "");
        }
        std::string keys = "q quits";
        if (lines_.size() > page) {
            keys += text::format("  arrows scroll: lines {}-{} of {}", first_ + 1, first_ + page,
                                 lines_.size());
        }
        add(size_.rows - 1, out_.paint(keys.substr(0, size_.columns), Style::dim));
        add(0, heading_);
        out_.write(frame);
    }

    const Terminal& out_;
    const Watcher& watcher_;
    Screen screen_;
    Screen::Size size_;
    std::shared_ptr<const Inventory> shown_;
    std::vector<std::string> resting_;
    std::string heading_;
    std::string tables_;
    std::vector<std::string_view> lines_;
    std::size_t first_ = 0;
};

bool has_a_screen() {
    const char* kind = std::getenv("TERM");
    return terminal_width(stdout) && (kind == nullptr || std::string_view(kind) != "dumb") &&
           enable_escapes(stdout);
}

Exit run_top(const Invocation& invocation) {
    if (!invocation.json && has_a_screen()) {
        Watcher watcher(invocation.options, "", invocation.interval);
        watcher.start();
        LiveView(invocation.out, watcher).run();
        stop_or_exit(watcher);
        return Exit::yes;
    }
    const Inventory fleet = settings::discover_fleet(invocation);
    if (invocation.json) {
        print_json(invocation, to_json(fleet));
    } else {
        invocation.out.write(top_heading(invocation.out, fleet, {}) + "\n" +
                             top_tables(invocation.out, fleet, nullptr));
    }
    return Exit::yes;
}

}  // namespace

Command top_command() {
    return {.name = "top",
            .summary = "Watch devices, processes and leases in a live view",
            .details =
                "Press q to quit. Scroll with the arrow keys, j, k, Page Up, Page Down, "
                "Space, Home, End, g or G. With --json, or if the output is not a terminal, "
                "prints one snapshot and exits.",
            .examples =
                "berth top\n"
                "berth top --interval 0.5 --node ssh://box\n"
                "berth top > snapshot.txt",
            .flags = watch_flags(),
            .run = run_top};
}

}  // namespace berth::app
