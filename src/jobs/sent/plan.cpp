#include "jobs/sent/plan.hpp"

#include "core/device.hpp"
#include "fleet/config.hpp"
#include "jobs/sent/script.hpp"
#include "jobs/sent/threads.hpp"
#include "leases/demand.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <set>
#include <utility>

namespace berth::jobs {
namespace {

/// Slurm's default limit for a script is 4 MiB. A ConfigMap is limited to 1 MiB, and must also hold
/// a marker for each cancelled job.
constexpr std::size_t slurm_script_bytes = std::size_t{1} << 20U;
constexpr std::size_t kubernetes_script_bytes = std::size_t{512} << 10U;
constexpr std::size_t jobs_in_a_kubernetes_job = 10'000;

Candidates candidates_for(const Job& job, const Options& options, const std::optional<Site>& site) {
    std::vector<Address> addresses = nodes_to_ask(options);
    if (site) {
        std::erase_if(addresses, [&](const Address& each) { return !site->is_reached_by(each); });
        if (addresses.empty()) {
            throw Error(ErrorCode::invalid_argument,
                        text::format("the jobs can only go to {}, because {}", site->address.url,
                                     site->why));
        }
        if (site->address.kind == Kind::kubernetes) {
            addresses = {in_kubernetes_scope(addresses.front(), site->scope)};
        }
    }
    for (Address& address : addresses) {
        address.uses_sbatch = true;
    }
    Candidates candidates = candidates_among(std::move(addresses), job);
    if (candidates.addresses.empty() && !candidates.left_out.empty()) {
        throw Error(ErrorCode::invalid_argument, text::join(candidates.left_out, "; "));
    }
    return candidates;
}

Inventory part_of(const Inventory& inventory, const std::string& node) {
    Inventory part;
    const auto is_there = [&](const auto& each) { return each.node == node; };
    std::ranges::copy_if(inventory.devices, std::back_inserter(part.devices), is_there);
    std::ranges::copy_if(inventory.runtimes, std::back_inserter(part.runtimes), is_there);
    return part;
}

/// How many of the jobs can run at once on these devices of one node.
std::size_t room_on(const std::vector<const Device*>& devices, const Choice& choice, bool whole) {
    const Requirement& need = choice.need;
    const std::size_t gpus_each = choice.resolution.devices.size();
    const std::uint64_t share = std::max(need.vram.value_or(Bytes{}).count(),
                                         need.total_vram.value_or(Bytes{}).count() / gpus_each);
    const auto times = [](const Device& device, std::uint64_t bytes) {
        return static_cast<std::size_t>(device.memory.available_bytes.value_or(Bytes{}).count() /
                                        bytes);
    };
    std::size_t places = 0;
    for (const Device* device : devices) {
        if (!device->usable() || is_cpu(*device) != is_cpu(*choice.resolution.target)) {
            continue;
        }
        if (!is_cpu(*device)) {
            places += whole || share == 0 ? 1 : times(*device, share);
            continue;
        }
        const auto idle = static_cast<std::size_t>(
            std::max(device->compute_units.value_or(1) - device->lease_count.value_or(0), 0));
        places += need.ram > Bytes{} ? std::min(idle, times(*device, need.ram->count())) : idle;
    }
    return places / gpus_each;
}

std::vector<PlannedBatch> divide_for_cluster(std::vector<Task> tasks, const Destination& cluster,
                                             const SharedSettings& shared,
                                             std::optional<int> at_once) {
    const bool is_kubernetes = cluster.choice.address.kind == Kind::kubernetes;
    const std::string command = exec_line(shared.job.command, shared.parameter_names);
    std::vector<PlannedBatch> batches;
    std::size_t bytes = 0;
    for (Task& task : tasks) {
        task.index = batches.empty() ? 0 : std::ssize(batches.back().tasks);
        const std::size_t size = script_size_of(task);
        if (command.size() + size > cluster.most_script_bytes) {
            throw Error(
                ErrorCode::invalid_argument,
                text::format("a command for {} can be at most {} long", cluster.choice.address.url,
                             to_string(Bytes{cluster.most_script_bytes})));
        }
        if (batches.empty() || batches.back().tasks.size() == cluster.most_jobs ||
            bytes + size > cluster.most_script_bytes) {
            batches.push_back({.destination = &cluster, .at_once = at_once});
            bytes = command.size();
            task.index = 0;
        }
        if (is_kubernetes) {
            // Checked now, so that a bad value is found before any batch is sent.
            require_utf8_for_kubernetes(task.values);
        }
        bytes += size;
        batches.back().tasks.push_back(std::move(task));
    }
    if (is_kubernetes) {
        require_utf8_for_kubernetes(command);
    }
    // Kubernetes Jobs cannot wait for each other, so they split the --at-once limit.
    if (is_kubernetes && at_once) {
        const auto count = static_cast<int>(batches.size());
        if (*at_once < count) {
            throw Error(ErrorCode::invalid_argument,
                        text::format("this sweep needs {0} Kubernetes Jobs, which cannot wait for "
                                     "each other, so --at-once must be at least {0}",
                                     count));
        }
        for (int place = 0; PlannedBatch & batch : batches) {
            batch.at_once = (*at_once + place++) / count;
        }
    }
    return batches;
}

std::vector<PlannedBatch> divide_among_nodes(std::vector<Task> tasks,
                                             const std::vector<Destination>& nodes,
                                             std::optional<int> at_once) {
    std::vector<std::size_t> shares;
    std::vector<PlannedBatch> batches;
    for (const Destination& node : nodes) {
        shares.push_back(node.room);
        batches.push_back({.destination = &node});
    }
    // Split the --at-once limit among the nodes first, and then split the jobs in the same
    // proportion.
    if (at_once && std::cmp_less(*at_once, tasks.size())) {
        const auto owners = distribute(static_cast<std::size_t>(*at_once), shares);
        for (std::size_t place = 0; place < nodes.size(); ++place) {
            shares[place] = static_cast<std::size_t>(std::ranges::count(owners, place));
            batches[place].at_once = static_cast<int>(shares[place]);
        }
    }
    const auto owners = distribute(tasks.size(), shares);
    for (std::size_t place = 0; place < tasks.size(); ++place) {
        tasks[place].index = tasks[place].number;
        batches[owners[place]].tasks.push_back(std::move(tasks[place]));
    }
    std::erase_if(batches, [](const PlannedBatch& batch) { return batch.tasks.empty(); });
    return batches;
}

}  // namespace

SweepPlan::SweepPlan(const Requirement& asked, const Job& job, const Options& options,
                     const std::optional<Site>& site, std::size_t job_count)
    : candidates_(candidates_for(job, options, site)) {
    const Requirement need = job.auto_vram ? with_size(asked, {}) : asked;
    const auto has = [&](Kind kind) {
        return std::ranges::count(candidates_.addresses, kind, &Address::kind) != 0;
    };
    const os::Deadline deadline = os::Clock::now() + options.timeout;
    std::future<std::size_t> array_limit;
    if (has(Kind::slurm) && job_count > 1) {
        array_limit = on_thread(os::environment(), [=] { return slurm_array_limit(deadline); });
    }
    try {
        ask_candidates(candidates_, need, job, options, nullptr);
    } catch (const Error& error) {
        // The nodes did not answer, so this is a network error and not an unmet need.
        throw Error(ErrorCode::network, error.what(), error.hint());
    }
    const Fleet& fleet = candidates_.fleet;
    const Inventory now = has(Kind::ssh) ? fleet.inventory : Inventory{};
    Job queues = job;
    queues.reserve.wait = forever;
    const Resolution& best =
        resolutions_.emplace_back(best_place(candidates_, need, queues).resolution);
    const Address& address = candidates_.addresses[fleet.routes.at(best.target->node).address];
    if (address.kind == Kind::ssh) {
        add_ssh_nodes(need, job, now);
        return;
    }

    Destination cluster{.choice = choice_for(address, fleet, best, need),
                        .node = name_of_node(address)};
    request_for(cluster.choice);  // only to throw if the request is impossible
    const auto unsized = std::ranges::count_if(fleet.inventory.devices, [](const Device& each) {
        return is_gpu(each) && each.usable() && !each.memory.total_bytes;
    });
    if (unsized != 0 && (cluster.choice.need.vram || need.total_vram)) {
        tell(job, text::format("the jobs will not use {} of unknown size; set the size under "
                               "[gpu_memory] in berth/config.toml",
                               text::counted(static_cast<std::size_t>(unsized), "GPU")));
    }
    if (address.kind == Kind::slurm) {
        cluster.most_jobs = array_limit.valid() ? array_limit.get() : 1;
        cluster.most_script_bytes = slurm_script_bytes;
    } else {
        std::size_t room = 0;
        for (const auto& [node, devices] : cluster.choice.suitable) {
            room += room_on(devices, cluster.choice, true);
        }
        cluster.room = std::max<std::size_t>(room, 1);
        cluster.scope = kubernetes_scope(address, os::Clock::now() + options.timeout);
        cluster.most_jobs = jobs_in_a_kubernetes_job;
        cluster.most_script_bytes = kubernetes_script_bytes;
    }
    destinations_.push_back(std::move(cluster));
}

void SweepPlan::add_ssh_nodes(const Requirement& need, const Job& job, const Inventory& now) {
    const Fleet& fleet = candidates_.fleet;
    const Device& best = *resolutions_.front().target;
    std::vector<std::string> nodes{best.node};
    for (const auto& [node, route] : fleet.routes) {
        if (node != best.node && candidates_.addresses[route.address].kind == Kind::ssh) {
            nodes.push_back(node);
        }
    }
    std::vector<std::size_t> rooms_when_idle;
    for (const std::string& node : nodes) {
        const Resolution& there =
            node == best.node
                ? resolutions_.front()
                : resolutions_.emplace_back(resolve(part_of(fleet.inventory, node), need));
        // If the best node has GPUs for the sweep, skip nodes that could only offer their CPU.
        if (!there.target || is_cpu(*there.target) != is_cpu(best)) {
            continue;
        }
        const Route& route = fleet.routes.at(node);
        Destination destination{
            .choice = choice_for(candidates_.addresses[route.address], fleet, there, need),
            .node = node,
            .scope = route.own_name};
        const bool whole = leases::takes_whole_gpus(destination.choice.need, job.reserve.exclusive);
        const std::vector<const Device*>& idle = destination.choice.suitable[node];
        std::vector<const Device*> in_use;
        in_use.reserve(idle.size());
        for (const Device* device : idle) {
            in_use.push_back(&*std::ranges::find(now.devices, device->key(), &Device::key));
        }
        destination.room = room_on(in_use, destination.choice, whole);
        rooms_when_idle.push_back(
            std::max<std::size_t>(room_on(idle, destination.choice, whole), 1));
        destinations_.push_back(std::move(destination));
    }
    if (std::ranges::all_of(destinations_,
                            [](const Destination& each) { return each.room == 0; })) {
        for (std::size_t place = 0; place < destinations_.size(); ++place) {
            destinations_[place].room = rooms_when_idle[place];
        }
    }
}

std::vector<std::size_t> distribute(std::size_t jobs, const std::vector<std::size_t>& rooms) {
    // Each job goes to the least loaded node. Ties go to the first node.
    std::set<std::pair<double, std::size_t>> by_load;
    for (std::size_t place = 0; place < rooms.size(); ++place) {
        if (rooms[place] != 0) {
            by_load.emplace(0, place);
        }
    }
    std::vector<double> assigned(rooms.size());
    std::vector<std::size_t> owners;
    while (owners.size() < jobs && !by_load.empty()) {
        const std::size_t place = by_load.extract(by_load.begin()).value().second;
        owners.push_back(place);
        by_load.emplace(++assigned[place] / static_cast<double>(rooms[place]), place);
    }
    return owners;
}

std::vector<PlannedBatch> divide(std::vector<Task> tasks, const SweepPlan& plan,
                                 const SharedSettings& shared, std::optional<int> at_once) {
    const Destination& first = plan.destinations().front();
    return first.choice.address.is_cluster()
               ? divide_for_cluster(std::move(tasks), first, shared, at_once)
               : divide_among_nodes(std::move(tasks), plan.destinations(), at_once);
}

}  // namespace berth::jobs
