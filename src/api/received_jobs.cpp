// Handles the jobs that berth on another machine sends here over SSH. The client is
// jobs/sent/ssh_submission.cpp. They become ordinary submitted jobs, and the sender refers to them
// by their batch name.
#include "api/submit.hpp"
#include "jobs/sent/message.hpp"
#include "jobs/submitted/changes.hpp"
#include "jobs/submitted/settings.hpp"
#include "os/files.hpp"
#include "support/format.hpp"
#include "support/text.hpp"
#include "support/times.hpp"

#include <cstdio>

namespace berth {
namespace {

using jobs::Message;
using jobs::MessageReader;

/// The limit for all logs in one answer. It is well below the size limit of a reply.
constexpr std::size_t most_log_bytes = std::size_t{16} << 20U;

std::optional<std::int64_t> received_as(OpenStore& store, std::string_view name) {
    return store.database.integer("SELECT submission FROM received WHERE name = ?", name);
}

/// Returns hints for the user.
std::vector<std::string> enter_senders_folder(const std::string& folder) {
    if (os::kind_of(folder) == os::FileKind::folder) {
        os::enter_folder(folder, os::current_umask());
        return {};
    }
    return {text::format("there is no folder {}, so the jobs run in {}", folder,
                         os::working_folder().value_or("the login's"))};
}

Message take_jobs(OpenStore& store, MessageReader body) {
    const std::string_view name = body.field();
    const auto id_at_sender = body.integer();
    std::vector<std::string> hints = enter_senders_folder(std::string(body.field()));
    auto [need, job, options] = jobs::settings_from_json(body.field());
    job.reserve.label = body.field();
    job.command = body.texts();
    Sweep sweep;
    for (std::string& parameter : body.texts()) {
        sweep.each.push_back({.name = std::move(parameter), .values = {""}});
    }
    sweep.after = body.texts();
    if (const auto limit = body.integer()) {
        sweep.at_once = static_cast<int>(*limit);
    }
    sweep.retries = static_cast<int>(body.integer().value_or(0));
    std::vector<jobs::NumberedValues> numbered;
    for (MessageReader all = body.message(); !all.at_end();) {
        MessageReader each = all.message();
        const std::int64_t number = each.integer().value_or(0);
        numbered.emplace_back(number, each.field());
    }
    validate_submission(need, job, sweep, options);
    MachineCheck machine = check_machine(need, job, options);
    std::ranges::move(machine.hints, std::back_inserter(hints));

    os::Transaction transaction(store.database, os::Transaction::Kind::durable);
    if (!store.database.integer("SELECT 1 FROM received WHERE name = ?", name)) {
        const std::int64_t id = jobs::add_submission(
            store, {need, job, sweep, machine.options, numbered, machine.largest_gpu});
        store.database.change("UPDATE submissions SET id_at_sender = ? WHERE id = ?", id_at_sender,
                              id);
        store.database.change("INSERT INTO received VALUES (?, ?)", name, id);
    }
    transaction.commit();
    store.resume();
    store.wake_runner();
    return Message(received_as(store, name), hints);
}

/// If the batch has not arrived, a row with no submission blocks it from running later.
Message settle_batch(OpenStore& store, MessageReader body) {
    const std::string_view name = body.field();
    os::Transaction transaction(store.database, os::Transaction::Kind::durable);
    store.database.change("INSERT OR IGNORE INTO received VALUES (?, NULL)", name);
    transaction.commit();
    return Message(received_as(store, name));
}

jobs::Report report_of(JobRecord job) {
    jobs::Report report{.state = job.state,
                        .reason = std::move(job.reason),
                        .exit_status = job.exit_status,
                        .attempts = job.attempts,
                        .devices = std::move(job.devices),
                        .device_names = std::move(job.device_names),
                        .reserved_vram = job.reserved_vram_bytes,
                        .peak_vram = job.peak_vram_bytes,
                        .peak_ram = job.peak_ram_bytes,
                        .started_at = text::parse_utc(job.started_at.value_or("")),
                        .ended_at = text::parse_utc(job.ended_at.value_or("")),
                        .last_line = std::move(job.last_line)};
    // The timestamps are in whole seconds, but the run time is more precise.
    if (report.started_at && report.ended_at && job.run_seconds) {
        report.ended_at = *report.started_at + static_cast<std::int64_t>(*job.run_seconds * 1000);
    }
    return report;
}

Message report_on_batches(OpenStore& store, MessageReader body) {
    Message answer;
    while (!body.at_end()) {
        MessageReader batch = body.message();
        const std::int64_t submission = received_as(store, batch.field()).value_or(0);
        std::map<std::string, JobRecord> by_id;
        for (JobRecord& job : store.list({{submission}}).jobs) {
            const std::string id = job.id;
            by_id.emplace(id, std::move(job));
        }
        for (MessageReader numbers = batch.message(); !numbers.at_end();) {
            const auto job = by_id.find(jobs::to_string({submission, numbers.integer()}));
            if (job != by_id.end()) {
                answer.add(report_of(std::move(job->second)));
            } else {
                answer.add(jobs::Report{.state = JobState::lost,
                                        .reason = "it was removed by `berth clean` on its node "
                                                  "before its result was fetched"});
            }
        }
    }
    return answer;
}

Message cancel_batch(OpenStore& store, MessageReader body) {
    const std::int64_t submission = received_as(store, body.field()).value_or(0);
    std::vector<std::string> names;
    for (MessageReader numbers = body.message(); !numbers.at_end();) {
        names.push_back(jobs::to_string({submission, numbers.integer()}));
    }
    cancel_jobs(names);
    return Message();
}

Message give_logs(OpenStore& store, MessageReader body) {
    const std::int64_t submission = received_as(store, body.field()).value_or(0);
    Message answer;
    std::size_t room = most_log_bytes;
    for (MessageReader places = body.message(); !places.at_end();) {
        MessageReader place = places.message();
        const std::string path = store.log_of(submission, place.integer().value_or(0));
        const auto offset = static_cast<std::uint64_t>(place.integer().value_or(0));
        const std::string piece = os::read_part(path, offset, room);
        room -= piece.size();
        answer.add(
            Message(piece, room == 0 ? 1 : 0, os::kind_of(path) == os::FileKind::file ? 1 : 0));
    }
    return answer;
}

Message remove_batch(OpenStore& store, MessageReader body) {
    const jobs::JobId id{received_as(store, body.field()).value_or(0)};
    if (std::ranges::count(jobs::select_old(store, {}), id) != 0) {
        jobs::clean(store, {id});
    }
    return Message();
}

Message answer_to(MessageReader request) {
    const std::map<std::string_view, Message (*)(OpenStore&, MessageReader)> verbs{
        {"submit", take_jobs},    {"settle", settle_batch}, {"look", report_on_batches},
        {"cancel", cancel_batch}, {"logs", give_logs},      {"remove", remove_batch}};
    const auto verb = verbs.find(request.field());
    if (verb == verbs.end()) {
        throw Error(ErrorCode::unsupported, "the berth on that node is too old for this request",
                    "update it");
    }
    // One host name can resolve to several login nodes, each with its own job store.
    if (const std::string_view host = request.field(); host != os::host_name()) {
        throw Error(ErrorCode::network,
                    text::format("this address now connects to {}, but the jobs are on {}",
                                 os::host_name(), text::excerpt(host)));
    }
    OpenStore store({});
    return verb->second(store, request.message());
}

}  // namespace

void answer_jobs_request() {
    Message answer;
    try {
        const std::string request = os::read_input("-", jobs::max_request_size);
        answer = Message("", answer_to(MessageReader(request)));
    } catch (const Error& error) {
        answer = Message(to_string(error.code()), error.what(), error.hint());
    }
    const std::string output = text::concat(jobs::answer_mark, "\n", answer.text());
    static_cast<void>(std::fwrite(output.data(), 1, output.size(), stdout));
    static_cast<void>(std::fflush(stdout));
}

}  // namespace berth
