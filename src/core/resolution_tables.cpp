// The JSON keys of a resolution and of an error. Both list the devices that were rejected.
#include "core/answers.hpp"

namespace berth::json {

static Table<Rejection> table_of(Tag<Rejection>) {
    static constexpr std::array rows{
        row<&Rejection::node>("node", about_device_node).null_if_empty(),
        row<&Rejection::id>("id", about_device_id),
        row<&Rejection::name>("name", about_device_name).null_if_empty(),
        row<&Rejection::reasons>("reasons", "Each way in which the device misses the requirement."),
        row<&Rejection::short_name>("short_name", about_short_name).null_if_empty(),
    };
    return {"Rejection", "A device that does not meet the requirement.", rows};
}

Table<Resolution> table_of(Tag<Resolution>) {
    static constexpr std::array rows{
        row<&Resolution::target>("target",
                                 "The first of `devices`. Null if nothing meets the requirement."),
        row<&Resolution::devices>("devices", "The chosen devices."),
        row<&Resolution::reason>("reason", "Why these devices were chosen, or why none was."),
        row<&Resolution::environment>(
            "environment",
            "The environment variables that restrict a process to the chosen devices."),
        row<&Resolution::model_bytes>(
            "model_bytes",
            "The memory that the requested model takes on each device, by id. Host memory is "
            "under the CPU's id."),
        row<&Resolution::argv>("argv", about_model_argv),
        row<&Resolution::alternatives>("alternatives", "The next best devices, at most 100."),
        row<&Resolution::alternative_count>(
            "alternative_count", "The number of alternatives, including any that are not listed."),
        row<&Resolution::rejected>("rejected", "The devices that do not meet the requirement."),
        row<&Resolution::hints>(
            "hints", "Changes that would make a near miss succeed, and cautions about the choice."),
        row<&Resolution::complete>(
            "complete",
            "False if a source timed out, crashed or was unreachable. A source of runtimes counts "
            "only if the requirement names a runtime or a capability."),
        row<&Resolution::diagnostics>("diagnostics", about_diagnostics),
    };
    return {"Resolution", "Where a job should run, and why the other devices were not chosen.",
            rows};
}

namespace {

struct ErrorDetails {
    ErrorCode code{};
    std::string message;
    std::string hint;
    std::optional<std::vector<Rejection>> rejected;
};

Table<ErrorDetails> table_of(Tag<ErrorDetails>) {
    static constexpr std::array rows{
        row<&ErrorDetails::code>(
            "code",
            "invalid_argument: a bad flag, size, name or requirement. invalid_input: a missing or "
            "malformed file. unsatisfied: nothing meets the requirement. system: the operating "
            "system refused. network: a server is unreachable or refused. timed_out, cancelled: a "
            "wait reached its limit or was stopped. unsupported, closed, out_of_range, "
            "out_of_memory, compile_failed, device_failed: an error from opening a device or "
            "running a kernel."),
        row<&ErrorDetails::message>("message", "What happened, for people to read."),
        row<&ErrorDetails::hint>("hint", "How to fix the problem.").null_if_empty(),
        row<&ErrorDetails::rejected>(
            "rejected",
            "The devices that do not meet the requirement. Only with the code `unsatisfied`.")
            .left_out_if_null(),
    };
    return {"ErrorDetails", "Why a command or a request failed.", rows};
}

struct ErrorAnswer {
    ErrorDetails error;
};

Table<ErrorAnswer> table_of(Tag<ErrorAnswer>) {
    static constexpr std::array rows{
        row<&ErrorAnswer::error>("error", "Why the command or the request failed."),
    };
    return {"ErrorAnswer", "A failure.", rows};
}

}  // namespace

const Type& error_answer_type() {
    return type_of<ErrorAnswer>;
}

}  // namespace berth::json

namespace berth {

std::string to_json(const Resolution& resolution) {
    return json::document_of(resolution);
}

std::string to_json(const Error& error) {
    json::ErrorAnswer answer{{error.code(), error.what(), error.hint(), std::nullopt}};
    if (const auto* refusal = dynamic_cast<const Unsatisfied*>(&error)) {
        answer.error.rejected = refusal->resolution().rejected;
    } else if (error.code() == ErrorCode::unsatisfied) {
        answer.error.rejected.emplace();
    }
    return json::document_of(answer);
}

}  // namespace berth
