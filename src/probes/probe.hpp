// A probe reads one source of facts, and does not depend on other probes.
#pragma once

#include <berth/inventory.hpp>

#include "os/deadline.hpp"
#include "os/machine.hpp"

#include <functional>
#include <span>

namespace berth::probes {

/// A probe names the far end of a link by its PCI address, by a partition's id, or by this.
inline constexpr std::string_view nvswitch = "nvswitch";

/// What a probe reads from, and reports to. Each finding is passed on at once, so that it
/// survives a later hang or crash. Thread-safe.
class ProbeContext {
public:
    using Sink = std::function<void(Inventory findings)>;

    ProbeContext(std::string_view probe, os::Machine probed, os::Deadline until, bool wake,
                 Sink sink)
        : machine(std::move(probed)),
          deadline(until),
          may_wake(wake),
          probe_(probe),
          sink_(std::move(sink)) {}

    /// `source` is recorded for each fact that has no source yet.
    void report(Device device, Source source) const;
    void report(Runtime runtime) const;
    void diagnose(Level level, std::string code, std::string message, std::string hint) const;

    /// A failure that may have kept devices or facts from being seen.
    void fail(std::string code, std::string message, std::string hint) const;

    /// Forwards findings that are already complete: a child process's, or a stored answer.
    void pass_on(Inventory findings) const { sink_(std::move(findings)); }

    const os::Machine machine;
    const os::Deadline deadline;
    const bool may_wake;

private:
    std::string_view probe_;
    Sink sink_;
};

/// Decided cheaply in the caller's process, before any child is spawned.
struct ProbePlan {
    bool wanted = false;
    bool would_wake = false;  ///< A GPU is asleep, and running would wake it.

    /// Everything that could change the answer, apart from the boot and berth's version. An answer
    /// with live facts is never cached.
    std::optional<std::string> cache_key{};

    bool wakes_every_gpu = false;  ///< Like `would_wake`, but checked only on a cache miss.
};

struct Probe {
    enum class Kind : std::uint8_t {
        kernel,    ///< Reads the kernel's files on a thread. A replay reads the same files.
        sensors,   ///< Like `kernel`, but a read can block, so it runs in a child when live.
        software,  ///< Reads the user's files on a thread. A replay uses its stored answer.
        driver,    ///< Calls a library, program or server in a child. A replay is as above.
        runtime,   ///< Like `driver`, but too invasive to ever run in the caller's process.
        checkup,   ///< Like `runtime`, but so slow that only the doctor and captures run it.
    };

    std::string_view name;
    Kind kind;
    void (*run)(const ProbeContext&);
    ProbePlan (*plan)(const ProbeContext&) = nullptr;  ///< Null: always run, never cached.
    std::string_view hint = {};                        ///< What to do when it hangs or crashes.

    /// An earlier, live probe of the same cards. A cached answer is used only while that probe
    /// agrees with it.
    std::string_view cache_validator = {};

    /// For a driver that may stay open between readings. The driver is reopened when this key
    /// changes, and must not stay open if the key is empty.
    std::optional<std::string> (*session_key)(const os::Machine&) = nullptr;

    /// Like `run`, but leaves the driver open for the next call. Returns false if the process
    /// should exit instead.
    bool (*run_in_session)(const ProbeContext&) = nullptr;

    [[nodiscard]] bool reads_only_kernel() const { return kind <= Kind::sensors; }
};

/// Most trusted first: where two report the same fact, the earlier one wins.
std::span<const Probe> all();

/// Runs `work(0)` to `work(count - 1)` on threads, so that one stuck card holds up no other.
void side_by_side(std::size_t count, const std::function<void(std::size_t)>& work);

/// Most drivers report the host's pids, which in a container refer to other processes.
bool has_host_pids(const os::Machine& machine);

/// Adds the name and user of a process whose pid is valid in /proc.
void name_process(const os::Machine& machine, Process& process);

/// Why this process could not open a device file, if it could not.
std::optional<std::string> why_cannot_open(const os::Machine& machine, const std::string& path);

/// Drivers report 0 for unknown values.
template <class Number>
std::optional<int> positive(std::optional<Number> value) {
    const bool sane = value && *value > 0 && static_cast<double>(*value) < 0x1p31;
    return sane ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

template <class Number>
std::optional<Bytes> as_bytes(std::optional<Number> count, Bytes unit = Bytes{1}) {
    return count ? std::optional(unit * static_cast<std::uint64_t>(*count)) : std::nullopt;
}

template <class Number>
std::optional<double> divided(std::optional<Number> value, double divisor) {
    return value ? std::optional(static_cast<double>(*value) / divisor) : std::nullopt;
}

/// A percentage as a ratio, unless it is out of range.
template <class Number>
std::optional<double> percent(std::optional<Number> value) {
    const auto ratio = divided(value, 100);
    return ratio >= 0.0 && ratio <= 1.0 ? ratio : std::nullopt;
}

/// Trimmed text, unless it is empty.
std::optional<std::string> non_empty(std::optional<std::string_view> text);

/// The form of Device::luid, from its eight bytes as they lie in memory; unknown if all are zero.
std::optional<std::string> format_luid(std::span<const std::uint8_t, 8> bytes);

/// Sixteen bytes in the usual form, 8-4-4-4-12; unknown if they are all zero.
std::optional<std::string> format_uuid(std::span<const std::uint8_t, 16> bytes);

}  // namespace berth::probes
