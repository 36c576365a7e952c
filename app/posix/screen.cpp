#include "screen.hpp"

#include <sys/ioctl.h>
#include <sys/select.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace berth::app {
namespace {

constexpr std::array handled{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};

volatile std::sig_atomic_t must_quit = 0;
volatile std::sig_atomic_t must_suspend = 0;

void note_signal(int number) {
    if (number == SIGTSTP) {
        must_suspend = 1;
    } else if (number != SIGWINCH) {
        must_quit = 1;
    }
}

void put(const char* escapes) {
    std::fputs(escapes, stdout);
    std::fflush(stdout);
}

}  // namespace

struct Screen::State {
    std::optional<termios> saved_mode;  // empty if standard input is not a terminal
    sigset_t saved_mask{};
    std::array<struct sigaction, handled.size()> saved_actions{};
    std::string typed;

    void enter() {
        // In the background this call suspends berth, so it never saves the shell's terminal modes.
        ::tcdrain(STDIN_FILENO);
        if (termios mode{}; ::tcgetattr(STDIN_FILENO, &mode) == 0) {
            saved_mode = mode;
            mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
            mode.c_cc[VMIN] = 1;
            mode.c_cc[VTIME] = 0;
            ::tcsetattr(STDIN_FILENO, TCSANOW, &mode);
        }
        // Signals arrive only within pselect(), so none is missed just before it.
        sigset_t blocked{};
        sigemptyset(&blocked);
        for (const int number : handled) {
            sigaddset(&blocked, number);
        }
        ::pthread_sigmask(SIG_BLOCK, &blocked, &saved_mask);
        struct sigaction action{};
        action.sa_handler = note_signal;
        for (std::size_t index = 0; index < handled.size(); ++index) {
            ::sigaction(handled[index], &action, &saved_actions[index]);
        }
        put(take_over);
    }

    void leave() {
        put(give_back);
        if (saved_mode) {
            ::tcsetattr(STDIN_FILENO, TCSAFLUSH, &*saved_mode);
        }
        ::pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
        for (std::size_t index = 0; index < handled.size(); ++index) {
            ::sigaction(handled[index], &saved_actions[index], nullptr);
        }
    }

    /// Returns false on a timeout.
    bool await_input(std::chrono::milliseconds longest) {
        fd_set input{};
        if (saved_mode) {
            FD_SET(STDIN_FILENO, &input);
        }
        const timespec limit{longest.count() / 1000, longest.count() % 1000 * 1'000'000};
        const int ready =
            ::pselect(STDIN_FILENO + 1, &input, nullptr, nullptr, &limit, &saved_mask);
        if (ready > 0) {
            std::array<char, 256> keys{};
            const auto count = ::read(STDIN_FILENO, keys.data(), keys.size());
            if (count > 0) {
                typed.assign(keys.data(), static_cast<std::size_t>(count));
            } else if (count == 0 || errno != EAGAIN) {
                must_quit = 1;
            }
        }
        return ready != 0;
    }

    Event take_key() {
        using enum Event;
        // What follows ESC [ or ESC O, in xterm, tmux and the Linux console.
        constexpr auto keys = std::to_array<std::pair<std::string_view, Event>>({{"A", up},
                                                                                 {"B", down},
                                                                                 {"5~", page_up},
                                                                                 {"6~", page_down},
                                                                                 {"H", home},
                                                                                 {"1~", home},
                                                                                 {"F", end},
                                                                                 {"4~", end}});
        if (!typed.starts_with("\033[") && !typed.starts_with("\033O")) {
            const char letter = typed.front();
            typed.erase(0, 1);
            return for_letter(letter);
        }
        const std::size_t last = std::min(typed.find_first_not_of("0123456789;", 2), typed.size());
        const std::string name = typed.substr(2, last - 1);
        typed.erase(0, last + 1);
        const auto found =
            std::ranges::find_if(keys, [&](const auto& key) { return key.first == name; });
        return found != keys.end() ? found->second : redraw;
    }
};

Screen::Screen() : state_(std::make_unique<State>()) {
    state_->enter();
}

Screen::~Screen() {
    state_->leave();
}

Screen::Size Screen::size() const {
    winsize size{};
    ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_col > 0 && size.ws_row > 0 ? Size{size.ws_col, size.ws_row} : Size{};
}

Screen::Event Screen::wait(std::chrono::milliseconds longest) {
    if (state_->typed.empty() && !state_->await_input(longest)) {
        return Event::none;
    }
    if (must_quit != 0) {
        return Event::quit;
    }
    if (must_suspend != 0) {
        must_suspend = 0;
        state_->leave();
        ::raise(SIGTSTP);
        state_->enter();
    }
    return state_->typed.empty() ? Event::redraw : state_->take_key();
}

}  // namespace berth::app
