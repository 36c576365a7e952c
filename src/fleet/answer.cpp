#include "fleet/answer.hpp"

#include "os/machine.hpp"
#include "support/format.hpp"

namespace berth::remote {

void check_length(std::string_view text) {
    if (text.size() > max_text_size) {
        throw Error(ErrorCode::invalid_input,
                    text::format("it contains a string of more than {} bytes", max_text_size));
    }
}

void check_lengths(std::string_view json) {
    // Each step jumps to the last quote within the limit, so a valid reply is checked in few reads.
    const auto is_quote = [&](std::size_t at) { return json[at] == '"' && json[at - 1] != '\\'; };
    for (std::size_t start = 0; start + max_text_size + 1 < json.size();) {
        std::size_t end = start + max_text_size + 1;
        while (end > start && !is_quote(end)) {
            --end;
        }
        if (end == start) {
            check_length(text::trim(json.substr(start + 1)));
            return;
        }
        start = end;
    }
}

os::Command tool(std::string_view program, std::vector<std::string> arguments) {
    const os::Machine machine = os::Machine::live();
    const auto path = machine.find_program(program);
    if (!path) {
        throw Error(ErrorCode::system, text::concat(program, " is not on the PATH"));
    }
    return {.program = *path,
            .arguments = std::move(arguments),
            .environment = machine.variables(),
            .max_output_bytes = max_reply_size.count() + 1};
}

os::ProcessResult run_tool(const os::Command& command, os::Deadline deadline) {
    os::ProcessResult outcome = os::run(command, deadline);
    if (outcome.output.size() > max_reply_size.count()) {
        throw Error(ErrorCode::invalid_input,
                    "the reply is larger than " + to_string(max_reply_size));
    }
    if (outcome.end == os::ProcessResult::End::timed_out) {
        throw Error(ErrorCode::timed_out, "no reply in time");
    }
    if (outcome.end != os::ProcessResult::End::exited) {
        throw Error(ErrorCode::system,
                    text::format("{} failed: {}", os::name_of(command.program), outcome.cause));
    }
    return outcome;
}

std::string error_message_of(const os::Command& command, const os::ProcessResult& outcome) {
    const auto said = text::lines(outcome.errors);
    return said.empty() ? text::format("{} exited with status {}", os::name_of(command.program),
                                       outcome.status)
                        : text::excerpt(said.back(), 300);
}

}  // namespace berth::remote
