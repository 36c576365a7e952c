#include "terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

namespace berth::app {
namespace {

std::string_view interrupt_advice;

void advise_and_end(int signal) {
    [[maybe_unused]] const auto written =
        ::write(STDERR_FILENO, interrupt_advice.data(), interrupt_advice.size());
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
}

}  // namespace

std::optional<std::size_t> terminal_width(std::FILE* stream) {
    if (::isatty(::fileno(stream)) == 0) {
        return std::nullopt;
    }
    winsize size{};
    ::ioctl(::fileno(stream), TIOCGWINSZ, &size);
    return size.ws_col;
}

bool enable_escapes(std::FILE* /*stream*/) {
    return true;
}

void advise_on_interrupt(std::string_view advice) {
    interrupt_advice = advice;
    // A background job ignores Ctrl-C, and must keep ignoring it.
    if (std::signal(SIGINT, SIG_IGN) != SIG_IGN) {
        static_cast<void>(std::signal(SIGINT, advise_and_end));
    }
}

std::vector<std::string> start_in_utf8(int argc, char** argv) {
    return {argv + 1, argv + argc};
}

}  // namespace berth::app
