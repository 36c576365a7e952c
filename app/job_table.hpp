#pragma once

#include "command.hpp"
#include "table.hpp"

namespace berth::app {

/// With `folds`, a sweep gets one summary line, followed by its jobs that went wrong.
Table job_table(const Terminal& terminal, const JobList& list, bool folds);

/// "12 succeeded, 1 failed, 8 running, 9 waiting".
std::string describe_counts(const Submission& sum);

/// Where the submission was sent: "slurm", "ada,bo". Empty for this machine.
std::string describe_nodes(const Submission& submission);

/// A bar, and "13/30".
std::string describe_progress(const Terminal& terminal, const Submission& sum, std::size_t width);

}  // namespace berth::app
