#include "jobs/submitted/outcome.hpp"

#include "jobs/sizing.hpp"
#include "support/format.hpp"
#include "support/text.hpp"
#include "support/times.hpp"

#include <cmath>

namespace berth::jobs {
namespace {

constexpr std::size_t max_last_line = 300;

std::string why_failed(const LeasedRun::Attempt& attempt) {
    const JobResult& result = attempt.result;
    if (!result.problem.empty()) {
        return result.problem;
    }
    if (attempt.measurements.ended_by == Cause::over_limit) {
        return "it was stopped for using " + attempt.measurements.overdraft;
    }
    return result.signal != 0 ? text::format("it was ended by signal {}", result.signal)
                              : text::format("it exited with status {}", result.status);
}

}  // namespace

Outcome outcome_of(const LeasedRun::Attempt& attempt, std::string_view last_output, History history,
                   const AttemptContext& given) {
    const JobResult& result = attempt.result;
    if (attempt.measurements.ended_by == Cause::cancelled ||
        (given.is_cancelled && result.status != 0)) {
        return {JobState::cancelled, "it was cancelled", history};
    }
    if (result.timed_out) {
        const std::chrono::duration<double> limit = given.job.time_limit.value_or(result.duration);
        return {JobState::timed_out,
                "it reached its time limit of " + text::duration(std::ceil(limit.count())),
                history};
    }
    if (given.was_interrupted) {
        return {JobState::lost, "it was interrupted by a shutdown or a logout", history};
    }
    if (result.status == 0) {
        const bool has_no_peak =
            given.job.auto_vram && given.size == Size{} && result.peak_vram_bytes <= Bytes{};
        return {JobState::succeeded,
                has_no_peak ? std::optional(why_no_peak(result)) : std::nullopt, history};
    }
    const Bytes reserved = result.reserved_vram_bytes.value_or(Bytes{});
    if (given.job.auto_vram && ran_out_of_vram(attempt, last_output) &&
        can_grow(given.size, reserved, history.shortage, given.largest_gpu)) {
        history.shortage = after_running_out(given.size, vram_it_had(result), history.shortage);
        return {JobState::waiting, why_run_again(result), history};
    }
    if (++history.failures <= given.retries) {
        return {JobState::waiting, why_failed(attempt) + ", and is tried again", history};
    }
    return {JobState::failed, why_failed(attempt), history};
}

std::optional<std::string> last_line_of(std::string_view output) {
    output = text::trim(output);
    const std::string_view line = text::trim(output.substr(output.find_last_of("\r\n") + 1));
    return line.empty() ? std::nullopt : std::optional(text::excerpt(line, max_last_line));
}

}  // namespace berth::jobs
