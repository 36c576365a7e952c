#include "terminal.hpp"

#include <windows.h>

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>

namespace berth::app {
namespace {

HANDLE handle_of(std::FILE* stream) {
    return reinterpret_cast<HANDLE>(::_get_osfhandle(::_fileno(stream)));
}

/// The console outlives this program, so its code page is restored at exit.
class Utf8Console {
public:
    Utf8Console() { ::SetConsoleOutputCP(CP_UTF8); }
    Utf8Console(const Utf8Console&) = delete;
    Utf8Console& operator=(const Utf8Console&) = delete;
    ~Utf8Console() { ::SetConsoleOutputCP(before_); }

private:
    UINT before_ = ::GetConsoleOutputCP();
};

}  // namespace

std::optional<std::size_t> terminal_width(std::FILE* stream) {
    CONSOLE_SCREEN_BUFFER_INFO screen{};
    if (::GetConsoleScreenBufferInfo(handle_of(stream), &screen) == 0) {
        return std::nullopt;
    }
    return screen.srWindow.Right - screen.srWindow.Left + 1;
}

bool enable_escapes(std::FILE* stream) {
    DWORD mode = 0;
    return ::GetConsoleMode(handle_of(stream), &mode) != 0 &&
           ::SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

void advise_on_interrupt(std::string_view /*advice*/) {}

/// main()'s own arguments are in the system's code page, which may not hold their characters.
std::vector<std::string> start_in_utf8(int /*argc*/, char** /*argv*/) {
    static const Utf8Console console;
    for (std::FILE* stream : {stdout, stderr}) {
        // The same bytes as on other systems, with no carriage returns.
        ::_setmode(::_fileno(stream), _O_BINARY);
        // Without a buffer, output goes byte by byte and the console garbles UTF-8 characters.
        std::setvbuf(stream, nullptr, _IOFBF, 65536);
    }

    int count = 0;
    wchar_t** wide = ::CommandLineToArgvW(::GetCommandLineW(), &count);
    std::vector<std::string> arguments;
    for (int index = 1; index < count; ++index) {
        const auto convert = [&](char* buffer, int size) {
            return ::WideCharToMultiByte(CP_UTF8, 0, wide[index], -1, buffer, size, nullptr,
                                         nullptr);
        };
        std::string& argument =
            arguments.emplace_back(static_cast<std::size_t>(convert(nullptr, 0)), '\0');
        convert(argument.data(), static_cast<int>(argument.size()));
        argument.pop_back();  // the final NUL
    }
    ::LocalFree(wide);
    return arguments;
}

}  // namespace berth::app
