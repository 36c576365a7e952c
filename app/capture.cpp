#include "flags.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace berth::app {
namespace {

Exit run_capture(const Invocation& invocation) {
    if (invocation.folder.empty()) {
        throw Error(ErrorCode::invalid_argument, "DIR is missing", "give a new or empty folder");
    }
    const Inventory replayed = capture(invocation.folder, invocation.options);
    if (invocation.json) {
        print_json(invocation, to_json(replayed));
        return Exit::yes;
    }
    const std::string devices = text::counted(replayed.devices.size(), "device");
    invocation.out.paragraph(
        "", text::format(
                "Captured {}. You can inspect the files before you share them. To replay them:",
                devices));
    invocation.out.paragraph("  ", "berth list --root " + invocation.folder);
    if (!replayed.complete) {
        print_problem(
            invocation.err, Level::warning,
            "a source timed out or crashed, and the capture records that failure",
            "if that is not the fault that you want to report, capture again with a longer "
            "--timeout");
    }
    return Exit::yes;
}

}  // namespace

Command capture_command() {
    Flag folder{"DIR", "DIR", "The folder to write to. It must be new or empty.",
                [](Invocation& call, const std::string& value) { call.folder = value; }};
    folder.required = true;
    return {.name = "capture",
            .summary = "Record this machine's devices, for a bug report or a test",
            .details = "Other commands read the recording with --root DIR.",
            .examples =
                "berth capture my-machine && tar czf my-machine.tar.gz my-machine\n"
                "berth list --root my-machine",
            .flags = {folder, timeout_flag(), json_flag()},
            .run = run_capture};
}

}  // namespace berth::app
