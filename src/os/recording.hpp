#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

namespace berth::os {

/// Everything that was read through a Machine, by path.
struct Recording {
    std::mutex mutex;
    std::map<std::string, std::string> files;
    std::map<std::string, std::string> links;
    std::set<std::string> names;  ///< Seen to exist, but perhaps never read.

    /// Whether this is a replay. `files` then answers every read, and nothing more is recorded.
    bool sealed = false;
};

}  // namespace berth::os
