// The parent's side of os/process.hpp and os/kept_helper.hpp.
#include "os/process.hpp"

#include "os/child_output.hpp"
#include "os/files.hpp"
#include "os/kept_helper.hpp"
#include "os/posix/arguments.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/report_channel.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <system_error>
#include <thread>
#include <utility>

namespace berth::os {
namespace {

using namespace std::chrono_literals;

/// How long to wait for a killed child to exit, before a background thread takes over the wait.
constexpr auto reaping_time = 50ms;

/// A grandchild can hold the pipes open, so the child itself is checked this often.
constexpr auto exit_check_interval = 20ms;

/// A pipe from the child.
struct Stream {
    int number_in_child;
    std::size_t limit;
    Descriptor reader{};
    Descriptor writer{};
    std::string received{};

    bool open() {
        std::array<int, 2> ends{};
#ifdef __APPLE__
        const int result = ::pipe(ends.data());
#else
        const int result = ::pipe2(ends.data(), O_CLOEXEC);
#endif
        if (result != 0) {
            return false;
        }
        // Move the pipe above the descriptor numbers that the child uses. Those numbers are free
        // here if the program has closed its standard streams.
        const Descriptor low_reader(ends[0]);
        const Descriptor low_writer(ends[1]);
        reader = Descriptor(::fcntl(ends[0], F_DUPFD_CLOEXEC, report_descriptor + 1));
        writer = Descriptor(::fcntl(ends[1], F_DUPFD_CLOEXEC, report_descriptor + 1));
        return reader && writer && ::fcntl(reader.number(), F_SETFL, O_NONBLOCK) == 0;
    }

    /// Returns whether the pipe had data. Data past the limit is read and dropped, so the child
    /// never blocks.
    bool read_chunk() {
        std::array<char, 65536> chunk;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        const auto got = ::read(reader.number(), chunk.data(), chunk.size());
        if (got > 0) {
            const std::size_t room = limit - received.size();
            received.append(chunk.data(), std::min(static_cast<std::size_t>(got), room));
        } else if (got == 0) {
            reader = Descriptor();
        }
        return got > 0;
    }

    /// A pipe may hold many chunks. A grandchild that goes on writing is only read up to the limit.
    void drain() {
        while (read_chunk() && received.size() < limit) {
        }
    }
};

using Streams = std::array<Stream, 3>;

/// An unnamed temporary file. Unlike a pipe, it gives the child all of its input even if this
/// process is killed.
Descriptor file_with(std::string_view content) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), &std::fclose);
    if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
        std::fflush(file.get()) != 0 || ::lseek(::fileno(file.get()), 0, SEEK_SET) != 0) {
        return {};
    }
    return Descriptor(::fcntl(::fileno(file.get()), F_DUPFD_CLOEXEC, report_descriptor + 1));
}

Streams streams_for(const Command& command) {
    constexpr std::size_t mebibyte = std::size_t{1} << 20U;
    return {Stream{STDOUT_FILENO, command.max_output_bytes}, Stream{STDERR_FILENO, mebibyte},
            Stream{report_descriptor, 64 * mebibyte}};
}

ChildOutput take_output(Streams& streams) {
    return {.output = std::exchange(streams[0].received, {}),
            .errors = std::exchange(streams[1].received, {}),
            .reports = std::exchange(streams[2].received, {})};
}

