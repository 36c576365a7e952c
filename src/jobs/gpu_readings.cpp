#include "jobs/gpu_readings.hpp"

#include "core/json_input.hpp"
#include "core/json_output.hpp"
#include "discovery/discovery.hpp"
#include "leases/checked_file.hpp"
#include "leases/demand.hpp"
#include "os/background.hpp"
#include "os/process_tree.hpp"
#include "support/format.hpp"

namespace berth::jobs {
namespace {

// In microseconds. What a quiet time has saved up lets a job's first readings come quickly.
constexpr std::int64_t shortest_interval = 150'000;
constexpr std::int64_t most_budget = 40'000;
constexpr std::int64_t time_per_processor_time = 250;

/// From this age on a job gets a reading whenever its age has doubled, whatever the budget.
constexpr std::int64_t first_sure_reading = 400'000;

std::int64_t microseconds_at(std::chrono::system_clock::time_point time) {
    return std::chrono::floor<std::chrono::microseconds>(time.time_since_epoch()).count();
}

}  // namespace

GpuReadings::GpuReadings(Options options)
    : options_(std::move(options)),
      view_(leases::digest_of(text::concat(os::boot_identity().value_or(""),
                                           os::own_pid_namespace(), os::Machine::live().gpu_nodes(),
                                           os::variable("LD_LIBRARY_PATH").value_or("")))) {
    options_.wake = false;
    if (const auto folder = os::cache_folder(os::environment())) {
        // One digit of the view keeps the number of files small.
        path_ = text::format("{}/berth/{}/processes.{}", *folder, os::name_of(os::host_name()),
                             view_[0]);
        os::make_folders(path_);
    }
}

void GpuReadings::load() {
    const std::string content = leases::read_checked(path_).value_or("");
    const auto [heading, json] = text::cut(content, '\n');
    if (const auto words = text::words(heading); words.size() == 3 && words[0] == view_) {
        latest_ = {text::integer<std::int64_t>(words[1]).value_or(0),
                   text::integer<std::int64_t>(words[2]).value_or(0), std::string(json)};
    }
}

std::optional<std::int64_t> GpuReadings::budget_if_due(std::int64_t job_started) const {
    const std::int64_t now = microseconds_at(std::chrono::system_clock::now());
    // The clock may have been set back.
    const std::int64_t age = std::abs(now - latest_.started);
    const std::int64_t budget =
        std::min(latest_.budget + (age / time_per_processor_time), most_budget);
    const bool is_owed = now - job_started >= first_sure_reading && age > (now - job_started) / 2;
    return age >= shortest_interval && (budget > 0 || is_owed)
               ? std::optional(std::max<std::int64_t>(budget, 0))
               : std::nullopt;
}

void GpuReadings::renew(std::int64_t budget) {
    const std::int64_t started = microseconds_at(std::chrono::system_clock::now());
    const auto before = os::processor_time();
    Inventory gpus;
    for (Device& device : discovery::probe_machine(options_, {.only = {"nvml", "kfd"}}).devices) {
        gpus.devices.push_back({.id = device.id, .processes = std::move(device.processes)});
    }
    // A process of the job that ends meanwhile adds all its time.
    const std::int64_t cost =
        std::min<std::int64_t>((os::processor_time() - before).count(), 100'000);
    latest_ = {started, budget - cost, report_to_json(gpus)};
    leases::write_checked(
        path_, text::format("{} {} {}\n{}", view_, started, latest_.budget, latest_.json));
}

std::optional<Inventory> GpuReadings::read(std::chrono::system_clock::time_point since) {
    load();
    if (budget_if_due(microseconds_at(since))) {
        std::optional<os::NumberedLocks> locks;
        try {
            locks.emplace(path_.empty() ? "" : path_ + ".lock");
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it then reads for itself
        }
        if (!locks || locks->try_lock(0)) {
            load();
            if (const auto budget = budget_if_due(microseconds_at(since))) {
                renew(*budget);
            }
        }
    }
    if (latest_.started < microseconds_at(since)) {
        return std::nullopt;
    }
    return report_from_json(latest_.json);
}

}  // namespace berth::jobs
