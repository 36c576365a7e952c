#pragma once

#include "support/format.hpp"
#include "terminal.hpp"

#include <algorithm>

namespace berth::app {

/// One line of standard error that is redrawn, and erased at the end. A pipe gets nothing.
class ProgressLine {
public:
    explicit ProgressLine(const Terminal& terminal) : terminal_(terminal) {}
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;

    ~ProgressLine() { clear(); }

    /// Erases the line, so that a message can be printed.
    void clear() {
        if (width_ > 0) {
            static_cast<void>(std::fputs(("\r" + std::string(width_, ' ') + "\r").c_str(), stderr));
        }
        width_ = 0;
        shown_.clear();
    }

    void show(const std::string& line) {
        const bool fits = text::width(line) < terminal_.columns().value_or(0);
        if (line == shown_ || !fits || !terminal_width(stderr)) {
            return;
        }
        shown_ = line;
        width_ = std::max(width_, text::width(line));
        terminal_.write("\r" + line + std::string(width_ - text::width(line), ' '));
    }

private:
    const Terminal& terminal_;
    std::string shown_;
    std::size_t width_ = 0;
};

}  // namespace berth::app
