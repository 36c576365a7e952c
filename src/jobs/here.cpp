#include "jobs/here.hpp"

#include "core/device.hpp"
#include "discovery/discovery.hpp"
#include "leases/demand.hpp"
#include "leases/frameworks.hpp"
#include "leases/holding.hpp"
#include "os/files.hpp"
#include "os/foreground.hpp"
#include "os/system.hpp"
#include "probes/cpu/cpu_list.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <set>
#include <utility>

namespace berth::jobs {
namespace {

/// Returns the reason for a failure, or an empty string on success.
std::string bind_to_local_cpus(const std::vector<Device>& devices) {
    std::set<int> near;
    for (const Device& device : devices) {
        if (!is_gpu(device)) {
            return "the job has no GPU";
        }
        const auto cpus = probes::cpu::parse_cpu_list(device.local_cpus);
        // Some virtual machines report only CPU 0 for every GPU. Binding to it would starve the
        // job.
        if (!cpus || (cpus->size() == 1 && !device.numa_node)) {
            return text::format("the CPUs near {} are not known", short_name(device));
        }
        near.insert(cpus->begin(), cpus->end());
    }
    std::vector<int> allowed = os::affinity().value_or(std::vector<int>{});
    std::erase_if(allowed, [&](int cpu) { return !near.contains(cpu); });
    if (allowed.empty()) {
        return "this process may not use any of the CPUs near the job's GPUs";
    }
    return os::set_affinity(allowed) ? "" : "the system refused to set the CPU affinity";
}

/// Whether the program will certainly use PyTorch 2.10 or later. That is only known for the active
/// environment's `python` and its launchers: a script or `uv run` may pick another environment.
bool runs_recent_pytorch(const std::string& program, const Options& options) {
    const std::string name = os::name_of(program);
    if (!name.starts_with("python") && name != "torchrun" && name != "accelerate") {
        return false;
    }
    const auto path = name == program ? os::Machine::live().find_program(program) : program;
    const auto runtimes = discovery::probe_machine(options, {.only = {"python"}}).runtimes;
    const auto python = std::ranges::find(runtimes, "python", &Runtime::name);
    const auto torch = std::ranges::find(runtimes, "torch", &Runtime::name);
    if (!path || python == runtimes.end() || torch == runtimes.end() || !python->path ||
        os::folder_of(*path) != os::folder_of(*python->path) ||
        (name.starts_with("python") && os::real_path(*path) != os::real_path(*python->path))) {
        return false;
    }
    const std::string version = torch->version.value_or("");
    const auto [major, rest] = text::cut(version, '.');
    const std::pair number(text::integer<int>(major).value_or(0),
                           text::integer<int>(text::cut(rest, '.').first).value_or(0));
    // A preview build of 2.10 may predate the allocator setting that berth uses.
    const bool is_preview = text::contains(version, "dev") || text::contains(version, "a0");
    return is_preview ? number > std::pair(2, 10) : number >= std::pair(2, 10);
}

}  // namespace

std::optional<Bytes> reserved_vram(Lease& lease) {
    std::optional<Bytes> most;
    for (const LeasedDevice& part : leases::Holding::of(lease).record().parts) {
        const auto device = std::ranges::find(lease.devices(), part.id, &Device::id);
        if (device != lease.devices().end() && is_gpu(*device)) {
            most =
                std::max(most, part.exclusive ? device->memory.total_bytes : part.promised_bytes);
        }
    }
    return most;
}

LeasedRun::LeasedRun(const Job& job, Lease& lease, const Options& options)
    : job_(job), lease_(lease), options_(options) {
    for (const std::string& hint : lease.hints()) {
        tell(job, hint);
    }
    if (const std::string obstacle = job.bind_cpus ? bind_to_local_cpus(lease.devices()) : "";
        !obstacle.empty()) {
        tell(job, "the job is not bound to CPUs, since " + obstacle);
    }
    if (job.on_lease) {
        job.on_lease(lease);
    }
}

void LeasedRun::limit_pytorch_for(const std::string& program) {
    if (std::exchange(checked_program_, program) == program) {
        return;
    }
    variables_ = lease_.environment();
    if (job_.auto_vram) {
        leases::allocate_on_demand(variables_);
    }
    // With a model, the engine's own flags already keep it within the lease.
    const auto share =
        leases::memory_share(leases::Holding::of(lease_).record().parts, lease_.devices());
    if (share && lease_.argv().empty() && runs_recent_pytorch(program, options_)) {
        leases::limit_pytorch(variables_, *share);
    }
}

LeasedRun::Attempt LeasedRun::run(const Launch& launch, Monitor& monitor) {
    leases::Holding& holding = leases::Holding::of(lease_);
    const auto on_start = [&](int pid) {
        try {
            holding.adopt(pid, launch.submitted_as);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
            // The child has already exited, or the disk is full. Its memory still counts towards
            // the lease while berth is alive.
        }
        monitor.start(holding.record(), lease_.devices());
    };
    const std::vector<std::string>& command =
        launch.command.empty() ? lease_.argv() : launch.command;
    limit_pytorch_for(command.front());
    if (!launch.command.empty()) {
        // This address is meant for the engine's own command, and would misdirect a client.
        variables_.erase("OLLAMA_HOST");
    }
    if (!launch.submitted_as.empty()) {
        variables_["BERTH_JOB"] = launch.id_at_sender;
    }
    Attempt attempt;
    const os::Deadline start = os::Clock::now();
    JobResult& result = attempt.result = os::run_in_foreground(
        {.arguments = command,
         .variables = variables_,
         .inherited = lease_.native_handle(),
         .on_start = on_start,
         .on_exit = [&] { monitor.note_exit(); },
         .ends_tree = true,
         .is_submitted = !launch.submitted_as.empty(),
         .last_errors = launch.keeps_errors ? &attempt.last_errors : nullptr});
    const Measurements& measured = attempt.measurements = monitor.finish();
    result.duration = std::chrono::floor<std::chrono::milliseconds>(os::Clock::now() - start);
    result.peak_vram_bytes = measured.peak_vram;
    result.peak_ram_bytes = std::max(result.peak_ram_bytes, measured.peak_ram);
    result.reserved_vram_bytes = reserved_vram(lease_);
    if (measured.peak_vram > Bytes{}) {
        const Size next = size_to_ask(
            measured.peak_vram, {}, lease_.devices().front().memory.total_bytes.value_or(Bytes{}));
        result.suggested_vram_bytes = next.is_whole ? std::nullopt : std::optional(next.bytes);
    }
    if (measured.ended_by == Cause::time_limit) {
        result.timed_out = true;
        result.status = timed_out_status;
        result.signal = 0;
    } else if (measured.ended_by == Cause::over_limit && result.status == 0) {
        result.status = 1;
    }
    if (!result.problem.empty()) {
        result.problem =
            text::format("cannot run '{}': {}", text::excerpt(command.front()), result.problem);
        if (const auto hint = how_to_run_local_file(command.front())) {
            result.problem += "; " + *hint;
        }
    }
    return attempt;
}

std::optional<std::string> how_to_run_local_file(const std::string& program) {
    if (os::name_of(program) != program || os::kind_of(program) != os::FileKind::file) {
        return std::nullopt;
    }
    const std::string name = text::excerpt(program);
    return text::format("to run the file in the current folder, write `./{}`{}", name,
                        program.ends_with(".py") ? " or `python " + name + "`" : "");
}

Bytes largest_gpu_for(const Requirement& need, const Inventory& inventory) {
    Bytes largest;
    for (const auto& group : leases::demand_of(with_size(need, {}), true, inventory).groups) {
        for (const Device& device : inventory.devices) {
            if (holds(group, device.id)) {
                largest = std::max(largest, device.memory.total_bytes.value_or(Bytes{}));
            }
        }
    }
    return largest;
}

Lease reserve_sized(const Requirement& need, Size& size,
                    const std::function<Lease(const Requirement&, bool exclusive)>& reserve) {
    try {
        return reserve(with_size(need, size), size.is_whole);
    } catch (const Unsatisfied& refusal) {
        if (size == Size{} || !refusal.resolution().reason.starts_with(leases::never_met)) {
            throw;
        }
    }
    size = {};
    return reserve(with_size(need, size), true);
}

bool ran_out_of_vram(const LeasedRun::Attempt& attempt, std::string_view last_output) {
    const Measurements& measured = attempt.measurements;
    const bool was_ended = measured.ended_by == Cause::time_limit ||
                           measured.ended_by == Cause::cancelled || os::was_asked_to_end();
    return attempt.result.status != 0 && !was_ended &&
           (measured.went_over_vram || reports_gpu_out_of_memory(last_output));
}

Bytes vram_it_had(const JobResult& result) {
    return std::max(result.reserved_vram_bytes, result.peak_vram_bytes).value_or(Bytes{});
}

std::string why_run_again(const JobResult& result) {
    return text::format("it ran out of GPU memory with {}, and runs again with more",
                        to_string(result.reserved_vram_bytes.value_or(Bytes{})));
}

std::string why_no_peak(const JobResult& result) {
    if (result.peak_vram_bytes) {
        return "the job used no GPU memory that berth could see, so its next run also gets a whole "
               "GPU";
    }
    return "the job's GPU memory was not measured, because the job was too short or the driver "
           "does "
           "not report it, so its next run also gets a whole GPU";
}

}  // namespace berth::jobs
