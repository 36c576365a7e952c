#include "os/foreground.hpp"

#include "os/posix/arguments.hpp"
#include "os/posix/descriptor.hpp"
#include "os/process_tree.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <future>
#include <set>
#include <system_error>
#include <thread>

namespace berth::os {
namespace {

constexpr std::array passed_on{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                               SIGALRM, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH};

/// How long a job's remaining processes get to exit after SIGTERM, and after SIGKILL.
constexpr auto time_to_terminate = std::chrono::seconds(10);
constexpr auto time_to_die = std::chrono::seconds(20);

constexpr std::size_t max_last_errors = 16384;

/// A shell or a REPL survives Ctrl-C, so an interrupt older than this did not cause the command's
/// exit.
constexpr std::time_t seconds_to_heed_interrupt = 60;

std::atomic<pid_t> child = 0;
std::atomic<pid_t> childs_group = 0;
std::atomic<int> asked_to_end = 0;
std::atomic<std::time_t> interrupted_at = 0;
std::atomic<int> interrupts_seen = 0;
volatile std::sig_atomic_t asked_to_stop = 0;

void pass_on(int signal, siginfo_t* origin, void* /*context*/) {
    const int error = errno;
    if (signal == SIGTSTP || signal == SIGCONT) {
        asked_to_stop = signal == SIGTSTP ? 1 : 0;
    }
    if (signal == SIGINT) {
        interrupted_at = std::time(nullptr);
        ++interrupts_seen;
    } else if (signal == SIGHUP || signal == SIGQUIT || signal == SIGTERM) {
        asked_to_end = 1;
    }
    // The terminal signals the whole process group, but sends a hang-up only to the session leader.
    const bool from_kernel = origin->si_pid == 0 && origin->si_code != SI_USER;
    const bool has_it_already = from_kernel ? signal != SIGALRM : origin->si_pid == child;
    const bool is_hangup = signal == SIGHUP && ::getsid(0) == ::getpid();
    if (child > 0 && (!has_it_already || is_hangup)) {
        ::kill(child, signal);
    }
    errno = error;
}

/// An ignored signal, as under nohup, stays ignored for the command.
void catch_signal(int signal) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) {
        action.sa_sigaction = pass_on;
        action.sa_flags = SA_SIGINFO;
        ::sigaction(signal, &action, nullptr);
    }
}

void take_default_action(int signal) {
    std::signal(signal, SIG_DFL);
    sigset_t just_it{};
    sigemptyset(&just_it);
    sigaddset(&just_it, signal);
    ::pthread_sigmask(SIG_UNBLOCK, &just_it, nullptr);
    std::raise(signal);
}

bool has_the_terminal() {
    const Descriptor terminal(::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    return terminal && ::tcgetpgrp(terminal.number()) == ::getpgrp();
}

/// Returns 0, or the error number.
int start(const ForegroundCommand& command, const Descriptor& errors) {
    // Block the signals until there is a child to forward them to.
    sigset_t held{};
    sigset_t before{};
    sigemptyset(&held);
    for (const int signal : passed_on) {
        sigaddset(&held, signal);
    }
    ::pthread_sigmask(SIG_BLOCK, &held, &before);
    for (const int signal : passed_on) {
        catch_signal(signal);
    }
    std::signal(SIGCHLD, SIG_DFL);
    if (command.inherited) {
        ::fcntl(static_cast<int>(*command.inherited), F_SETFD, 0);
    }

    Environment variables = environment();
    for (const auto& [name, value] : command.variables) {
        variables[name] = value;
    }
    std::vector<std::string> arguments = command.arguments;
    std::vector<std::string> assignments = assignments_of(variables);
    posix_spawnattr_t attributes{};
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setsigmask(&attributes, &before);
    const int own_group = command.is_submitted ? POSIX_SPAWN_SETPGROUP : 0;
    ::posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | own_group));
    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    if (errors) {
        ::posix_spawn_file_actions_adddup2(&actions, errors.number(), STDERR_FILENO);
    }
    pid_t started = 0;
    const int error =
        ::posix_spawnp(&started, arguments.front().c_str(), &actions, &attributes,
                       null_terminated(arguments).data(), null_terminated(assignments).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    child = error == 0 ? started : 0;
    childs_group = command.is_submitted ? child.load() : 0;
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return error;
}

std::string why_not_started(const std::string& program, int error) {
    const bool is_path = program.find('/') != std::string::npos;
    if (error == ENOENT && is_path && ::access(program.c_str(), F_OK) == 0) {
        return "the program in its #! line is missing, or that line ends in CRLF";
    }
    return std::generic_category().message(error) +
           (error == ENOEXEC ? "; a script must start with a line like #!/bin/sh" : "");
}

/// Also reaps orphans that exit meanwhile. Returns false if the command is not a child.
bool wait_for_command(bool has_orphans, int& status, rusage& usage) {
    for (;;) {
        const pid_t changed = uninterrupted(
            [&] { return ::wait4(has_orphans ? -1 : child.load(), &status, WUNTRACED, &usage); });
        if (changed == child || changed < 0) {
            return changed == child;
        }
    }
}