/// Returns 0, or the error number. A kept helper reads its requests from `requests`.
int spawn(const Command& command, Streams& streams, pid_t& child, int requests = -1) {
    const Descriptor input = command.input.empty() ? Descriptor() : file_with(command.input);
    if (!input && !command.input.empty()) {
        return errno;
    }
    for (Stream& stream : streams) {
        if (!stream.open()) {
            return errno;
        }
    }
    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    if (input) {
        ::posix_spawn_file_actions_adddup2(&actions, input.number(), STDIN_FILENO);
    } else {
        ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }
    for (const Stream& stream : streams) {
        if (command.is_helper || stream.number_in_child != report_descriptor) {
            ::posix_spawn_file_actions_adddup2(&actions, stream.writer.number(),
                                               stream.number_in_child);
        }
    }
    if (requests >= 0) {
        ::posix_spawn_file_actions_adddup2(&actions, requests, STDIN_FILENO);
    }

    posix_spawnattr_t attributes{};
    ::posix_spawnattr_init(&attributes);
    sigset_t signals{};
    sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    // A kept helper leads a session, which is how serves_jobs() distinguishes it from a job's
    // processes.
    const int helpers_group = requests >= 0 ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP;
    const int own_group = command.is_helper ? helpers_group : 0;
    ::posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK |
                                                               POSIX_SPAWN_SETSIGDEF | own_group));

    std::vector<std::string> arguments{command.is_helper ? "berth" : command.program};
    arguments.insert(arguments.end(), command.arguments.begin(), command.arguments.end());
    std::vector<std::string> variables = assignments_of(command.environment);
    const int error =
        ::posix_spawn(&child, command.program.c_str(), &actions, &attributes,
                      null_terminated(arguments).data(), null_terminated(variables).data());

    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    for (Stream& stream : streams) {
        stream.writer = Descriptor();
    }
    return error;
}

/// Leaves the child unreaped, so that its pid still identifies its process group.
bool has_ended(pid_t child, ProcessResult& outcome) {
    siginfo_t info{};
    if (::waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
        // The program ignores SIGCHLD or reaps every child itself, so the exit status is lost.
        outcome.end = ProcessResult::End::exited;
        return true;
    }
    if (info.si_pid != child) {
        return false;
    }
    if (info.si_code == CLD_EXITED) {
        outcome.end = ProcessResult::End::exited;
        outcome.status = info.si_status;
    } else {
        outcome.end = ProcessResult::End::crashed;
        outcome.cause = text::format("signal {}, {}", info.si_status, ::strsignal(info.si_status));
    }
    return true;
}

bool reports_are_whole(const Streams& streams) {
    return streams.back().received.ends_with(end_of_reports);
}

void follow(pid_t child, Streams& streams, Deadline deadline, const ReportHandler& on_report,
            ProcessResult& outcome) {
    ReportSplitter reports;
    outcome.end = ProcessResult::End::timed_out;
    while (Clock::now() < deadline && !reports_are_whole(streams) && !has_ended(child, outcome)) {
        std::vector<pollfd> open;
        for (const Stream& stream : streams) {
            if (stream.reader) {
                open.push_back({stream.reader.number(), POLLIN, 0});
            }
        }
        const Deadline next = Clock::now() + (open.empty() ? 1ms : exit_check_interval);
        ::poll(open.data(), static_cast<nfds_t>(open.size()),
               milliseconds_until(std::min(next, deadline)));
        std::ranges::for_each(streams, &Stream::read_chunk);
        reports.pass_on(streams.back().received, on_report);
    }
    std::ranges::for_each(streams, &Stream::drain);
    reports.pass_on(streams.back().received, on_report);
}

void reap(pid_t child) {
    const Deadline give_up = Clock::now() + reaping_time;
    for (auto pause = 50us; ::waitpid(child, nullptr, WNOHANG) == 0; pause += pause / 4) {
        if (Clock::now() >= give_up) {
            start_thread([child] { ::waitpid(child, nullptr, 0); });
            return;
        }
        std::this_thread::sleep_for(pause);
    }
}

struct LiveProcess {
    std::string group;
    std::string identity;  // the pid and start time, which together are unique
};

std::optional<LiveProcess> inspect(std::string_view pid) {
    const std::string status = read_file(text::format("/proc/{}/stat", pid), 4096).value_or("");
    const auto columns = text::words(std::string_view(status).substr(status.rfind(')') + 1));
    constexpr std::size_t state = 0;
    constexpr std::size_t group = 2;
    constexpr std::size_t threads = 17;
    constexpr std::size_t start_time = 19;
    if (columns.size() <= start_time || (columns[state] == "Z" && columns[threads] == "1")) {
        return std::nullopt;
    }
    return LiveProcess{std::string(columns[group]),
                       text::format("{} {}", pid, columns[start_time])};
}

