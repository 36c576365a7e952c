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

std::atomic<bool> this_program_hosts_probes = false;

os::Command command_for(const probes::Probe& probe, const std::string& program,
                        const probes::ProbeContext& context) {
    os::Command command{.program = program,
                        .arguments = {std::string(os::probe_request), std::string(probe.name),
                                      std::to_string(os::milliseconds_until(context.deadline)),
                                      context.may_wake ? "wake" : "let-sleep"},
                        .environment = context.machine.variables(),
                        .is_helper = true};
    // Without the masks, drivers show every device. berth applies the masks to the merged result.
    std::erase_if(command.environment,
                  [](const auto& variable) { return holds(visibility_variables, variable.first); });
    // Older Level Zero drivers give live facts only with this.
    command.environment.emplace("ZES_ENABLE_SYSMAN", "1");
    return command;
}

/// Returns whether the probe itself reported a timeout.
bool pass_on_report(std::string_view json, const probes::ProbeContext& context) {
    try {
        Inventory findings = report_from_json(json);
        const bool timed_out =
            std::ranges::count(findings.diagnostics, "timed_out", &Diagnostic::code) != 0;
        context.pass_on(std::move(findings));
        return timed_out;
    } catch (const Error& error) {
        context.fail("crashed", text::format("its report is garbled: {}", error.what()),
                     "check that the berth program and library have the same version");
        return false;
    }
}

void explain_end(const probes::Probe& probe, const std::string& program,
                 const os::ProcessResult& outcome, const probes::ProbeContext& context) {
    const auto complaints = text::lines(outcome.errors);
    const std::string last_error =
        complaints.empty() ? ""
                           : "; its last error output: " + text::excerpt(complaints.back(), 200);
    if (outcome.end == os::ProcessResult::End::timed_out) {
        context.fail("timed_out", text::format("{} timed out and was stopped", probe.name),
                     std::string(probe.hint));
    } else if (outcome.end == os::ProcessResult::End::crashed) {
        context.fail("crashed",
                     text::format("{} crashed ({}){}", probe.name, outcome.cause, last_error),
                     std::string(probe.hint));
    } else if (outcome.end == os::ProcessResult::End::not_started) {
        context.fail("not_started", text::format("cannot start {}: {}", program, outcome.cause),
                     "check the program's path, and the limits on processes and open files");
    }
    if (const auto noise = text::lines(outcome.output); !noise.empty()) {
        context.diagnose(Level::warning, "driver_output",
                         text::format("{} printed on standard output: {}", probe.name,
                                      text::excerpt(noise.front(), 200)),
                         "berth ignored that text; if devices are missing, a stub or a wrapper is "
                         "being loaded instead of the driver, so check LD_LIBRARY_PATH");
    }
}

/// The request that command_for() sends to a helper process.
struct ProbeRequest {
    std::string name;
    std::chrono::milliseconds allowed;
    bool may_wake;
    /// How long to wait for the next request. With 0 the helper exits.
    std::chrono::milliseconds longest_wait;
};

/// There must be at least four arguments, starting with os::probe_request.
ProbeRequest parse_probe_request(std::span<const std::string_view> arguments) {
    const auto time_at = [&](std::size_t place) {
        return std::chrono::milliseconds{
            place < arguments.size() ? text::integer<std::int64_t>(arguments[place]).value_or(0)
                                     : 0};
    };
    return {std::string(arguments[1]), time_at(2), arguments[3] == "wake", time_at(4)};
}

/// Returns whether the helper keeps running.
bool answer_request(const ProbeRequest& request) {
    // Stop a little early, so that the probe can report what was slow before it is killed.
    const os::Deadline deadline =
        os::Clock::now() + request.allowed - std::min(request.allowed / 10, 100ms);
    const probes::ProbeContext context(
        request.name, os::Machine::live(), deadline, request.may_wake,
        [](const Inventory& found) { os::send_report(report_to_json(found)); });
    const auto known = probes::all();
    const auto probe = std::ranges::find(known, request.name, &probes::Probe::name);
    if (probe == known.end()) {
        context.fail("not_started", "the berth program is older than the library", "update it");
        return false;
    }
    const bool may_stay = request.longest_wait > 0ms;
    if (may_stay && probe->run_in_session != nullptr) {
        return probe->run_in_session(context);
    }
    probe->run(context);
    return may_stay;
}

[[noreturn]] void serve(ProbeRequest request) {
    os::become_helper(os::Clock::now() + request.allowed + 1s);
    while (answer_request(request)) {
        const std::string next = os::await_request(os::Clock::now() + request.longest_wait);
        const auto arguments = text::words(next);
        if (arguments.size() < 4) {
            break;
        }
        request = parse_probe_request(arguments);
        os::move_helpers_deadline(os::Clock::now() + request.allowed + 1s);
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
    // These paths come from the machine on which the caller was built.
    for (const std::string& folder :
         {os::installed_program_folder(), std::string(BERTH_PROGRAM_FOLDER)}) {
        if (!folder.empty() && os::is_program(folder + name) &&
            !os::may_be_planted(folder + name)) {
            return folder + name;
        }
    }
    return std::nullopt;
}

void report_stuck(const probes::Probe& probe, std::string_view pid,
                  const probes::ProbeContext& context) {
    context.fail(
        "timed_out",
        text::format("{} was skipped, because process {} from an earlier call is still stuck in it",
                     probe.name, pid),
        std::string(probe.hint));
}

std::optional<std::string> run_in_helper(const probes::Probe& probe, const std::string& program,
                                         const Cache& cache, const probes::ProbeContext& context,
                                         const KeepAlive* keep_alive) {
    if (const auto pid = cache.stuck_process(probe.name)) {
        report_stuck(probe, *pid, context);
        return std::nullopt;
    }
    os::Command command = command_for(probe, program, context);
    if (keep_alive != nullptr) {
        command.arguments.push_back(std::to_string(keep_alive->longest_wait.count()));
    }
    bool timed_out = false;
    const auto on_report = [&](std::string_view json) {
        timed_out |= pass_on_report(json, context);
    };
    const os::ProcessResult outcome =
        keep_alive != nullptr ? keep_alive->helper.ask(command, context.deadline, on_report)
                              : os::run(command, context.deadline, on_report);
    timed_out |= outcome.end == os::ProcessResult::End::timed_out;
    if (timed_out && outcome.survivor) {
        cache.note_stuck_process(probe.name, *outcome.survivor);
    }
    explain_end(probe, program, outcome, context);
    return timed_out ? outcome.survivor : std::nullopt;
}

void host_probes(std::span<const std::string_view> arguments) {
    if (arguments.size() >= 5 && arguments[1] == os::probe_request) {
        serve(parse_probe_request(arguments.subspan(1)));
    }
    this_program_hosts_probes = true;
}

}  // namespace berth::discovery
