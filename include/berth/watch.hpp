// Inventories that are refreshed in the background. `berth serve` and `berth top` use them.
#pragma once

#include <berth/discover.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// One reading of one device.
struct Sample {
    std::chrono::steady_clock::time_point time{};
    std::optional<float> utilization_ratio{};
    std::optional<float> temperature_c{};
    Bytes idle_bytes{};     ///< The result of idle_memory().
    double idle_seconds{};  ///< How long `idle_bytes` had stayed the same.
};

struct Health {
    /// Why the last reading of this node failed, was incomplete, or is overdue.
    std::optional<std::string> problem{};

    /// The time since the last complete reading.
    std::optional<double> age_seconds{};

    /// The ids of idle GPUs. Readings are paused so that these GPUs can go to sleep.
    std::vector<std::string> resting{};
};

/// Thread-safe. No call waits for a driver or a node. Other nodes are read on a separate thread, so
/// an unresponsive node does not slow the readings of this one. NVIDIA's driver stays open in a
/// child process until the watcher stops.
class Watcher {
public:
    static constexpr std::size_t max_samples = 90;

    /// Takes the first reading of this node. If `name` is not empty, the node gets that name.
    /// Throws Error if the reading fails.
    explicit Watcher(const Options& options = {}, const std::string& name = {},
                     std::chrono::milliseconds interval = std::chrono::seconds(2));
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;
    ~Watcher();

    /// Begins the readings in the background. Throws Error for a bad config file or URL.
    void start();

    /// This node only. The pointer changes whenever the content changes.
    [[nodiscard]] std::shared_ptr<const Inventory> own() const;

    /// This node and the other nodes. While nobody calls this, the other nodes are read only every
    /// 30 seconds.
    [[nodiscard]] std::shared_ptr<const Inventory> fleet() const;

    [[nodiscard]] Health health() const;

    /// The oldest first.
    [[nodiscard]] std::vector<Sample> history(const DeviceKey& device) const;

    /// How long the device has held its idle_memory(), as far as this watcher has seen. Empty until
    /// 5 consecutive readings agree, because a busy job can also pause briefly.
    [[nodiscard]] std::optional<double> idle_seconds(const Device& device) const;

    [[nodiscard]] std::chrono::milliseconds interval() const;

    /// Stops the readings, and returns whether they stopped in time. If it returns false, exit with
    /// std::_Exit(): exit handlers would unload libraries that the stuck reading still uses.
    bool stop(std::chrono::milliseconds timeout);

private:
    class State;
    std::shared_ptr<State> state_;
};

/// A device's memory in three parts that add up to its total.
struct MemorySplit {
    Bytes used{};
    Bytes leased{};  ///< Reserved by a lease, but not yet used.
    Bytes free{};
};

/// Empty if the total or the available memory is unknown.
[[nodiscard]] std::optional<MemorySplit> split_memory(const Memory& memory);

/// The memory that programs hold on a GPU with no load. This is the memory of its compute
/// processes. If the driver does not report that, it is all used memory, provided that this is more
/// than a desktop takes. Returns 0 if the GPU is under load or its load is unknown.
[[nodiscard]] Bytes idle_memory(const Device& device);

/// The body of `berth serve`'s health check.
[[nodiscard]] std::string to_json(const Health& health);

/// The data for `berth serve`'s page, limited to devices whose node, name, id or users contain
/// `filter`. Its keys are not stable: they change with the page.
[[nodiscard]] std::string to_json(const Watcher& watcher, std::string_view filter = {});

}  // namespace berth
