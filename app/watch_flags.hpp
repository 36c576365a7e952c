#pragma once

#include "flags.hpp"
#include "settings/values.hpp"

#include <cstdlib>

namespace berth::app {

/// --interval, then the source flags.
inline std::vector<Flag> watch_flags() {
    const auto take_interval = [](Invocation& call, const std::string& value) {
        call.interval = settings::parse_seconds(value);
        if (call.interval < std::chrono::milliseconds(100)) {
            throw Error(ErrorCode::invalid_argument, "the interval must be at least 0.1 seconds");
        }
    };
    std::vector<Flag> flags = source_flags();
    flags.insert(flags.begin(),
                 {"--interval", "SECONDS", "Time between readings, at least 0.1. Default: 2.",
                  take_interval});
    return flags;
}

/// If a reading is stuck, exits at once. Otherwise exit handlers would unload the libraries that
/// the reading still uses.
inline void stop_or_exit(Watcher& watcher) {
    if (!watcher.stop(std::chrono::milliseconds(200))) {
        std::_Exit(0);
    }
}

}  // namespace berth::app