/// The children that a shell started before it called exec() on this program.
const std::vector<int>& earlier_children() {
    static const auto& children = *new std::vector<int>(children_of(::getpid()));
    return children;
}

/// The processes to signal. Without /proc, this is the command's process group, or just the
/// command.
std::vector<int> processes_of_command() {
    if (!own_pid_namespace().empty()) {
        return descendants_of(::getpid(), earlier_children());
    }
    const int target = childs_group != 0 ? -childs_group : child.load();
    return target != 0 && ::kill(target, 0) == 0 ? std::vector{target} : std::vector<int>{};
}

/// Copies a pipe to standard error on a thread, and keeps the end of it.
class ErrorCopy {
public:
    ErrorCopy() {
        std::array ends{-1, -1};
        if (::pipe(ends.data()) != 0) {
            return;
        }
        ::fcntl(ends[0], F_SETFD, FD_CLOEXEC);
        ::fcntl(ends[1], F_SETFD, FD_CLOEXEC);
        Descriptor writer(ends[1]);
        auto task = std::make_shared<std::packaged_task<std::string()>>(
            [reader = Descriptor(ends[0])] { return copy(reader); });
        last_ = task->get_future();
        if (start_thread([task] { (*task)(); })) {
            writer_ = std::move(writer);
        }
    }

    [[nodiscard]] Descriptor take_writer() { return std::move(writer_); }

    /// Empty if a leftover process of the command keeps the pipe open.
    std::string last() {
        using namespace std::chrono_literals;
        try {
            return last_.wait_for(1s) == std::future_status::ready ? last_.get() : "";
        } catch (const std::future_error&) {
            return {};
        }
    }

private:
    static std::string copy(const Descriptor& reader) {
        std::string last;
        std::array<char, max_last_errors> chunk{};
        for (ssize_t size = 0; (size = ::read(reader.number(), chunk.data(), chunk.size())) > 0;) {
            const std::string_view piece(chunk.data(), static_cast<std::size_t>(size));
            write_all(STDERR_FILENO, piece);
            last.append(piece).erase(0, last.size() - std::min(last.size(), max_last_errors));
        }
        return last;
    }

    Descriptor writer_;
    std::future<std::string> last_;
};

Bytes peak_memory_in(const rusage& usage) {
#ifdef __APPLE__
    return Bytes{static_cast<std::uint64_t>(usage.ru_maxrss)};
#else
    return 1_KiB * static_cast<std::uint64_t>(usage.ru_maxrss);
#endif
}

}  // namespace

void end_foreground_command() {
    const Deadline start = Clock::now();
    const int interrupts_before = interrupts_seen;
    std::set<int> warned;
    for (std::vector<int> left = processes_of_command();
         !left.empty() && Clock::now() < start + time_to_terminate + time_to_die;
         left = processes_of_command()) {
        for (const int pid : left) {
            if (Clock::now() >= start + time_to_terminate || interrupts_seen != interrupts_before) {
                ::kill(pid, SIGKILL);
            } else if (warned.insert(pid).second) {
                ::kill(pid, SIGTERM);
                ::kill(pid, SIGCONT);
            }
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}

bool was_asked_to_end() {
    return asked_to_end != 0 || std::time(nullptr) < interrupted_at + seconds_to_heed_interrupt;
}

JobResult run_in_foreground(const ForegroundCommand& command) {
    if (command.ends_tree) {
        earlier_children();
        adopt_orphans();
    }
    std::optional<ErrorCopy> errors;
    if (command.last_errors != nullptr) {
        errors.emplace();
    }
    if (const int error = start(command, errors ? errors->take_writer() : Descriptor());
        error != 0) {
        return {.status = error == ENOENT ? 127 : 126,
                .problem = why_not_started(command.arguments.front(), error)};
    }
    if (command.on_start) {
        command.on_start(child);
    }
    int status = 0;
    rusage usage{};
    while (wait_for_command(command.ends_tree, status, usage) && WIFSTOPPED(status)) {
        // If SIGSTOP went to the command alone, its sender will also continue it. This process
        // stops too only if a shell is waiting to get its terminal back.
        if (!command.is_submitted &&
            (WSTOPSIG(status) != SIGSTOP || asked_to_stop != 0 || has_the_terminal())) {
            const int signal = WSTOPSIG(status) == SIGSTOP ? SIGTSTP : WSTOPSIG(status);
            take_default_action(signal);
            catch_signal(signal);
        }
    }
    child = 0;
    if (command.on_exit) {
        command.on_exit();
    }
    if (command.ends_tree && (command.is_submitted || was_asked_to_end() || WIFSIGNALED(status))) {
        end_foreground_command();
        while (::waitpid(-1, nullptr, WNOHANG) > 0) {
        }
    }
    if (errors) {
        *command.last_errors = errors->last();
    }
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return {.status = signal != 0 ? 128 + signal : WEXITSTATUS(status),
            .signal = signal,
            .peak_ram_bytes = peak_memory_in(usage)};
}

void end_like(const JobResult& ending) {
    if (ending.signal != 0) {
        const rlimit no_core{};
        ::setrlimit(RLIMIT_CORE, &no_core);
        take_default_action(ending.signal);
    }
    std::_Exit(ending.status);
}

}  // namespace berth::os
