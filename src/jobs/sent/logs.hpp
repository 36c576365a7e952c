// Copies the logs of jobs on other nodes into the job store's folder.
#pragma once

#include "jobs/sent/backend.hpp"
#include "jobs/submitted/listing.hpp"

namespace berth::jobs {

struct MissingLogs {
    std::string problem{};     ///< Empty if no log is missing.
    bool has_answered = true;  ///< False if a node is unreachable, so that asking again is useless.
};

/// Brings the logs of the selected jobs up to date. The selection must name single jobs.
/// `on_ready` gets each job's index in the selection, in order, once its log was fetched or failed.
MissingLogs fetch_logs(JobStore& store, const Selection& selection,
                       const std::function<void(std::size_t index)>& on_ready = {});

/// Appends the piece to the job's log, unless another process has already done so. Returns whether
/// there is more to fetch. It runs in the caller's transaction.
bool store_log(JobStore& store, const Batch& batch, const Task& task, const LogPiece& piece);

}  // namespace berth::jobs
