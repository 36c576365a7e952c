#pragma once

#include <berth/run.hpp>

namespace berth {

/// What run() and submit() both refuse. Throws Error.
void validate_job(const Requirement& need, const Job& job, const Options& options);

}  // namespace berth
