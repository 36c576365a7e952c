// The states and logs of the jobs in a Kubernetes Job.
#pragma once

#include "jobs/sent/backend.hpp"

namespace berth::jobs {

inline Address kubernetes_address_of(const Batch& batch) {
    return in_kubernetes_scope(batch.address, batch.scope);
}

// These implement Backend::look and Backend::fetch_logs.
void look_at_kubernetes_jobs(std::span<Batch* const> batches, os::Deadline deadline);
void fetch_pod_logs(Batch& batch, os::Deadline deadline);

}  // namespace berth::jobs
