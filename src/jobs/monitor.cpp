#include "jobs/monitor.hpp"

#include "core/device.hpp"
#include "jobs/gpu_readings.hpp"
#include "leases/usage.hpp"
#include "os/deadline.hpp"
#include "os/foreground.hpp"
#include "os/lock_files.hpp"
#include "os/process_tree.hpp"
#include "os/system.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace berth::jobs {
namespace {

using namespace std::chrono_literals;

/// A job is sampled less often as it gets older.
constexpr os::Clock::duration shortest_sampling_pause = 100ms;
constexpr os::Clock::duration longest_sampling_pause = 2s;
constexpr int age_per_pause = 4;

/// How long a finished job waits for the driver's helper process to exit.
constexpr auto time_to_close_driver = 100ms;

}  // namespace

struct Monitor::State {
    std::optional<std::chrono::milliseconds> time_limit;
    OverLimit over_limit;
    Options options;
    Listener listener;

    leases::Record lease{};
    std::map<std::string, std::string> gpu_names{};
    os::Deadline started{};

    std::mutex mutex{};
    std::condition_variable finished{};
    bool is_running = false;
    bool may_keep_driver = false;  ///< True only between two readings of the GPUs.
    std::atomic<bool> has_exited = false;
    Measurements measurements{};

    /// Returns false once the job has finished.
    bool sleep(std::unique_lock<std::mutex>& lock, os::Clock::duration pause) {
        return !finished.wait_for(lock, pause, [&] { return !is_running; });
    }

    /// Call it with the mutex held. finish() then waits, so a later job of this process is never
    /// killed by mistake.
    void end(Cause cause) {
        if (measurements.ended_by == Cause::none && !has_exited) {
            measurements.ended_by = cause;
        }
        if (is_running) {
            os::end_foreground_command();
        }
    }

    void enforce_time_limit() {
        std::unique_lock lock(mutex);
        if (sleep(lock,
                  std::min<std::chrono::milliseconds>(*time_limit, std::chrono::years(100)))) {
            end(Cause::time_limit);
        }
    }

    void sample_until_finished() {
        const auto since = std::chrono::system_clock::now();
        std::optional<GpuReadings> readings;
        std::unique_lock lock(mutex);
        while (sleep(lock, std::clamp((os::Clock::now() - started) / age_per_pause,
                                      shortest_sampling_pause, longest_sampling_pause))) {
            may_keep_driver = false;
            lock.unlock();
            Inventory inventory;
            if (!gpu_names.empty()) {
                if (!readings) {
                    readings.emplace(options);
                }
                inventory = readings->read(since).value_or(Inventory{});
            }
            const leases::Parts use = measure(std::move(inventory));
            lock.lock();
            may_keep_driver = readings.has_value();
            if (is_running) {
                take(use);
            }
        }
        lock.unlock();
        readings.reset();
        lock.lock();
        may_keep_driver = false;
        finished.notify_all();
    }

    [[nodiscard]] leases::Parts measure(Inventory inventory) const {
        // The lease's first process is berth itself.
        leases::Record job = lease;
        job.processes.erase(job.processes.begin());
        for (const int child : os::children_of(os::process_id())) {
            if (const auto state = os::state_of(child); state && !os::serves_jobs(child, *state)) {
                job.processes.push_back({child, state->started});
            }
        }
        if (std::ranges::count(job.parts, "cpu", &LeasedDevice::id) == 0) {
            job.parts.push_back({.id = "cpu"});
        }
        inventory.devices.push_back({.id = "cpu", .type = DeviceType::cpu});
        return leases::measure_use(std::move(job), inventory);
    }

    void take(const leases::Parts& use) {
        bool has_grown = false;
        for (const LeasedDevice& part : use) {
            const bool is_on_gpu = gpu_names.contains(part.id);
            std::optional<Bytes>& peak = is_on_gpu ? measurements.peak_vram : measurements.peak_ram;
            has_grown = has_grown || part.used_bytes > peak;
            peak = std::max(peak, part.used_bytes);
            measurements.went_over_vram |= is_on_gpu && part.overdrawn();
        }
        if (has_grown && listener.on_new_peak) {
            listener.on_new_peak(measurements);
        }
        const auto over = std::ranges::find_if(use, &LeasedDevice::overdrawn);
        if (over == use.end() || !measurements.overdraft.empty()) {
            return;
        }
        const auto gpu = gpu_names.find(over->id);
        measurements.overdraft = text::format(
            "{} of {}, over the {} that it reserved", to_string(over->used_bytes.value_or(Bytes{})),
            gpu != gpu_names.end() ? gpu->second : "host memory", to_string(over->promised_bytes));
        const bool kills = over_limit == OverLimit::kill;
        listener.on_message(text::concat("the job uses ", measurements.overdraft,
                                         kills ? ", so berth is stopping it" : ""));
        if (kills) {
            end(Cause::over_limit);
        }
    }
};

Monitor::Monitor(const Job& job, Options options, Listener listener)
    : state_(new State{job.time_limit, job.over_limit, std::move(options), std::move(listener)}) {}

void Monitor::start(leases::Record lease, const std::vector<Device>& devices) {
    const std::scoped_lock lock(state_->mutex);
    state_->lease = std::move(lease);
    for (const Device& device : devices) {
        if (is_gpu(device)) {
            state_->gpu_names[device.id] = short_name(device);
        }
    }
    state_->started = os::Clock::now();
    state_->is_running = true;
    if (state_->measurements.ended_by != Cause::none) {
        os::end_foreground_command();
        return;
    }
    if (state_->time_limit) {
        os::start_thread([state = state_] { state->enforce_time_limit(); });
    }
    if (!state_->lease.pid_namespace.empty()) {
        os::start_thread([state = state_] {
            try {
                state->sample_until_finished();
            } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the job goes on
            }
        });
    }
}

void Monitor::cancel() {
    const std::scoped_lock lock(state_->mutex);
    state_->end(Cause::cancelled);
}

void Monitor::note_exit() {
    state_->has_exited = true;
}

Measurements Monitor::finish() {
    std::unique_lock lock(state_->mutex);
    state_->is_running = false;
    state_->finished.notify_all();
    // Wait for the helper to exit. As an orphan, it would stay a zombie in a container whose init
    // process reaps no children.
    state_->finished.wait_for(lock, time_to_close_driver, [&] { return !state_->may_keep_driver; });
    return state_->measurements;
}

}  // namespace berth::jobs
