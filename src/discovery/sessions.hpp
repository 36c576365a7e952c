// Keeps helper processes running between readings, each with its driver open. For callers that read
// this machine repeatedly.
#pragma once

#include "discovery/cache.hpp"
#include "discovery/xid_log.hpp"
#include "os/kept_helper.hpp"
#include "probes/probe.hpp"

#include <mutex>

namespace berth::discovery {

/// Thread-safe. The destructor ends the helpers.
class Sessions {
public:
    /// A helper exits after `interval` plus one minute without a request, so that a suspended
    /// caller does not keep the driver open.
    explicit Sessions(std::chrono::milliseconds interval = {});

    /// As run_in_helper(). The probe is one of probes::all().
    void read(const probes::Probe& probe, const std::string& program, const Cache& cache,
              const probes::ProbeContext& context);

    void end(const probes::Probe& probe);
    void end_all();

    /// Adds each card's Xid errors from all readings so far to these reports.
    void add_xids(std::vector<Inventory>& reports);

    /// The CPU time that the running helpers have used.
    [[nodiscard]] std::chrono::microseconds processor_time();

private:
    struct Session {
        std::mutex mutex;
        os::KeptHelper helper;
        std::optional<std::string> key;

        /// Also recorded in the cache, but there may be no cache folder.
        std::optional<std::string> survivor;
    };

    Session& session_of(const probes::Probe& probe);

    const std::chrono::milliseconds longest_wait_;
    std::vector<Session> sessions_;  ///< One for each probe.
    std::mutex xids_mutex_;
    XidLog xids_;
};

}  // namespace berth::discovery
