#include <berth/run.hpp>

#include "api/options.hpp"
#include "api/reserve.hpp"
#include "core/json_output.hpp"
#include "discovery/discovery.hpp"
#include "jobs/remote.hpp"
#include "leases/request.hpp"
#include "os/interrupts.hpp"
#include "placement/filter.hpp"
#include "support/format.hpp"

namespace berth {
namespace {

bool may_leave(const Requirement& need, const Options& options) {
    return need.location == Location::network ||
           (need.location == Location::any && asks_nodes(options));
}

void validate(const Requirement& need, const Job& job, const Options& options) {
    placement::validate(need);
    discovery::validate(options);
    const bool leaves = may_leave(need, options);
    // The engine's command names files of this machine.
    if (job.command.empty() && (!need.model || leaves)) {
        throw Error(ErrorCode::invalid_argument, "the command is missing",
                    "put it after --, as in `berth run --vram 8GiB -- python train.py`");
    }
    if (!leaves && !job.image.empty()) {
        throw Error(ErrorCode::invalid_argument, "--image is for a job on Kubernetes",
                    "add --node kubernetes: or --location network");
    }
    if (leaves && !job.reserve.adopt.empty()) {
        throw Error(ErrorCode::invalid_argument, "--adopt is only for a job on this machine");
    }
}

/// Empty where the job is to run on this machine.
std::optional<jobs::RemoteJob> route(const Requirement& need, const Job& job, Options options) {
    validate(need, job, options);
    const bool names_nodes = !options.nodes.empty();
    if (!may_leave(need, options)) {
        if (names_nodes) {
            jobs::tell(job,
                       "the job stays on this machine, since --location local overrides --node");
        }
        return std::nullopt;
    }
    // With --node, ignore the configured nodes.
    options = names_nodes ? options : with_fleet(options);
    options.wake = wakes_for(need, options);
    auto remote = jobs::choose_node(need, job, options, [&] { return discover_here(options); });
    if (!remote && names_nodes) {
        jobs::tell(job,
                   "the job stays on this machine, the best place for it; "
                   "--location network or --only NODE/ sends it away");
    }
    return remote;
}

Options without_nodes(Options options) {
    options.nodes.clear();
    options.configured_nodes = false;
    return options;
}

/// A signal ends the wait in good order, so that nothing stays in the store. It then gives nothing.
std::optional<Lease> reserve_until_interrupted(const Requirement& need, ReserveOptions how,
                                               const Options& options) {
    if (how.wait == std::chrono::milliseconds::zero()) {
        return reserve_here(need, how, options, false);
    }
    std::stop_source interrupted;
    const std::stop_callback on_stop(how.stop, [&] { interrupted.request_stop(); });
    how.stop = interrupted.get_token();
    std::optional<Lease> lease;
    try {
        const os::StopOnInterrupt watch(interrupted);
        lease = reserve_here(need, how, options, false);
    } catch (const Error&) {
        if (os::interruption() == 0) {
            throw;
        }
    }
    return os::interruption() == 0 ? std::move(lease) : std::nullopt;
}

}  // namespace

Dispatch dry_run(const Requirement& need, const Job& job, const Options& options) {
    if (auto remote = route(need, job, options)) {
        return std::move(remote->dispatch);
    }
    Dispatch here{.resolution =
                      reads_this_machine(options)
                          ? leases::dry_run(need, job.reserve, prober_for(need, options, true))
                          : leases::dry_run(need, job.reserve, discover_here(options))};
    here.argv = job.command.empty() ? here.resolution.argv : job.command;
    here.environment = here.resolution.environment;
    return here;
}

JobResult run(const Requirement& need, const Job& job, const Options& options) {
    if (job.end_with_connection) {
        os::end_with_connection();
    }
    if (const auto remote = route(need, job, options)) {
        const char* action =
            remote->dispatch.must_wait ? "queueing the job at" : "sending the job to";
        jobs::tell(job, text::format("{} {}", action, remote->dispatch.url));
        return jobs::run_remotely(*remote, job);
    }
    ReserveOptions how = job.reserve;
    if (how.command.empty()) {
        how.command = job.command.empty() ? need.model->reference() : job.command.front();
    }
    if (auto lease = reserve_until_interrupted(need, how, without_nodes(options))) {
        return jobs::run_here(job, std::move(*lease));
    }
    return {.status = 128 + os::interruption(), .signal = os::interruption()};
}

void exit_like(const JobResult& result) {
    os::end_like(result);
}

std::string to_json(const Dispatch& dispatch) {
    return json_document([&](json::Writer& writer) {
        writer.text_or_null("url", dispatch.url);
        writer.member("target", dispatch.resolution.target);
        writer.member("devices", dispatch.resolution.devices);
        writer.member("reason", dispatch.resolution.reason);
        writer.member("must_wait", dispatch.must_wait);
        writer.member("argv", dispatch.argv);
        writer.member("environment", dispatch.environment);
        writer.text_or_null("manifest", dispatch.manifest);
    });
}

}  // namespace berth
