// The made-up machine that the stand-in drivers present. The file that STAND_IN_SCENARIO names
// has a `[kind]` line for each section, then `key=value` lines; the first section is the driver's.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace stand_in {

struct Section {
    std::string kind;
    std::map<std::string, std::string> values;

    bool operator==(const Section&) const = default;

    [[nodiscard]] bool has(const std::string& key) const { return values.contains(key); }
    [[nodiscard]] std::string text(const std::string& key) const {
        return has(key) ? values.at(key) : "";
    }
    [[nodiscard]] unsigned long long number(const std::string& key) const {
        return has(key) ? std::stoull(values.at(key)) : 0;
    }

    /// The 32 digits of the section's "GPU-" or "MIG-" UUID; zeros where it has none.
    [[nodiscard]] std::array<unsigned char, 16> uuid_bytes() const {
        std::array<unsigned char, 16> bytes{};
        std::string digits = has("uuid") ? text("uuid").substr(4) : "";
        std::erase(digits, '-');
        for (std::size_t index = 0; index < digits.size() / 2; ++index) {
            bytes.at(index) =
                static_cast<unsigned char>(std::stoi(digits.substr(index * 2, 2), nullptr, 16));
        }
        return bytes;
    }

    /// Plays the fault that is set for `step`, and returns the error code to give, or 0.
    [[nodiscard]] int misbehave(const std::string& step) const;
};

inline std::vector<Section> read_scenario() {
    std::vector<Section> read(1);
    const char* path = std::getenv("STAND_IN_SCENARIO");
    std::ifstream file(path != nullptr ? path : "");
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with('[')) {
            read.push_back({line.substr(1, line.size() - 2), {}});
        } else {
            read.back().values[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
        }
    }
    return read;
}

inline std::vector<Section>& sections() {
    static auto& all = *new std::vector<Section>(read_scenario());
    return all;
}

/// Takes the values anew. As in a real driver, a process keeps the devices that it began with.
inline void refresh() {
    std::vector<Section> now = read_scenario();
    if (now.size() == sections().size() && now != sections()) {
        std::ranges::move(now, sections().begin());
    }
}

inline const Section& driver() {
    return sections().front();
}

inline std::vector<Section*> all_of(const std::string& kind) {
    std::vector<Section*> found;
    for (Section& section : sections()) {
        if (section.kind == kind) {
            found.push_back(&section);
        }
    }
    return found;
}

/// Lets a test see which steps ran, and in which process.
inline void record(const std::string& step) {
    std::ofstream(driver().text("log"), std::ios::app) << step << ' ' << ::getpid() << '\n';
}

[[noreturn]] inline void hang() {
    for (;;) {
        ::pause();
    }
}

inline int Section::misbehave(const std::string& step) const {
    record(step);
    if (has(step + "_ms")) {
        // With `serial`, callers take turns, as they do in a driver that is starting.
        const int turn = has("serial") ? ::open(text("log").c_str(), O_RDONLY | O_CLOEXEC) : -1;
        ::flock(turn, LOCK_EX);
        ::usleep(static_cast<useconds_t>(number(step + "_ms") * 1000));
        ::close(turn);
    }
    const std::clock_t busy_until =
        std::clock() + static_cast<std::clock_t>(number(step + "_cpu_ms") * CLOCKS_PER_SEC / 1000);
    while (has(step + "_cpu_ms") && std::clock() < busy_until) {
    }
    const std::string fault = text(step);
    if (fault == "fork_and_hang" && ::fork() == 0) {
        record("forked");
    }
    if (fault == "hang" || fault == "fork_and_hang") {
        hang();
    }
    if (fault == "crash") {
        std::fputs("stand-in: assertion failed\n", stderr);
        std::abort();
    }
    if (fault == "exit") {
        std::_Exit(0);
    }
    for (int line = 0; fault == "print" && line < 100000; ++line) {
        std::puts("WARNING: a banner from the stand-in {\"devices\": ");
    }
    return static_cast<int>(std::strtol(fault.c_str(), nullptr, 10));
}

inline void copy_text(const std::string& text, char* buffer, std::size_t size) {
    std::snprintf(buffer, size, "%s", text.c_str());
}

}  // namespace stand_in
