// Where a sweep goes, and in which batches.
#pragma once

#include "jobs/sent/backend.hpp"

#include <deque>

namespace berth::jobs {

/// The node or cluster that the jobs must go to, because their dependencies or the submission's
/// earlier batches are there.
struct Site {
    Address address{};
    std::string scope{};
    std::string why{};  ///< "they come after 12", for a message.

    /// Jobs in different partitions of one Slurm cluster can wait for each other.
    [[nodiscard]] bool is_reached_by(const Address& other) const {
        return other.kind == Kind::slurm ? address.kind == Kind::slurm : other.url == address.url;
    }
};

/// The destinations of a sweep: one cluster, or all the SSH nodes that could run the jobs. It
/// queries the nodes, but sends no jobs.
class SweepPlan {
public:
    /// Throws Unsatisfied, or Error for options that no node supports.
    SweepPlan(const Requirement& asked, const Job& job, const Options& options,
              const std::optional<Site>& site, std::size_t job_count);
    SweepPlan(const SweepPlan&) = delete;
    SweepPlan& operator=(const SweepPlan&) = delete;

    /// The best first.
    [[nodiscard]] const std::vector<Destination>& destinations() const { return destinations_; }

private:
    void add_ssh_nodes(const Requirement& need, const Job& job, const Inventory& now);

    Candidates candidates_;
    std::deque<Resolution> resolutions_;
    std::vector<Destination> destinations_;
};

/// For each job, returns the index in `rooms` of the node that gets it. At every point of the
/// sweep, each node's share is proportional to its room. A node with no room gets no jobs.
std::vector<std::size_t> distribute(std::size_t jobs, const std::vector<std::size_t>& rooms);

struct PlannedBatch {
    const Destination* destination{};
    std::vector<Task> tasks{};
    std::optional<int> at_once{};
};

/// Throws Error for jobs that their destination cannot take.
std::vector<PlannedBatch> divide(std::vector<Task> tasks, const SweepPlan& plan,
                                 const SharedSettings& shared, std::optional<int> at_once);

}  // namespace berth::jobs
