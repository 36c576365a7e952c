#include "screen.hpp"

#include <windows.h>

#include <cstdio>

namespace berth::app {

struct Screen::State {
    HANDLE input = ::GetStdHandle(STD_INPUT_HANDLE);
    DWORD saved_mode = 0;
    bool has_keys = ::GetConsoleMode(input, &saved_mode) != 0;
};

Screen::Screen() : state_(std::make_unique<State>()) {
    // Ctrl-C becomes a key, so that the console is restored before the program ends.
    if (state_->has_keys) {
        const DWORD cooking = ENABLE_PROCESSED_INPUT | ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT;
        ::SetConsoleMode(state_->input, (state_->saved_mode & ~cooking) | ENABLE_WINDOW_INPUT);
    }
    std::fputs(take_over, stdout);
}

Screen::~Screen() {
    std::fputs(give_back, stdout);
    std::fflush(stdout);
    if (state_->has_keys) {
        ::SetConsoleMode(state_->input, state_->saved_mode);
    }
}

Screen::Size Screen::size() const {
    CONSOLE_SCREEN_BUFFER_INFO screen{};
    if (::GetConsoleScreenBufferInfo(::GetStdHandle(STD_OUTPUT_HANDLE), &screen) == 0) {
        return {};
    }
    return {static_cast<std::size_t>(screen.srWindow.Right - screen.srWindow.Left + 1),
            static_cast<std::size_t>(screen.srWindow.Bottom - screen.srWindow.Top + 1)};
}

Screen::Event Screen::wait(std::chrono::milliseconds longest) {
    const auto limit = static_cast<DWORD>(longest.count());
    if (!state_->has_keys) {
        ::Sleep(limit);
        return Event::none;
    }
    if (::WaitForSingleObject(state_->input, limit) == WAIT_TIMEOUT) {
        return Event::none;
    }
    INPUT_RECORD record{};
    DWORD count = 0;
    if (::ReadConsoleInputA(state_->input, &record, 1, &count) == 0) {
        return Event::quit;
    }
    if (record.EventType != KEY_EVENT || record.Event.KeyEvent.bKeyDown == 0) {
        return Event::redraw;
    }
    switch (record.Event.KeyEvent.wVirtualKeyCode) {
        case VK_UP:
            return Event::up;
        case VK_DOWN:
            return Event::down;
        case VK_PRIOR:
            return Event::page_up;
        case VK_NEXT:
            return Event::page_down;
        case VK_HOME:
            return Event::home;
        case VK_END:
            return Event::end;
        default:
            return for_letter(record.Event.KeyEvent.uChar.AsciiChar);
    }
}

}  // namespace berth::app
