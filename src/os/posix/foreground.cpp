#include "os/foreground.hpp"

#include "os/posix/arguments.hpp"
#include "os/posix/descriptor.hpp"
#include "os/process_tree.hpp"
#include "support/lists.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <set>
#include <system_error>
#include <thread>

namespace berth::os {
namespace {

constexpr std::array passed_on{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                               SIGALRM, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH};

/// How long what is left of a job has after SIGTERM, and after SIGKILL.
constexpr auto time_to_terminate = std::chrono::seconds(10);
constexpr auto time_to_die = std::chrono::seconds(20);

volatile std::sig_atomic_t child = 0;
/// A shell or a REPL takes Ctrl-C and goes on, so one that came earlier has not ended the command.
constexpr std::time_t seconds_to_heed_interrupt = 60;

volatile std::sig_atomic_t asked_to_end = 0;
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
    // The terminal signals the whole group, but tells only a session's leader that it is gone.
    const bool from_kernel = origin->si_pid == 0 && origin->si_code != SI_USER;
    const bool has_it_already = from_kernel ? signal != SIGALRM : origin->si_pid == child;
    const bool is_hangup = signal == SIGHUP && ::getsid(0) == ::getpid();
    if (child > 0 && (!has_it_already || is_hangup)) {
        ::kill(child, signal);
    }
    errno = error;
}

/// A signal that is ignored, as under nohup, stays so for the command.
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

/// Returns 0, or the number of the error.
int start(const ForegroundCommand& command) {
    // Held back until there is a child to pass them to.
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
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t started = 0;
    const int error =
        ::posix_spawnp(&started, arguments.front().c_str(), nullptr, &attributes,
                       null_terminated(arguments).data(), null_terminated(assignments).data());
    ::posix_spawnattr_destroy(&attributes);
    child = error == 0 ? started : 0;
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return error;
}

/// Collects the orphans that end meanwhile. Returns false where the command is not a child.
bool wait_for_command(bool has_orphans, int& status) {
    for (;;) {
        const pid_t changed =
            uninterrupted([&] { return ::waitpid(has_orphans ? -1 : child, &status, WUNTRACED); });
        if (changed == child || changed < 0) {
            return changed == child;
        }
    }
}

std::vector<int> descendants_but(const std::vector<int>& spared) {
    std::vector<int> found = children_of(::getpid());
    std::erase_if(found, [&](int pid) { return pid <= 0 || holds(spared, pid); });
    for (std::size_t next = 0; next < found.size(); ++next) {
        std::ranges::copy_if(children_of(found[next]), std::back_inserter(found),
                             [](int pid) { return pid > 0; });
    }
    return found;
}

void end_descendants(const std::vector<int>& spared) {
    const Deadline start = Clock::now();
    const int interrupts_before = interrupts_seen;
    std::set<int> warned;
    while (Clock::now() < start + time_to_terminate + time_to_die) {
        while (::waitpid(-1, nullptr, WNOHANG) > 0) {
        }
        const std::vector<int> left = descendants_but(spared);
        if (left.empty()) {
            return;
        }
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

}  // namespace

JobResult run_in_foreground(const ForegroundCommand& command) {
    const bool ends_tree = command.ends_tree && !own_pid_namespace().empty();
    // A shell may have started others before it became this program.
    const std::vector<int> earlier = ends_tree ? children_of(::getpid()) : std::vector<int>{};
    if (ends_tree) {
        adopt_orphans();
    }
    if (const int error = start(command); error != 0) {
        return {.status = error == ENOENT ? 127 : 126,
                .problem =
                    std::generic_category().message(error) +
                    (error == ENOEXEC ? "; a script must start with a line like #!/bin/sh" : "")};
    }
    if (command.on_start) {
        command.on_start(child);
    }
    int status = 0;
    while (wait_for_command(ends_tree, status) && WIFSTOPPED(status)) {
        // Whoever sends SIGSTOP to the command alone will continue it alone. Only a shell that
        // waits to get its terminal back must hear of it.
        if (WSTOPSIG(status) != SIGSTOP || asked_to_stop != 0 || has_the_terminal()) {
            const int signal = WSTOPSIG(status) == SIGSTOP ? SIGTSTP : WSTOPSIG(status);
            take_default_action(signal);
            catch_signal(signal);
        }
    }
    child = 0;
    if (ends_tree &&
        (asked_to_end != 0 || std::time(nullptr) < interrupted_at + seconds_to_heed_interrupt ||
         WIFSIGNALED(status))) {
        end_descendants(earlier);
    }
    if (WIFSIGNALED(status)) {
        return {.status = 128 + WTERMSIG(status), .signal = WTERMSIG(status)};
    }
    return {.status = WEXITSTATUS(status)};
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
