// From one command and its parameters to the jobs of a sweep.
#pragma once

#include <berth/jobs.hpp>

#include "jobs/sizing.hpp"

namespace berth::jobs {

/// The number of jobs. Throws Error if the parameters are invalid or give too many jobs.
std::size_t count_jobs(const std::vector<Parameter>& parameters);

/// The values of the job at that index, in the order of the parameters.
std::vector<std::string> values_at(const std::vector<Parameter>& parameters, std::size_t index);

/// Replaces each "{NAME}" with its value. Values are not expanded again, and other braces are kept.
std::vector<std::string> fill_in(const std::vector<std::string>& command, const Values& values);

}  // namespace berth::jobs
