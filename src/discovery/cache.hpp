// Keeps static answers between runs. A broken or unwritable cache only costs time.
#pragma once

#include <berth/inventory.hpp>

#include "os/machine.hpp"

namespace berth::discovery {

class Cache {
public:
    /// In a replay, or without a cache folder, the cache stays empty.
    explicit Cache(const os::Machine& machine);

    [[nodiscard]] std::optional<Inventory> load(std::string_view probe,
                                                const std::string& key) const;
    void store(std::string_view probe, const std::string& key, const Inventory& report) const;

    /// A probe process that an earlier call could not kill. While it lives, the probe is not run
    /// again.
    [[nodiscard]] std::optional<std::string> stuck_process(std::string_view probe) const;
    void note_stuck_process(std::string_view probe, const std::string& survivor) const;

private:
    struct Entry {
        std::string path;
        std::string heading;
    };
    [[nodiscard]] Entry entry(std::string_view probe, const std::string& key) const;
    [[nodiscard]] std::string stuck_path(std::string_view probe) const;

    std::string folder_;
    std::string shared_key_;
};

}  // namespace berth::discovery
