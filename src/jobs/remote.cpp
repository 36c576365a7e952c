#include "jobs/remote.hpp"

#include "core/device.hpp"
#include "fleet/config.hpp"
#include "fleet/poll.hpp"
#include "jobs/choice.hpp"
#include "leases/demand.hpp"
#include "os/interrupts.hpp"
#include "placement/rank.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <numeric>
#include <random>
#include <set>
#include <utility>

namespace berth::jobs {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_causes = 5;

/// Why the job cannot be sent to the address, or an empty string if it can.
std::string obstacle_to(const Address& address, const Job& job) {
    // Quoted, because a cluster's URL may end in a colon.
    const std::string name = address.is_cluster() ? "'" + address.url + "'" : address.url;
    if (address.kind == Kind::http || address.kind == Kind::ollama) {
        return name +
               " never runs commands; to run jobs on that machine, also add it as ssh://HOST";
    }
    if (address.is_cluster() && job.over_limit == OverLimit::kill) {
        return name + " does not support --over-limit kill";
    }
    if (address.is_cluster() && job.auto_vram) {
        return name + " does not support --vram auto, because it allocates whole GPUs";
    }
    if ((address.kind == Kind::kubernetes) == job.image.empty()) {
        return job.image.empty() ? text::format("a job for {} needs --image IMAGE", name)
                                 : name + " is skipped, because --image is only for Kubernetes";
    }
    return {};
}

/// Returns the names of those machines.
std::set<std::string> rule_out_machines_without_berth(Fleet& fleet,
                                                      const std::vector<Address>& addresses) {
    std::set<std::string> bare;
    for (const Node& node : fleet.inventory.nodes) {
        const auto route = fleet.routes.find(node.name);
        if (route != fleet.routes.end() && !node.version &&
            addresses[route->second.address].kind == Kind::ssh) {
            bare.insert(node.name);
        }
    }
    for (Device& device : fleet.inventory.devices) {
        if (bare.contains(device.node)) {
            device.status = DeviceStatus::error;
            device.status_reason =
                "berth is not installed there, and jobs need it for their leases";
        }
    }
    return bare;
}

/// If the user named nodes and none of them is usable, fail instead of running the job here.
void require_usable_node(const Fleet& fleet, const std::set<std::string>& bare,
                         std::vector<std::string> causes) {
    const auto is_usable = [&](const auto& route) { return !bare.contains(route.first); };
    if (std::ranges::any_of(fleet.routes, is_usable) ||
        std::ranges::any_of(fleet.other_routes, is_usable)) {
        return;
    }
    for (const std::string& name : bare) {
        causes.push_back(name +
                         ": berth is not installed there, and jobs need it for their leases");
    }
    std::string hint = "`berth fleet` shows each node; without --node the job runs here";
    for (const Diagnostic& each : fleet.inventory.diagnostics) {
        if (each.source == "node") {
            causes.push_back(each.message);
            hint = each.hint.empty() ? hint : each.hint;
        }
    }
    causes.resize(std::min(causes.size(), max_causes));
    throw Error(ErrorCode::unsatisfied,
                "none of the --node nodes can take a job: " + text::join(causes, "; "), hint);
}

/// Marks every device as idle. That includes devices whose use a scheduler does not report, since
/// the job can still queue for them.
void make_idle(Inventory& inventory) {
    for (Device& device : inventory.devices) {
        device.status = device.status.value_or(DeviceStatus::available);
        if (device.memory.total_bytes) {
            device.memory.available_bytes = device.memory.available_bytes.value_or(Bytes{});
        }
    }
    inventory = leases::when_idle(std::move(inventory));
}

Requirement in_sizes(Requirement need, const Resolution& resolution) {
    if (!need.model) {
        return need;
    }
    need.model.reset();
    need.linked = need.linked && resolution.devices.size() > 1;
    std::vector<Bytes> shares;
    for (const auto& [id, bytes] : resolution.model_bytes) {
        const auto device = std::ranges::find(resolution.devices, id, &Device::id);
        if (device != resolution.devices.end() && is_gpu(*device)) {
            shares.push_back(bytes);
        } else {
            need.ram = need.ram.value_or(Bytes{}) + bytes;
        }
    }
    if (shares.empty()) {
        need.accelerator = is_cpu(*resolution.target) ? Accelerator::none : need.accelerator;
        return need;
    }
    need.vram = std::max(need.vram.value_or(Bytes{}), std::ranges::min(shares));
    if (shares.size() > 1) {
        need.count = static_cast<int>(shares.size());
        need.total_vram = std::max(need.total_vram.value_or(Bytes{}),
                                   std::accumulate(shares.begin(), shares.end(), Bytes{}));
    }
    return need;
}

void find_suitable(Choice& choice) {
    Requirement each = choice.need;
    each.count.reset();
    each.linked = false;
    if (std::exchange(each.total_vram, std::nullopt) && choice.address.is_cluster()) {
        const auto room = [](const Device& device) { return device.memory.total_bytes; };
        each.vram = room(std::ranges::min(choice.resolution.devices, {}, room));
    }
    std::set<DeviceKey> rejected;
    for (const Rejection& rejection : resolve(choice.fleet.inventory, each).rejected) {
        rejected.insert({rejection.node, rejection.id});
    }
    const bool combines = choice.resolution.devices.size() > 1;
    for (const Device& device : choice.fleet.inventory.devices) {
        if (choice.fleet.route_through(choice.route().address, device.node) != nullptr &&
            !rejected.contains(device.key()) && !(combines && is_mig_slice(device))) {
            choice.suitable[device.node].push_back(&device);
        }
    }
}

void prepare(RemoteJob& planned, const Fleet& fleet, const Requirement& need, const Job& job) {
    const Choice choice = choice_for(planned.address, fleet, planned.dispatch.resolution, need);
    if (planned.address.kind == Kind::kubernetes) {
        planned.name = unique_name();
        planned.dispatch.manifest = job_manifest(choice, job, planned.name);
    } else {
        auto command = planned.address.kind == Kind::ssh ? ssh_command(choice, job)
                                                         : srun_command(choice, job);
        planned.dispatch.argv = std::move(command.arguments);
        planned.dispatch.environment = std::move(command.variables);
    }
}

}  // namespace

