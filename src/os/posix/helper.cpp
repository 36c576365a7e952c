// The child's side of os/process.hpp and os/kept_helper.hpp.
#include "os/child_output.hpp"
#include "os/files.hpp"
#include "os/kept_helper.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/report_channel.hpp"
#include "os/process.hpp"
#include "support/text.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <mutex>

namespace berth::os {
namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it is initialised at compile time
constinit std::atomic<Deadline> helpers_deadline{Deadline{}};

/// A helper that is stuck in a driver must not keep its caller's files, locks and pipes open.
void close_inherited_descriptors() {
    for (const std::string& entry : list_folder("/dev/fd")) {
        if (const int number = text::integer<int>(entry).value_or(0); number > report_descriptor) {
            ::close(number);
        }
    }
}

[[noreturn]] void die_with_children() {
    const bool leads_group = ::getpgrp() == ::getpid();
    ::kill(leads_group ? 0 : ::getpid(), SIGKILL);
    ::_exit(1);
}

[[noreturn]] void watch_parent(pid_t parent) {
    // poll() always reports an error on a pipe with no reader. A fork of the parent would keep the
    // pipe open, so also check the parent's pid.
    pollfd channel{report_descriptor, 0, 0};
    while (channel.revents == 0 && ::getppid() == parent &&
           Clock::now() < helpers_deadline.load()) {
        const Deadline next_check = Clock::now() + std::chrono::seconds(1);
        ::poll(&channel, 1, milliseconds_until(std::min(helpers_deadline.load(), next_check)));
    }
    die_with_children();
}

}  // namespace

void become_helper(Deadline deadline) {
    close_inherited_descriptors();
    ::fcntl(report_descriptor, F_SETFD, FD_CLOEXEC);
    // A crashing driver would otherwise leave a core file in the user's folder at each call.
    const rlimit no_core{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core);
    helpers_deadline = deadline;
    start_thread([parent = ::getppid()] { watch_parent(parent); });
}

void move_helpers_deadline(Deadline deadline) {
    helpers_deadline = deadline;
}

void send_report(std::string_view report) {
    static std::mutex channel;
    const std::scoped_lock lock(channel);
    write_all(report_descriptor, std::string(report) + '\0');
}

std::string await_request(Deadline deadline) {
    helpers_deadline = deadline;
    static_cast<void>(std::fflush(stdout));
    write_all(report_descriptor, text::concat(waiting_report, end_of_reports));
    pollfd requests{STDIN_FILENO, POLLIN, 0};
    uninterrupted([&] { return ::poll(&requests, 1, -1); });
    // A request is short enough for a pipe to deliver it whole.
    std::array<char, 512> line{};
    const auto size = ::read(STDIN_FILENO, line.data(), line.size());
    if (size <= 0) {
        die_with_children();
    }
    return {line.data(), static_cast<std::size_t>(size - 1)};
}

void finish_helper() {
    static_cast<void>(std::fflush(stdout));
    write_all(report_descriptor, end_of_reports);
    ::_exit(0);
}

}  // namespace berth::os