std::optional<std::string> survivor_of(pid_t group) {
    if (::kill(-group, 0) != 0) {
        return std::nullopt;
    }
    for (const std::string& entry : list_folder("/proc")) {
        const auto process = text::integer<int>(entry) ? inspect(entry) : std::nullopt;
        if (process && process->group == std::to_string(group)) {
            return process->identity;
        }
    }
    return std::nullopt;
}

}  // namespace

ProcessResult run(const Command& command, Deadline deadline, const ReportHandler& on_report) {
    Streams streams = streams_for(command);
    ProcessResult outcome;
    pid_t child = 0;
    if (const int error = spawn(command, streams, child); error != 0) {
        outcome.cause = std::generic_category().message(error);
        return outcome;
    }

    follow(child, streams, deadline, on_report, outcome);
    if (command.is_helper || outcome.end == ProcessResult::End::timed_out) {
        ::kill(command.is_helper ? -child : child, SIGKILL);
    }
    reap(child);
    if (command.is_helper) {
        outcome.survivor = survivor_of(child);
    }

    add_output(outcome, command, take_output(streams));
    return outcome;
}

bool still_alive(std::string_view survivor) {
    const auto process = inspect(text::cut(survivor, ' ').first);
    return process && process->identity == survivor;
}

struct KeptHelper::Child {
    Streams streams;
    Stream requests{STDIN_FILENO, 0};  ///< With its reader open here, no write raises SIGPIPE.
    pid_t pid = 0;
};

bool helpers_can_stay() {
    return true;
}

KeptHelper::KeptHelper() = default;

KeptHelper::~KeptHelper() {
    stop();
}

ProcessResult KeptHelper::ask(const Command& command, Deadline deadline,
                              const ReportHandler& on_report) {
    ProcessResult outcome;
    if (is_waiting()) {
        write_all(child_->requests.writer.number(), text::join(command.arguments, " ") + "\n");
    } else {
        auto child = std::make_unique<Child>(Child{streams_for(command)});
        const int error = child->requests.open() ? spawn(command, child->streams, child->pid,
                                                         child->requests.reader.number())
                                                 : errno;
        if (error != 0) {
            outcome.cause = std::generic_category().message(error);
            return outcome;
        }
        child_ = std::move(child);
    }

    const pid_t pid = child_->pid;
    bool asks_to_stay = false;
    const auto take_report = [&](std::string_view report) {
        asks_to_stay = report == waiting_report;
        if (!asks_to_stay && on_report) {
            on_report(report);
        }
    };
    follow(pid, child_->streams, deadline, take_report, outcome);
    add_output(outcome, command, take_output(child_->streams));
    if (!asks_to_stay || outcome.end != ProcessResult::End::exited) {
        stop();
        outcome.survivor = survivor_of(pid);
    }
    return outcome;
}

bool KeptHelper::is_waiting() {
    if (ProcessResult ending; child_ && has_ended(child_->pid, ending)) {
        stop();
    }
    return child_ != nullptr;
}

void KeptHelper::stop() {
    // If the program has already reaped the helper, its pid may now belong to another process.
    siginfo_t info{};
    if (child_ &&
        ::waitid(P_PID, static_cast<id_t>(child_->pid), &info, WEXITED | WNOHANG | WNOWAIT) == 0) {
        ::kill(-child_->pid, SIGKILL);
        reap(child_->pid);
    }
    child_.reset();
}

std::chrono::microseconds KeptHelper::processor_time() const {
    timespec used{};
#ifndef __APPLE__
    if (clockid_t clock{}; child_ && ::clock_getcpuclockid(child_->pid, &clock) == 0) {
        ::clock_gettime(clock, &used);
    }
#endif
    return std::chrono::seconds(used.tv_sec) + std::chrono::microseconds(used.tv_nsec / 1000);
}

}  // namespace berth::os