std::string unique_name() {
    std::random_device random;
    return text::format("berth-{:08x}{:04x}", random(), random() >> 16U);
}

Choice choice_for(const Address& address, const Fleet& fleet, const Resolution& resolution,
                  const Requirement& need) {
    Choice choice{address, fleet, resolution, in_sizes(need, resolution)};
    if (!schedules_host_memory(fleet.inventory, *resolution.target)) {
        choice.need.ram = need.ram;
    }
    find_suitable(choice);
    return choice;
}

void rule_out_shared_gpus(Inventory& inventory, const Requirement& need, bool exclusive) {
    const bool whole = leases::takes_whole_gpus(need, exclusive);
    for (Device& device : inventory.devices) {
        const placement::Occupancy occupancy = placement::occupancy_of(device);
        if (whole && device.usable() &&
            (occupancy.leases > 0 || occupancy.use != placement::Use::none)) {
            device.status = DeviceStatus::busy;
            device.status_reason = "it is in use, and the job needs the whole GPU";
        }
    }
}

Candidates candidates_among(std::vector<Address> addresses, const Job& job) {
    Candidates found;
    for (Address& address : addresses) {
        if (std::string obstacle = obstacle_to(address, job); obstacle.empty()) {
            found.addresses.push_back(std::move(address));
        } else if (found.left_out.size() < max_causes) {
            found.left_out.push_back(std::move(obstacle));
        }
    }
    return found;
}

void ask_candidates(Candidates& candidates, const Requirement& need, const Job& job,
                    const Options& options, const std::function<Inventory()>& discover_here) {
    auto& [addresses, left_out, fleet] = candidates;
    fleet = gather(addresses, options.timeout, discover_here);
    const std::set<std::string> bare = rule_out_machines_without_berth(fleet, addresses);
    if (!options.nodes.empty()) {
        require_usable_node(fleet, bare, left_out);
        for (const std::string& cause : std::exchange(left_out, {})) {
            tell(job, cause);
        }
    }
    for (const Diagnostic& each : fleet.inventory.diagnostics) {
        if (each.source == "node") {
            tell(job, each.message);
        }
    }
    rule_out_shared_gpus(fleet.inventory, need, job.reserve.exclusive);
}

Dispatch best_place(Candidates& candidates, const Requirement& need, const Job& job) {
    auto& [addresses, left_out, fleet] = candidates;
    Dispatch best{.resolution = resolve(fleet.inventory, need)};
    make_idle(fleet.inventory);
    if (!best.resolution.target) {
        Resolution when_idle = resolve(fleet.inventory, need);
        if (when_idle.target && job.reserve.wait == 0ms) {
            best.resolution.reason =
                "there is no room now, and --wait 0 does not let the job queue";
        } else {
            best.resolution = std::move(when_idle);
            best.must_wait = true;
        }
    }
    if (!best.resolution.target) {
        if (addresses.empty() && left_out.empty()) {
            left_out.emplace_back("add nodes with --node URL, or in berth/config.toml");
        }
        std::ranges::move(left_out, std::back_inserter(best.resolution.hints));
        throw Unsatisfied(std::move(best.resolution));
    }
    if (job.bind_cpus && !job.image.empty()) {
        tell(
            job,
            "--bind-cpus has no effect on Kubernetes, where the Topology Manager assigns the CPUs");
    }
    return best;
}

std::optional<RemoteJob> choose_node(const Requirement& need, const Job& job,
                                     const Options& options,
                                     const std::function<Inventory()>& discover_here) {
    Candidates candidates = candidates_among(nodes_to_ask(options), job);
    const bool may_stay = need.location != Location::network && job.image.empty();
    ask_candidates(candidates, need, job, options, may_stay ? discover_here : nullptr);
    RemoteJob planned{.dispatch = best_place(candidates, need, job)};
    const Fleet& fleet = candidates.fleet;
    const auto route = fleet.routes.find(planned.dispatch.resolution.target->node);
    if (route == fleet.routes.end()) {
        return std::nullopt;
    }
    planned.address = candidates.addresses[route->second.address];
    prepare(planned, fleet, need, job);
    planned.dispatch.url = planned.address.url;
    return planned;
}

JobResult run_remotely(const RemoteJob& planned, const Job& job) {
    if (planned.address.kind == Kind::kubernetes) {
        return run_on_kubernetes(planned, job);
    }
    const os::ForegroundCommand command{.arguments = planned.dispatch.argv,
                                        .variables = planned.dispatch.environment,
                                        .on_start = [](int) { os::note_interrupts(); }};
    const JobResult ending = os::run_in_foreground(command);
    if (!ending.problem.empty()) {
        throw Error(ErrorCode::system, text::format("{} cannot be run: {}",
                                                    command.arguments.front(), ending.problem));
    }
    if (planned.address.kind == Kind::slurm && ending.status == 255 &&
        srun_refuses_options(command)) {
        throw Error(ErrorCode::invalid_input, "srun refused its options",
                    "check `srun_options` in berth/config.toml; --dry-run prints the command");
    }
    // ssh and srun catch the signal, and exit with a status of their own.
    const int signal = ending.status == 0 ? 0 : os::interruption();
    return signal != 0 ? JobResult{.status = 128 + signal, .signal = signal} : ending;
}

}  // namespace berth::jobs
