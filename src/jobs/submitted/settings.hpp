// Converts a submission's settings to and from the JSON that the job store keeps.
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

/// Also reads the need's model, if it has one. Throws Error.
StoredSettings settings_from_json(std::string_view json);

}  // namespace berth::jobs
