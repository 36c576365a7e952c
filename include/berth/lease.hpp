// Reserving devices on this machine. See docs/scheduling.md.
#pragma once

#include <berth/resolve.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

namespace berth {

namespace leases {
struct Holding;
}

inline constexpr std::chrono::milliseconds forever{INT64_MAX};

struct ReserveOptions {
    /// How long to wait in the queue. The default is not to wait, and `forever` has no limit.
    std::chrono::milliseconds wait{0};
    std::stop_token stop{};

    /// Whether to take whole GPUs. A need with no GPU memory size always takes whole GPUs.
    bool exclusive = false;

    /// Other users can see `label` and `command`. Each is truncated to 200 bytes.
    std::string label{};
    std::string command{};  ///< By default this program's name.

    /// Ids of this user's running processes. Their memory counts towards the lease, along with this
    /// process's memory.
    std::vector<int> adopt{};

    /// Called once with the reason, on the calling thread, if the request has to wait.
    std::function<void(const std::string&)> on_wait{};
};

/// A reservation of memory or of whole GPUs, held until release() or destruction. It is advisory:
/// only other users of berth respect it. Do not use one Lease from several threads at once.
class Lease {
public:
    Lease(Lease&& other) noexcept;
    Lease& operator=(Lease&& other) noexcept;
    ~Lease();

    /// False after release() or a move.
    [[nodiscard]] bool held() const noexcept;
    void release() noexcept;

    // The next six functions throw Error if the lease is not held.

    [[nodiscard]] const std::string& id() const;

    /// The leased devices, in their state just before the lease was granted.
    [[nodiscard]] const std::vector<Device>& devices() const;

    /// The variables that pin a process to the devices. BERTH_LEASE holds the lease's id.
    [[nodiscard]] const std::map<std::string, std::string>& environment() const;

    /// For a need with a model, the engine's command that the lease was sized for.
    [[nodiscard]] const std::vector<std::string>& argv() const;

    /// Messages for the user about the choice: a driver has failed, a device cannot be pinned, or
    /// why the job gets the CPU.
    [[nodiscard]] const std::vector<std::string>& hints() const;

    /// The file descriptor or HANDLE that keeps the lease alive. Children do not inherit it by
    /// default. A child that does inherit it keeps the lease if this process is killed. Never write
    /// to it or close it.
    [[nodiscard]] std::intptr_t native_handle() const;

    /// Counts a child's memory towards the lease, even if this process is killed.
    void adopt(int pid);

private:
    friend struct leases::Holding;
    explicit Lease(std::unique_ptr<leases::Holding> holding);
    std::unique_ptr<leases::Holding> holding_;
};

/// Chooses and reserves devices in one step: all of them or none. Thread-safe.
/// Throws Unsatisfied immediately if this machine could never meet the need, and otherwise when the
/// wait times out. Throws Error if the wait is stopped or the lease store fails.
[[nodiscard]] Lease reserve(const Requirement& need, const ReserveOptions& how = {},
                            const Options& options = {});

[[nodiscard]] std::string to_json(const Lease& lease);

}  // namespace berth
