// The job store as the public calls use it.
#pragma once

#include "jobs/sent/follow.hpp"

namespace berth {

/// Opening it first recovers from a reboot or a killed process.
class OpenStore : public jobs::JobStore {
public:
    explicit OpenStore(const Options& options);

    /// A failure only becomes a warning, so that listing and `clean` still work on a full disk.
    void resume();

    /// Fetches the state of the selected jobs from other nodes. Returns a message for each failure.
    std::vector<std::string> refresh(const jobs::Selection& selection);

    template <class Read>
    auto read(const Read& work) {
        const os::Transaction snapshot(database, os::Transaction::Kind::read);
        return work();
    }

    jobs::Selection select(const std::vector<std::string>& names);
    JobList list(const jobs::Selection& selection, const jobs::ListLimits& limits = {});
    [[nodiscard]] JobList with_warnings(JobList list) const;
    void warn_of_failed_dependency(std::int64_t submission, JobList& list);

private:
    std::optional<std::string> program_;
    std::chrono::milliseconds timeout_;
    std::string resume_error_;
    std::vector<std::string> node_errors_;
};

}  // namespace berth
