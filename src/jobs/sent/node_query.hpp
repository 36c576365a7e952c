// Groups batches by node, and contacts the nodes in parallel.
#pragma once

#include "jobs/sent/backend.hpp"
#include "jobs/submitted/listing.hpp"

namespace berth::jobs {

/// The batches that are asked about together on one node.
struct NodeQuery {
    os::Environment variables{};
    std::chrono::milliseconds timeout{};
    std::vector<Batch*> batches{};
    std::vector<Batch*> never_arrived{};
    std::optional<std::string> problem{};  ///< Why the node did not answer.
};

/// The queries point into `batches`, which must outlive them.
std::vector<NodeQuery> queries_for(JobStore& store, std::vector<Batch>& batches,
                                   std::chrono::milliseconds timeout);

/// Runs `work` for each query on its own thread. Returns a message for each query that failed, in
/// which `failure` follows the node's name.
std::vector<std::string> run_queries(std::vector<NodeQuery>& queries, std::string_view failure,
                                     void (*work)(NodeQuery&));

}  // namespace berth::jobs
