// Sends a batch to berth on an SSH node, by running `berth __jobs` there with the request on its
// standard input. The server is api/received_jobs.cpp.
#include "fleet/ssh.hpp"
#include "jobs/sent/message.hpp"
#include "jobs/submitted/settings.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace berth::jobs {
namespace {

/// The exit statuses of a berth that does not know the request, and of a shell that finds no berth.
constexpr int unknown_command = 2;
constexpr int not_found = 127;

/// A request is a verb, the intended host, and a body. An answer is either an error code, message
/// and hint, or an empty field and a body.
std::string ask_berth(const Batch& batch, std::string_view verb, const Message& body,
                      os::Deadline deadline) {
    os::Command command =
        ssh_tool(batch.address, text::format(R"(exec "$berth" {})", os::jobs_request));
    command.input = Message(verb, batch.scope, body).text();
    const os::ProcessResult outcome = run_ssh(batch.address, command, deadline);
    const auto output = after_mark(outcome.output, answer_mark);
    if (!output && outcome.status == unknown_command) {
        throw Refused(
            ErrorCode::unsupported,
            text::format("the berth at {} is too old to accept submitted jobs", batch.address.url),
            "update it, or use `berth run`");
    }
    if (!output) {
        throw Error(ErrorCode::system, outcome.status == not_found
                                           ? "berth is not installed there"
                                           : error_message_of(command, outcome));
    }
    MessageReader answer(*output);
    const std::string_view code = answer.field();
    std::string rest(answer.field());
    if (!code.empty()) {
        throw Error(parse<ErrorCode>(code), text::excerpt(rest, max_text_size),
                    text::excerpt(answer.field(), max_text_size));
    }
    return rest;
}

void take_id(Batch& batch, MessageReader& answer) {
    if (const auto id = answer.integer()) {
        batch.remote_id = std::to_string(*id);
    }
}

Message numbers_of(const Batch& batch) {
    Message numbers;
    for (const Task& task : batch.tasks) {
        numbers.add(task.number);
    }
    return numbers;
}

void send_over_ssh(Batch& batch, const Delivery& delivery, os::Deadline deadline) {
    const SharedSettings& shared = delivery.shared;
    const Requirement need = need_on_ssh_node(delivery.destination.choice);
    Message jobs;
    for (const Task& task : batch.tasks) {
        jobs.add(Message(task.number, task.values));
    }
    const Message body(batch.name, batch.submission, shared.folder,
                       settings_to_json(need, shared.job, {.timeout = shared.timeout}),
                       shared.job.reserve.label, shared.job.command, shared.parameter_names,
                       shared.after, delivery.at_once, shared.retries, jobs);
    const std::string text = ask_berth(batch, "submit", body, deadline);
    MessageReader answer(text);
    take_id(batch, answer);
    if (!batch.remote_id) {
        throw Refused(ErrorCode::system,
                      "the jobs were marked as lost before they reached the node");
    }
    for (const std::string& hint : answer.texts()) {
        delivery.hints.push_back(
            text::format("{}: {}", delivery.destination.node, text::excerpt(hint, max_text_size)));
    }
}

void settle_submission(Batch& batch, os::Deadline deadline) {
    const std::string text = ask_berth(batch, "settle", Message(batch.name), deadline);
    MessageReader answer(text);
    take_id(batch, answer);
}

void look_at_submissions(std::span<Batch* const> batches, os::Deadline deadline) {
    Message body;
    for (const Batch* batch : batches) {
        body.add(Message(batch->name, numbers_of(*batch)));
    }
    const std::string text = ask_berth(*batches.front(), "look", body, deadline);
    MessageReader answer(text);
    for (Batch* batch : batches) {
        for (Task& task : batch->tasks) {
            task.report = answer.report();
        }
    }
}

void cancel_numbers(const Batch& batch, bool /*is_all*/, os::Deadline deadline) {
    ask_berth(batch, "cancel", Message(batch.name, numbers_of(batch)), deadline);
}

/// The cursor is an offset.
void fetch_files(Batch& batch, os::Deadline deadline) {
    const auto offset_of = [](const Task& task) {
        return text::integer<std::int64_t>(task.log_cursor).value_or(0);
    };
    Message places;
    for (const Task& task : batch.tasks) {
        places.add(Message(task.number, offset_of(task)));
    }
    const std::string text = ask_berth(batch, "logs", Message(batch.name, places), deadline);
    MessageReader answer(text);
    std::optional<std::int64_t> missing;
    for (Task& task : batch.tasks) {
        MessageReader part = answer.message();
        LogPiece piece{.text = std::string(part.field()), .has_more = part.integer() == 1};
        piece.cursor = std::to_string(offset_of(task) + std::ssize(piece.text));
        if (const bool exists = part.integer() == 1; exists) {
            task.log = std::move(piece);
        } else {
            missing = task.number;
        }
    }
    if (missing) {
        throw Refused(ErrorCode::system, text::format("the log of {}.{} was removed on the node",
                                                      batch.submission, *missing));
    }
}

void remove_submission(const Batch& batch, os::Deadline deadline) {
    ask_berth(batch, "remove", Message(batch.name), deadline);
}

}  // namespace

const Backend ssh_backend{.send = send_over_ssh,
                          .settle = settle_submission,
                          .look = look_at_submissions,
                          .cancel = cancel_numbers,
                          .fetch_logs = fetch_files,
                          .remove = remove_submission};

}  // namespace berth::jobs
