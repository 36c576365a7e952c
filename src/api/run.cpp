#include "api/run.hpp"

#include "api/options.hpp"
#include "api/reserve.hpp"
#include "discovery/discovery.hpp"
#include "jobs/remote.hpp"
#include "jobs/submitted/store.hpp"
#include "leases/request.hpp"
#include "models/engine.hpp"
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
    const bool leaves = may_leave(need, options);
    validate_job(need, job, options, leaves);
    // The engine's default command uses paths on this machine, so it cannot run elsewhere.
    if (job.command.empty() && (!need.model || leaves)) {
        throw Error(ErrorCode::invalid_argument, "the command is missing",
                    "put it after --, as in `berth run --vram 8GiB -- python train.py`");
    }
    if (leaves && job.auto_vram) {
        throw Error(ErrorCode::invalid_argument, "--vram auto is only for a job on this machine");
    }
    if (leaves && !job.reserve.adopt.empty()) {
        throw Error(ErrorCode::invalid_argument, "--adopt is only for a job on this machine");
    }
}

/// Returns nothing if the job should run on this machine.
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
                   "the job stays on this machine, which is the best place for it; to run it "
                   "elsewhere, add --location network or --only NODE/");
    }
    return remote;
}

Options without_nodes(Options options) {
    options.nodes.clear();
    options.configured_nodes = false;
    return options;
}

/// A signal cancels the wait cleanly, so that no record is left in the lease store.
Lease reserve_until_interrupted(const Requirement& need, const Job& job, const Options& options) {
    ReserveOptions how = job.reserve;
    if (how.command.empty()) {
        how.command = job.command.empty() ? need.model->reference() : job.command.front();
    }
    if (how.wait == std::chrono::milliseconds::zero()) {
        return reserve_here(need, how, options, false);
    }
    std::stop_source interrupted;
    const std::stop_callback on_stop(how.stop, [&] { interrupted.request_stop(); });
    how.stop = interrupted.get_token();
    const os::StopOnInterrupt watch(interrupted);
    Lease lease = reserve_here(need, how, options, false);
    if (os::interruption() != 0) {
        throw Error(ErrorCode::cancelled, "the wait for a lease was stopped");
    }
    return lease;
}

jobs::LeasedRun::Attempt run_under(Lease lease, const Job& job, const Options& options,
                                   bool keeps_errors) {
    jobs::Monitor monitor(job, options,
                          {.on_message = [&](const std::string& said) { jobs::tell(job, said); }});
    return jobs::LeasedRun(job, lease, options)
        .run({.command = job.command, .keeps_errors = keeps_errors}, monitor);
}

std::optional<Bytes> learned_peak(const Job& job) {
    const std::string folder = jobs::JobStore::default_folder();
    if (!jobs::JobStore::exists_in(folder)) {
        return std::nullopt;
    }
    return jobs::JobStore(folder)
        .sizes_of(os::working_folder().value_or(""), job.command)
        .peak_for({});
}

/// Returns 0 if no GPU is suitable. The lease request then reports why.
Bytes largest_gpu(const Requirement& need, const Options& options) {
    try {
        return jobs::largest_gpu_for(need, prober_for(need, options, false).probe(0, false));
    } catch (const Unsatisfied&) {
        return {};
    }
}

void learn_from(const JobResult& result, const Job& job) {
    try {
        jobs::JobStore store(jobs::JobStore::default_folder());
        os::Transaction transaction(store.database, os::Transaction::Kind::write);
        store.note_peak(os::working_folder().value_or(""), job.command,
                        {.bytes = *result.peak_vram_bytes});
        transaction.commit();
    } catch (const Error& error) {
        jobs::tell(job, text::concat("the job's peak memory cannot be saved: ", error.what()));
    }
}

