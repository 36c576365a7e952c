#pragma once

#include <berth/run.hpp>

namespace berth {

/// The argument checks that run() and submit() share. `leaves` says that the job may go to another
/// node. Throws Error.
void validate_job(const Requirement& need, const Job& job, const Options& options, bool leaves);

}  // namespace berth
