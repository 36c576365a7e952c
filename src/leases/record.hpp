// What one holder or waiter tells the others. docs/lease-store.md describes the file.
#pragma once

#include <berth/inventory.hpp>

#include "core/json_reader.hpp"
#include "core/json_writer.hpp"

#include <chrono>
#include <cstdint>

namespace berth::leases {

using Parts = std::vector<LeasedDevice>;

/// A need, reduced to what another process must know to tell whether it fits.
struct Demand {
    /// The devices that would do if they were idle, best first. A choice stays within one group.
    std::vector<std::vector<std::string>> groups{};
    std::size_t count = 1;  ///< 0 is the fewest that have `total_vram`.
    Bytes vram{};
    Bytes total_vram{};
    Bytes ram{};
    bool exclusive = false;
    bool linked = false;
    Policy policy{};

    friend bool operator==(const Demand&, const Demand&) = default;
};

/// The start time tells a process from a later one with its number.
struct ProcessId {
    int pid = 0;
    std::uint64_t started = 0;

    friend bool operator==(const ProcessId&, const ProcessId&) = default;
};

enum class Stage : std::uint8_t {
    waiting,
    claiming,  ///< It counts as held, but is withdrawn if its owner finds a rival claim.
    held,
};

struct Record {
    std::string user{};
    std::string label{};
    std::string command{};
    std::string need{};
    std::vector<std::string> ancestors{};  ///< The leases that it is within, the nearest first.

    /// Waiters with the same user and view see the same machine, and share one poller.
    std::string view{};
    std::string pid_namespace{};
    std::vector<ProcessId> processes{};  ///< Its owner, then those that it adopted.
    Demand demand{};                     ///< Without groups until the first probe has answered.
    std::string machine{};      ///< A digest of the devices from which the demand was worked out.
    bool flexible = false;      ///< Whether it may find room where its demand does not.
    bool uses_memory = false;   ///< Whether its own use may be all that is in its way.
    bool stalled = false;       ///< Its probes fail, so waiters with another view pass it over.
    std::uint64_t arrived = 0;  ///< In microseconds since 1970, like `granted`.

    /// When it last claimed or got its lease. For a waiter, when it last asked for a new probe.
    std::uint64_t granted = 0;
    std::optional<std::uint64_t> round{};
    Stage stage{};
    Parts parts{};
    std::string job{};   ///< The submitted job that it is for.
    std::string bell{};  ///< The end of its notifier's name, which nobody can know beforehand.

    // These come from the store, not from what the owner wrote.
    std::string id{};
    std::string account{};
    std::string damage{};  ///< Why it cannot be read, though it is alive.
    bool suspended = false;
    int times_overtaken = 0;

    [[nodiscard]] bool holds() const { return stage != Stage::waiting; }
    [[nodiscard]] bool queues() const { return !holds() && !suspended && damage.empty(); }

    friend bool operator==(const Record&, const Record&) = default;
};

using Records = std::vector<Record>;

const Record* find_record(const Records& records, std::string_view id);

/// The nearest live lease that this one divides. Only its own user can divide a lease.
const Record* parent_of(const Record& record, const Records& records);

/// The outermost such lease, or the record itself.
const Record& root_of(const Record& record, const Records& records);

std::uint64_t microseconds_now();

/// The file's first line, which says all.
std::string first_line(const Record& record);

/// A later line, which replaces what can change.
std::string update_line(const Record& record);

/// An unfinished last line is left for later. Throws Error.
Record parse_record(std::string_view content);

// The whole record, with what the store adds to it, for the summary of the queue.
void write(json::Writer& writer, const Record& record);
Record read_summarised(json::Value value);

}  // namespace berth::leases
