// All that a submission says of how its jobs run, as the store keeps it.
#pragma once

#include "jobs/submitted/store.hpp"

namespace berth::jobs {

/// The need, the job's own settings and the probes' timeout, as JSON. It has no command.
std::string settings_to_json(const Requirement& need, const Job& job, const Options& options);

struct StoredSettings {
    Requirement need{};
    Job job{};
    Options options{};
};

/// It reads the need's model. Throws Error.
StoredSettings settings_from_json(std::string_view json);

}  // namespace berth::jobs
