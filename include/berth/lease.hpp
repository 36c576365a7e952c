// Reserving devices of this machine. docs/sharing.md has the rules.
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
    /// How long to wait for a turn: not at all by default, or up to `forever`.
    std::chrono::milliseconds wait{0};
    std::stop_token stop{};

    /// Whether to take the GPUs whole. A need that names no size of GPU memory always does.
    bool exclusive = false;

    /// Shown to other users, like `command`. Each is cut to 200 bytes.
    std::string label{};
    std::string command{};  ///< By default this program's name.

    /// Running processes of this user whose memory counts as the lease's, as this process's does.
    std::vector<int> adopt{};

    /// Called once, on the calling thread, where there is a wait. It gets the reason.
    std::function<void(const std::string&)> on_wait{};
};

/// A promise of memory or of whole GPUs, kept until release() or destruction. It is advisory: it
/// binds other users of berth, and nobody else. One Lease is not for several threads at once.
class Lease {
public:
    Lease(Lease&& other) noexcept;
    Lease& operator=(Lease&& other) noexcept;
    ~Lease();

    /// False after release() or a move.
    [[nodiscard]] bool held() const noexcept;
    void release() noexcept;

    // These six throw Error where the lease is not held.

    [[nodiscard]] const std::string& id() const;

    /// As they were just before they were leased.
    [[nodiscard]] const std::vector<Device>& devices() const;

    /// Pins a process to the devices, and names the lease in BERTH_LEASE.
    [[nodiscard]] const std::map<std::string, std::string>& environment() const;

    /// For a need with a model, the engine's command that the lease was sized for.
    [[nodiscard]] const std::vector<std::string>& argv() const;

    /// What the user should hear of the choice: that a driver has failed, that a device cannot be
    /// pinned, or why the job gets the CPU.
    [[nodiscard]] const std::vector<std::string>& hints() const;

    /// The file descriptor or HANDLE that keeps the lease alive. No child inherits it by default.
    /// One that does keeps the lease if this process is killed. Never write to it or close it.
    [[nodiscard]] std::intptr_t native_handle() const;

    /// Counts a child's memory as the lease's even if this process is killed.
    void adopt(int pid);

private:
    friend struct leases::Holding;
    explicit Lease(std::unique_ptr<leases::Holding> holding);
    std::unique_ptr<leases::Holding> holding_;
};

/// Resolves and reserves in one step, all devices or none. Thread-safe.
/// Throws Unsatisfied at once for a need that this machine could never meet, and for any other
/// when the wait is over. Throws Error for a wait that was stopped, or a store that fails.
[[nodiscard]] Lease reserve(const Requirement& need, const ReserveOptions& how = {},
                            const Options& options = {});

[[nodiscard]] std::string to_json(const Lease& lease);

}  // namespace berth
