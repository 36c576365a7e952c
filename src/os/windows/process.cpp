// The parent's side of os/process.hpp.
#include "os/process.hpp"

#include "os/child_output.hpp"
#include "os/windows/spawn.hpp"
#include "os/windows/unicode.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::os {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

/// How long a killed child may take to exit before it counts as stuck.
constexpr DWORD dying_time_ms = 50;

/// An anonymous pipe cannot be waited on, so the pipes are checked this often.
constexpr DWORD pipe_check_interval_ms = 2;

/// If an exception ends a process, its exit status is the exception's NTSTATUS error code.
constexpr DWORD first_exception_code = 0xC0000000;

/// A pipe from the child.
struct Stream {
    std::size_t limit;
    Handle reader{};
    Handle writer{};
    std::string received{};

    bool open() {
        HANDLE read_end = nullptr;
        HANDLE write_end = nullptr;
        if (::CreatePipe(&read_end, &write_end, nullptr, mebibyte) == 0) {
            return false;
        }
        reader = Handle(read_end);
        writer = Handle(write_end);
        return ::SetHandleInformation(write_end, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) != 0;
    }

    /// Reads what the pipe holds. Data past the limit is dropped, so the child never blocks.
    void drain() {
        DWORD waiting = 0;
        ::PeekNamedPipe(reader.get(), nullptr, 0, nullptr, &waiting, nullptr);
        std::string chunk(waiting, '\0');
        DWORD got = 0;
        if (waiting != 0 && ::ReadFile(reader.get(), chunk.data(), waiting, &got, nullptr) != 0) {
            received.append(chunk, 0, std::min<std::size_t>(got, limit - received.size()));
        }
    }
};

using Streams = std::array<Stream, 3>;

/// Returns 0, or the error number.
DWORD start(const Command& command, Streams& streams, Child& child) {
    if (!std::ranges::all_of(streams, &Stream::open)) {
        return ::GetLastError();
    }
    auto& [output, errors, reports] = streams;
    const DWORD error =
        spawn(command, {output.writer.get(), errors.writer.get(), reports.writer.get()}, child);
    for (Stream& stream : streams) {
        stream.writer = Handle();
    }
    return error;
}

bool ends_within(HANDLE process, DWORD milliseconds) {
    return ::WaitForSingleObject(process, milliseconds) == WAIT_OBJECT_0;
}

void note_end(HANDLE process, ProcessResult& outcome) {
    DWORD status = 0;
    ::GetExitCodeProcess(process, &status);
    if (status < first_exception_code) {
        outcome.end = ProcessResult::End::exited;
        outcome.status = static_cast<int>(status);
    } else {
        outcome.end = ProcessResult::End::crashed;
        outcome.cause = text::format("exception {:#010x}", status);
    }
}

bool reports_are_whole(const Streams& streams) {
    return streams.back().received.ends_with(end_of_reports);
}

void follow(HANDLE process, Streams& streams, Deadline deadline, const ReportHandler& on_report,
            ProcessResult& outcome) {
    ReportSplitter reports;
    outcome.end = ProcessResult::End::timed_out;
    while (Clock::now() < deadline && !reports_are_whole(streams)) {
        const bool ended = ends_within(process, pipe_check_interval_ms);
        std::ranges::for_each(streams, &Stream::drain);
        reports.pass_on(streams.back().received, on_report);
        if (ended) {
            note_end(process, outcome);
            return;
        }
    }
}

/// The pid and start time, which together are unique.
std::string identity_of(HANDLE process) {
    FILETIME started{};
    FILETIME unused{};
    ::GetProcessTimes(process, &started, &unused, &unused, &unused);
    return text::format("{} {}.{}", ::GetProcessId(process), started.dwHighDateTime,
                        started.dwLowDateTime);
}

}  // namespace

ProcessResult run(const Command& command, Deadline deadline, const ReportHandler& on_report) {
    Streams streams{Stream{command.max_output_bytes}, Stream{mebibyte}, Stream{64 * mebibyte}};
    ProcessResult outcome;
    Child child;
    if (const DWORD error = start(command, streams, child); error != 0) {
        outcome.cause = describe_error(error);
        return outcome;
    }

    follow(child.process.get(), streams, deadline, on_report, outcome);
    // Also kill the child directly, because a sandbox may have kept it out of the job object.
    ::TerminateJobObject(child.job.get(), ERROR_TIMEOUT);
    ::TerminateProcess(child.process.get(), ERROR_TIMEOUT);
    if (!ends_within(child.process.get(), dying_time_ms) && command.is_helper) {
        outcome.survivor = identity_of(child.process.get());
    }

    add_output(outcome, command,
               {.output = std::move(streams[0].received),
                .errors = std::move(streams[1].received),
                .reports = std::move(streams[2].received)});
    return outcome;
}

bool still_alive(std::string_view survivor) {
    const DWORD pid = text::integer<DWORD>(text::cut(survivor, ' ').first).value_or(0);
    const Handle process(
        ::OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid));
    return process && !ends_within(process.get(), 0) && identity_of(process.get()) == survivor;
}

}  // namespace berth::os
