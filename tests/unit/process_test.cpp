#include "os/process.hpp"

#include "os/child_output.hpp"
#include "os/kept_helper.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <csignal>

namespace berth::os {
namespace {

TEST(Process, AllThatAChildLeftInALargePipeIsRead) {
    // 1031 is F_SETPIPE_SZ. The grandchild stops the reader until the child has written and ended.
    const std::string script = R"(
import fcntl, os, signal, time
reader = os.getppid()
fcntl.fcntl(1, 1031, 1 << 20)
if os.fork() == 0:
    time.sleep(0.3)
    os.kill(reader, signal.SIGCONT)
    os._exit(0)
os.kill(reader, signal.SIGSTOP)
os.write(1, b"x" * 900000)
)";
    // In a child of its own, since a shell would notice the tests being stopped.
    EXPECT_EXIT(
        std::_Exit(run({"/usr/bin/python3", {"-c", script}}, Clock::now() + std::chrono::minutes(1))
                               .output.size() == 900'000
                       ? 0
                       : 1),
        testing::ExitedWithCode(0), "");
}

TEST(Process, AReportIsPassedOnWhileItsHelperStillRuns) {
    // The helper reports its own pid, and finishes only once it is signalled.
    const std::string script = R"(
trap 'printf "second\0\0" >&3' USR1
printf '%s\0' $$ >&3
while :; do /bin/sleep 0.02; done
)";
    std::vector<std::string> reports;
    const auto on_report = [&](std::string_view report) {
        reports.emplace_back(report);
        if (reports.size() == 1) {
            ::kill(std::stoi(reports.front()), SIGUSR1);
        }
    };
    const ProcessResult outcome =
        run({.program = "/bin/sh", .arguments = {"-c", script}, .is_helper = true},
            Clock::now() + std::chrono::minutes(1), on_report);
    EXPECT_EQ(outcome.end, ProcessResult::End::exited);
    ASSERT_EQ(reports.size(), 2U);
    EXPECT_EQ(reports.back(), "second");
}

TEST(Process, AKeptHelperPassesOnEachReportOnceAndWhileItWorks) {
    const std::string script = R"(
trap 'answered=1' USR1
while answered=; do
    printf '%s\0' $$ >&3
    until [ "$answered" ]; do /bin/sleep 0.02; done
    printf 'waiting\0\0' >&3
    until read -r request; do /bin/sleep 0.02; done  # the pipe does not block
done
)";
    KeptHelper helper;
    std::vector<std::string> reports;
    const auto ask = [&](std::vector<std::string> arguments) {
        const Command command{"/bin/sh", std::move(arguments), {}, true};
        const auto on_report = [&](std::string_view report) {
            ::kill(std::stoi(reports.emplace_back(report)), SIGUSR1);
        };
        return helper.ask(command, Clock::now() + std::chrono::minutes(1), on_report).end;
    };
    EXPECT_EQ(ask({"-c", script}), ProcessResult::End::exited);
    EXPECT_EQ(ask({"again"}), ProcessResult::End::exited);
    ASSERT_EQ(reports.size(), 2U);
    EXPECT_EQ(reports.front(), reports.back());
}

TEST(Process, ReportsAreTheSameHoweverTheStreamIsCut) {
    EXPECT_TRUE(rc::check([] {
        const auto sent = *rc::gen::container<std::vector<std::string>>(
            rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::inRange('a', 'z'))));
        std::string stream;
        for (const std::string& report : sent) {
            stream += report + '\0';
        }
        stream += *rc::gen::element(std::string(end_of_reports), std::string("unfinished"));

        ReportSplitter splitter;
        std::vector<std::string> received;
        for (std::size_t size = 0; size < stream.size();) {
            size += *rc::gen::inRange<std::size_t>(1, 200);
            splitter.pass_on(std::string_view(stream).substr(0, size),
                             [&](std::string_view report) { received.emplace_back(report); });
        }
        RC_ASSERT(received == sent);
    }));
}

}  // namespace
}  // namespace berth::os
