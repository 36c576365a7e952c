#include "jobs/sent/dependencies.hpp"

#include "jobs/sent/batches.hpp"
#include "support/format.hpp"

#include <set>

namespace berth::jobs {
namespace {

void add_ids(JobStore& store, const JobId& id, const Batch& batch, RemoteDependencies& earlier) {
    // Depend on the whole batch only if it still has all of its jobs. Otherwise a task has failed
    // and moved to a retry, and the batch can never succeed.
    const bool is_whole =
        !id.number &&
        store.database.integer(
            "SELECT size = (SELECT count(*) FROM jobs WHERE submission = ?1 AND batch = ?2)"
            " FROM batches WHERE id = ?2",
            batch.submission, batch.id) == 1;
    if (is_whole) {
        earlier.remote_ids.push_back(*batch.remote_id);
        return;
    }
    for (const Task& task : batch.tasks) {
        earlier.remote_ids.push_back(remote_id_of(batch.address.url, *batch.remote_id, task.index));
    }
}

std::string hint_to_wait_first(const JobId& other) {
    return text::format("run `berth wait {} && berth submit ...`", to_string(other));
}

/// Jobs on this machine and jobs on another node cannot wait for each other.
void require_same_side(JobStore& store, bool waiter_is_sent, const JobId& other,
                       const std::string& hint) {
    if (is_sent(store, other.submission) == waiter_is_sent) {
        return;
    }
    const auto side = [](bool sent) { return sent ? "another node" : "this machine"; };
    throw Error(ErrorCode::invalid_argument,
                text::format("jobs on {} cannot wait for {}, which runs on {}",
                             side(waiter_is_sent), to_string(other), side(!waiter_is_sent)),
                hint);
}

void check_new_dependencies(JobStore& store, bool waiter_is_sent, const Selection& after) {
    for (const JobId& other : after) {
        if (count_selected(store, {other}).unfinished() != 0) {
            require_same_side(store, waiter_is_sent, other, hint_to_wait_first(other));
        }
    }
}

}  // namespace

void check_local_dependencies(JobStore& store, const Selection& after) {
    check_new_dependencies(store, false, after);
}

void check_retry_dependencies(JobStore& store, const Selection& selection) {
    std::set<std::int64_t> retried;
    for (const JobId& id : selection) {
        retried.insert(id.submission);
    }
    for (const std::int64_t id : retried) {
        for (const JobId& other : dependencies_of(store, id)) {
            const Submission sum = count_selected(store, {other});
            const bool is_retried =
                retried.contains(other.submission) && sum.count(JobState::succeeded) != sum.size;
            if (sum.unfinished() != 0 || is_retried) {
                require_same_side(
                    store, is_sent(store, id), other,
                    text::format("run `berth retry {0} && berth wait {0} && berth retry {1}`",
                                 to_string(other), id));
            }
        }
    }
}

RemoteDependencies find_remote_dependencies(JobStore& store, const Selection& after) {
    const os::Transaction snapshot(store.database, os::Transaction::Kind::read);
    check_new_dependencies(store, true, after);
    RemoteDependencies earlier;
    for (const JobId& id : after) {
        const std::string name = to_string(id);
        const auto refuse = [&](std::string_view problem) {
            throw Error(ErrorCode::invalid_argument,
                        text::format("the jobs cannot wait for {}, because {}", name, problem),
                        hint_to_wait_first(id));
        };
        for (const Batch& batch : batches_with(store, {id}, TaskFilter::unfinished)) {
            if (batch.address.kind == Kind::kubernetes) {
                refuse("a Kubernetes Job cannot wait for another Job");
            }
            if (!batch.remote_id) {
                refuse("its node has not confirmed receiving it");
            }
            if (earlier.site && !earlier.site->is_reached_by(batch.address)) {
                refuse("the jobs to wait for are on more than one node");
            }
            earlier.site = Site{batch.address, batch.scope, "they come after " + name};
            add_ids(store, id, batch, earlier);
        }
    }
    return earlier;
}

}  // namespace berth::jobs