JobResult run_with_auto_vram(const Requirement& need, const Job& job, const Options& options) {
    const auto reserve = [&](const Requirement& sized, bool exclusive) {
        Job sized_job = job;
        sized_job.reserve.exclusive = exclusive;
        return reserve_until_interrupted(sized, sized_job, options);
    };
    const std::optional<Bytes> peak = learned_peak(job);
    const Bytes largest = largest_gpu(need, options);
    for (jobs::Shortage shortage;;) {
        jobs::Size size = jobs::size_to_ask(peak, shortage, largest);
        Lease lease = jobs::reserve_sized(need, size, reserve);
        const bool can_grow =
            jobs::can_grow(size, jobs::reserved_vram(lease).value_or(Bytes{}), shortage, largest);
        const auto attempt = run_under(std::move(lease), job, options, can_grow);
        const JobResult& result = attempt.result;
        if (result.status == 0 && result.peak_vram_bytes > Bytes{}) {
            learn_from(result, job);
        } else if (result.status == 0 && size == jobs::Size{}) {
            jobs::tell(job, jobs::why_no_peak(result));
        }
        if (!can_grow || !jobs::ran_out_of_vram(attempt, attempt.last_errors)) {
            return result;
        }
        jobs::tell(job, jobs::why_run_again(result));
        shortage = jobs::after_running_out(size, jobs::vram_it_had(result), shortage);
    }
}

}  // namespace

void validate_job(const Requirement& need, const Job& job, const Options& options, bool leaves) {
    placement::validate(job.auto_vram ? jobs::with_size(need, {}) : need);
    discovery::validate(options);
    if (job.auto_vram && (need.vram || need.total_vram || need.model || job.reserve.exclusive ||
                          need.accelerator == Accelerator::none)) {
        throw Error(
            ErrorCode::invalid_argument,
            "--vram auto measures the job's GPU memory, so it cannot be combined with another size",
            "leave out --total-vram, --model, --exclusive and --accelerator none");
    }
    if (job.command.empty() && need.model) {
        for (const models::ModelVariant& variant : models::Contents::of(*need.model).variants) {
            if (!models::table_of(*variant.options.engine).has_command) {
                throw Error(ErrorCode::invalid_argument,
                            text::format("the command is missing, and {} has no default command",
                                         to_string(*variant.options.engine)),
                            "put your command after --, as in `-- python train.py`");
            }
            if (variant.options.quant) {
                throw Error(
                    ErrorCode::invalid_argument,
                    "the command is missing, and --quant describes a model file that does not "
                    "exist yet",
                    "create that file and pass it to --model, or put your own command after --");
            }
        }
    }
    if (!leaves && !job.image.empty()) {
        throw Error(ErrorCode::invalid_argument, "--image is for a job on Kubernetes",
                    "add --node kubernetes: or --location network");
    }
    if (job.time_limit && *job.time_limit <= std::chrono::milliseconds::zero()) {
        throw Error(ErrorCode::invalid_argument, "a time limit must be above 0");
    }
}

Dispatch dry_run(const Requirement& need, const Job& job, const Options& options) {
    if (auto remote = route(need, job, options)) {
        return std::move(remote->dispatch);
    }
    Requirement sized = need;
    ReserveOptions how = job.reserve;
    if (job.auto_vram) {
        const Bytes largest = reads_this_machine(options) ? largest_gpu(need, options) : Bytes{};
        const jobs::Size size = jobs::size_to_ask(learned_peak(job), {}, largest);
        sized = jobs::with_size(need, size);
        how.exclusive = size.is_whole;
    }
    Dispatch here{.resolution = reads_this_machine(options)
                                    ? leases::dry_run(sized, how, prober_for(need, options, true))
                                    : leases::dry_run(sized, how, discover_here(options))};
    here.argv = job.command.empty() ? here.resolution.argv : job.command;
    here.environment = here.resolution.environment;
    if (!job.command.empty()) {
        here.environment.erase("OLLAMA_HOST");
    }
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
    const Options here = without_nodes(options);
    try {
        return job.auto_vram
                   ? run_with_auto_vram(need, job, here)
                   : run_under(reserve_until_interrupted(need, job, here), job, here, false).result;
    } catch (const Error&) {
        if (os::interruption() == 0) {
            throw;
        }
    }
    return {.status = 128 + os::interruption(), .signal = os::interruption()};
}

void exit_like(const JobResult& result) {
    os::end_like(result);
}

}  // namespace berth
