#include "discovery/helper.hpp"

#include <berth/discover.hpp>

#include "core/json_input.hpp"
#include "core/json_output.hpp"
#include "discovery/visibility.hpp"
#include "os/process.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

#include <atomic>

namespace berth::discovery {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view probe_request = "__probe";

std::atomic<bool> this_program_hosts_probes = false;

os::Command command_for(const probes::Probe& probe, const std::string& program,
                        const probes::ProbeContext& context) {
    os::Command command{.program = program,
                        .arguments = {std::string(probe_request), std::string(probe.name),
                                      std::to_string(os::milliseconds_until(context.deadline)),
                                      context.may_wake ? "wake" : "let-sleep"},
                        .environment = context.machine.variables(),
                        .is_helper = true};
    // Drivers then show every device, and the masks are applied to the merged result.
    std::erase_if(command.environment,
                  [](const auto& variable) { return holds(visibility_variables, variable.first); });
    // Older Level Zero drivers give live facts only with this.
    command.environment.emplace("ZES_ENABLE_SYSMAN", "1");
    return command;
}

/// Returns whether the probe itself said that something timed out.
bool pass_on_reports(const os::ProcessResult& outcome, const probes::ProbeContext& context) {
    bool timed_out = false;
    for (const std::string& json : outcome.reports) {
        try {
            Inventory findings = report_from_json(json);
            timed_out = timed_out || std::ranges::count(findings.diagnostics, "timed_out",
                                                        &Diagnostic::code) != 0;
            context.pass_on(std::move(findings));
        } catch (const Error& error) {
            context.fail("crashed", text::format("its report is garbled: {}", error.what()),
                         "check that the berth program and library are of one version");
        }
    }
    return timed_out;
}

void explain_end(const probes::Probe& probe, const std::string& program,
                 const os::ProcessResult& outcome, const probes::ProbeContext& context) {
    const auto complaints = text::lines(outcome.errors);
    const std::string last_words =
        complaints.empty() ? "" : "; its last words: " + text::excerpt(complaints.back(), 200);
    if (outcome.end == os::ProcessResult::End::timed_out) {
        context.fail("timed_out", text::format("{} timed out and was stopped", probe.name),
                     std::string(probe.hint));
    } else if (outcome.end == os::ProcessResult::End::crashed) {
        context.fail("crashed",
                     text::format("{} crashed ({}){}", probe.name, outcome.cause, last_words),
                     std::string(probe.hint));
    } else if (outcome.end == os::ProcessResult::End::not_started) {
        context.fail("not_started", text::format("cannot start {}: {}", program, outcome.cause),
                     "check the program's path, and the limits on processes and open files");
    }
    if (const auto noise = text::lines(outcome.output); !noise.empty()) {
        context.diagnose(Level::warning, "driver_output",
                         text::format("{} printed on standard output: {}", probe.name,
                                      text::excerpt(noise.front(), 200)),
                         "berth set that text aside; if devices are missing, a stub or a wrapper "
                         "is being loaded in place of the driver, so check LD_LIBRARY_PATH");
    }
}

[[noreturn]] void serve(std::string_view name, std::chrono::milliseconds allowed, bool may_wake) {
    const os::Deadline now = os::Clock::now();
    os::become_helper(now + allowed + 1s);
    // A little early, so that the probe can say what was slow before it is killed.
    const os::Deadline deadline = now + allowed - std::min(allowed / 10, 100ms);
    const probes::ProbeContext context(
        name, os::Machine::live(), deadline, may_wake,
        [](const Inventory& found) { os::send_report(report_to_json(found)); });
    const auto known = probes::all();
    const auto probe = std::ranges::find(known, name, &probes::Probe::name);
    if (probe != known.end()) {
        probe->run(context);
    } else {
        context.fail("not_started", "the berth program is older than the library", "update it");
    }
    os::finish_helper();
}

}  // namespace

std::optional<std::string> find_helper(const std::optional<std::string>& given) {
    if (given || this_program_hosts_probes) {
        return given ? given : os::own_program();
    }
    const std::string name = "/" + os::program_file_name("berth");
    if (const auto module = os::own_module()) {
        const std::string beside = os::folder_of(*module);
        for (const std::string& path : {beside + name, text::concat(beside, "/../bin", name)}) {
            if (os::is_program(path)) {
                return path;
            }
        }
    }
    // These are paths of the machine on which the caller was built.
    for (const std::string& folder :
         {os::installed_program_folder(), std::string(BERTH_PROGRAM_FOLDER)}) {
        if (!folder.empty() && os::is_program(folder + name) &&
            !os::may_be_planted(folder + name)) {
            return folder + name;
        }
    }
    return std::nullopt;
}

void run_in_helper(const probes::Probe& probe, const std::string& program, const Cache& cache,
                   const probes::ProbeContext& context) {
    if (const auto pid = cache.stuck_process(probe.name)) {
        context.fail("timed_out",
                     text::format("{} was not asked, because process {} of an earlier call is "
                                  "still stuck in it",
                                  probe.name, *pid),
                     std::string(probe.hint));
        return;
    }
    const os::ProcessResult outcome =
        os::run(command_for(probe, program, context), context.deadline);
    const bool timed_out =
        pass_on_reports(outcome, context) || outcome.end == os::ProcessResult::End::timed_out;
    if (timed_out && outcome.survivor) {
        cache.note_stuck_process(probe.name, *outcome.survivor);
    }
    explain_end(probe, program, outcome, context);
}

void host_probes(std::span<const std::string_view> arguments) {
    if (arguments.size() >= 5 && arguments[1] == probe_request) {
        const std::chrono::milliseconds allowed{text::integer<int>(arguments[3]).value_or(0)};
        serve(arguments[2], allowed, arguments[4] == "wake");
    }
    this_program_hosts_probes = true;
}

}  // namespace berth::discovery
