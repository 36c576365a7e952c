#include "jobs/here.hpp"

#include "core/device.hpp"
#include "os/foreground.hpp"
#include "os/system.hpp"
#include "probes/cpu/cpu_list.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <set>

namespace berth::jobs {
namespace {

/// Returns why it did not, or nothing.
std::string bind_to_local_cpus(const std::vector<Device>& devices) {
    std::set<int> near;
    for (const Device& device : devices) {
        if (!is_gpu(device)) {
            return "the job has no GPU";
        }
        const auto cpus = probes::cpu::parse_cpu_list(device.local_cpus);
        // Some virtual machines name CPU 0 alone for every GPU, which would starve the job.
        if (!cpus || (cpus->size() == 1 && !device.numa_node)) {
            return text::format("the CPUs near {} are not known", short_name(device));
        }
        near.insert(cpus->begin(), cpus->end());
    }
    std::vector<int> allowed = os::affinity().value_or(std::vector<int>{});
    std::erase_if(allowed, [&](int cpu) { return !near.contains(cpu); });
    if (allowed.empty()) {
        return "it may use none of the CPUs near its GPUs";
    }
    return os::set_affinity(allowed) ? "" : "the system refused";
}

}  // namespace

JobResult run_here(const Job& job, Lease lease) {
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
    const auto adopt = [&](int pid) {
        try {
            lease.adopt(pid);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
            // It has ended already, or the disk is full. While berth lives, its children count.
        }
    };
    const std::vector<std::string> command = job.command.empty() ? lease.argv() : job.command;
    JobResult result = os::run_in_foreground({.arguments = command,
                                              .variables = lease.environment(),
                                              .inherited = lease.native_handle(),
                                              .on_start = adopt,
                                              .ends_tree = true});
    lease.release();
    if (!result.problem.empty()) {
        result.problem =
            text::format("cannot run '{}': {}", text::excerpt(command.front()), result.problem);
    }
    return result;
}

}  // namespace berth::jobs
