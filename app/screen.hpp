// The whole terminal, taken over for a live view. Each OS has its own implementation.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

namespace berth::app {

/// Restores the terminal on destruction, and while the program is suspended.
/// Only one Screen may exist at a time.
class Screen {
public:
    enum class Event : std::uint8_t { none, redraw, quit, up, down, page_up, page_down, home, end };

    struct Size {
        std::size_t columns = 80;
        std::size_t rows = 24;
    };

    Screen();
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen();

    [[nodiscard]] Size size() const;

    /// Returns `none` if the time passes without a key, a signal or a change of size.
    Event wait(std::chrono::milliseconds longest);

private:
    /// Escapes that enter and leave the alternate screen, with no cursor and no line wrapping.
    static constexpr const char* take_over = "\033[?1049h\033[?25l\033[?7l";
    static constexpr const char* give_back = "\033[?7h\033[?25h\033[?1049l";

    static constexpr Event for_letter(char letter) {
        switch (letter) {
            case 'q':
            case 'Q':
            case '\003':
                return Event::quit;
            case 'k':
                return Event::up;
            case 'j':
                return Event::down;
            case ' ':
                return Event::page_down;
            case 'g':
                return Event::home;
            case 'G':
                return Event::end;
            default:
                return Event::redraw;
        }
    }

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace berth::app
