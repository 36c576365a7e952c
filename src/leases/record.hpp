// The record that a holder or waiter publishes in the lease store. This is format 1.
//
// Each line of the file is a JSON object. The first line has every key, and each appended line
// replaces the keys that can change (see record.cpp). Readers ignore unknown keys and an unfinished
// last line. A file is limited to 256 KiB.
//
// Release 0.1.0 also writes `fallback` for a waiting model, which is ignored. It does not know
// `linked`, so it reserves room for such a waiter on any GPUs.
//
// When a waiter's demand changes, or its file is deleted, it publishes a record with a new id. It
// keeps `arrived`, `round` and its count of overtakes, and so keeps its place in the queue.
#pragma once

#include <berth/inventory.hpp>

#include "core/json_reader.hpp"
#include "core/json_writer.hpp"

#include <chrono>
#include <cstdint>

namespace berth::leases {

using Parts = std::vector<LeasedDevice>;

/// A need, reduced to what another process requires to check whether it fits.
struct Demand {
    /// The devices that would meet the need if they were idle, best first. All the devices of a
    /// lease come from one group.
    std::vector<std::vector<std::string>> groups{};
    std::size_t count = 1;  ///< 0 means the fewest devices that together have `total_vram`.
    Bytes vram{};
    Bytes total_vram{};
    Bytes ram{};
    bool exclusive = false;
    bool linked = false;
    Policy policy{};

    friend bool operator==(const Demand&, const Demand&) = default;
};

/// The start time distinguishes a process from a later one with the same pid.
struct ProcessId {
    int pid = 0;
    std::uint64_t started = 0;

    friend bool operator==(const ProcessId&, const ProcessId&) = default;
};

enum class Stage : std::uint8_t {
    waiting,
    claiming,  ///< Counts as held, but is withdrawn if its owner finds a conflicting claim.
    held,
};

struct Record {
    std::string user{};
    std::string label{};
    std::string command{};
    std::string need{};
    std::vector<std::string> ancestors{};  ///< The enclosing leases, nearest first.

    /// Waiters with the same user and view see the same machine, and share one poller. A release
    /// that changes the queue's rules must also change the view.
    std::string view{};
    std::string pid_namespace{};
    std::vector<ProcessId> processes{};  ///< The owner, then the adopted processes.
    Demand demand{};                     ///< Has no groups until the first probe has answered.
    std::string machine{};     ///< A digest of the devices that the demand was computed from.
    bool flexible = false;     ///< Whether it may be able to start even if its demand does not fit.
    bool uses_memory = false;  ///< Whether its own memory use may be all that blocks it.
    bool stalled = false;      ///< Its probes fail, so waiters with another view skip it.
    std::uint64_t arrived = 0;  ///< In microseconds since 1970, like `granted`.

    /// When it last claimed or got its lease. For a waiter, when it last asked for a new probe.
    std::uint64_t granted = 0;
    std::optional<std::uint64_t> round{};
    Stage stage{};
    Parts parts{};
    std::string job{};   ///< The submitted job that runs under it, or the submission that waits.
    std::string bell{};  ///< The random suffix of its notifier's name.

    // The store fills in these fields. They are not read from the file's content.
    std::string id{};
    std::string account{};
    std::string damage{};  ///< Why a live record cannot be read.
    bool suspended = false;
    int times_overtaken = 0;

    [[nodiscard]] bool holds() const { return stage != Stage::waiting; }
    [[nodiscard]] bool queues() const { return !holds() && !suspended && damage.empty(); }

    friend bool operator==(const Record&, const Record&) = default;
};

using Records = std::vector<Record>;

const Record* find_record(const Records& records, std::string_view id);

/// The nearest live lease that encloses this one. Only a lease of the same user counts.
const Record* parent_of(const Record& record, const Records& records);

/// The outermost enclosing lease, or the record itself if it is not nested.
const Record& root_of(const Record& record, const Records& records);

std::uint64_t microseconds_now();

/// The file's first line, which has every field.
std::string first_line(const Record& record);

/// A line to append, with only the fields that can change.
std::string update_line(const Record& record);

/// Ignores an unfinished last line. Throws Error.
Record parse_record(std::string_view content);

// Writes the whole record, including the fields from the store, for the queue's summary.
void write(json::Writer& writer, const Record& record);
Record read_summarised(json::Value value);

}  // namespace berth::leases
