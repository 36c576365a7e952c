#include "os/process.hpp"

#include <gtest/gtest.h>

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

}  // namespace
}  // namespace berth::os
