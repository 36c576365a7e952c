#include "jobs/gpu_readings.hpp"

#include "core/json_input.hpp"
#include "core/json_output.hpp"
#include "discovery/discovery.hpp"
#include "discovery/sessions.hpp"
#include "leases/checked_file.hpp"
#include "leases/demand.hpp"
#include "os/background.hpp"
#include "os/notifier.hpp"
#include "os/process_tree.hpp"
#include "support/format.hpp"

#include <array>
#include <thread>

namespace berth::jobs {
namespace {

// Times are in microseconds. The CPU budget builds up while nothing is read, so a new job's first
// readings come quickly.
constexpr std::int64_t shortest_interval = 150'000;
constexpr std::int64_t most_budget = 40'000;
constexpr std::int64_t time_per_processor_time = 250;

/// Once a job is this old, it gets a reading each time its age doubles, even with no budget left.
constexpr std::int64_t first_sure_reading = 400'000;

/// If the keeper has not started a reading within this time, it is assumed to be suspended.
constexpr auto time_for_keeper = std::chrono::seconds(1);
constexpr auto keeper_check_interval = std::chrono::milliseconds(10);

// Lock numbers. The keeper also holds a lock whose number is derived from its view.
constexpr std::int64_t renewing_lock = 0;
constexpr std::int64_t keeper_lock = 1;

// Why the keeper is woken.
constexpr unsigned reading_wanted = 0;
constexpr unsigned job_ended = 1;

std::int64_t microseconds_at(std::chrono::system_clock::time_point time) {
    return std::chrono::floor<std::chrono::microseconds>(time.time_since_epoch()).count();
}

}  // namespace

/// The shared reading, stored in the cache folder.
class GpuReadings::SharedReading {
public:
    explicit SharedReading(Options options)
        : options_(std::move(options)),
          view_(leases::digest_of(text::concat(
              os::boot_identity().value_or(""), os::own_pid_namespace(),
              os::Machine::live().gpu_nodes(), os::variable("LD_LIBRARY_PATH").value_or("")))) {
        options_.wake = false;
        if (const auto folder = os::cache_folder(os::environment())) {
            // Only one digit of the view goes into the name, to keep the number of files small.
            path_ = text::format("{}/berth/{}/processes.{}", *folder, os::name_of(os::host_name()),
                                 view_[0]);
            os::make_folders(path_);
        }
    }

    [[nodiscard]] std::string locks_path() const { return path_.empty() ? "" : path_ + ".lock"; }
    [[nodiscard]] std::string notifier_path() const { return path_ + ".bell"; }

    [[nodiscard]] std::int64_t view_lock() const {
        return keeper_lock + 1 + text::integer<std::int64_t>(view_, 16).value_or(0);
    }

    /// In microseconds since 1970.
    [[nodiscard]] std::int64_t started() const { return started_; }
    [[nodiscard]] const std::string& json() const { return json_; }

    void load() {
        const std::string content = leases::read_checked(path_).value_or("");
        const auto [heading, json] = text::cut(content, '\n');
        if (const auto words = text::words(heading); words.size() == 3 && words[0] == view_) {
            started_ = text::integer<std::int64_t>(words[1]).value_or(0);
            budget_left_ = text::integer<std::int64_t>(words[2]).value_or(0);
            json_ = json;
        }
    }

    [[nodiscard]] bool is_due(std::int64_t job_started) const {
        const std::int64_t job_age =
            microseconds_at(std::chrono::system_clock::now()) - job_started;
        const bool is_owed = job_age >= first_sure_reading && age() > job_age / 2;
        return age() >= shortest_interval && (budget() > 0 || is_owed);
    }

    /// Does nothing if another job is renewing the reading, or has just done so.
    void renew(const std::shared_ptr<discovery::Sessions>& sessions) {
        std::optional<os::NumberedLocks> locks;
        try {
            locks.emplace(locks_path());
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): read without the lock
        }
        if (!locks || locks->try_lock(renewing_lock)) {
            load();
            if (age() >= shortest_interval) {
                read_gpus(sessions);
            }
        }
    }

private:
    /// The clock may have been set back.
    [[nodiscard]] std::int64_t age() const {
        return std::abs(microseconds_at(std::chrono::system_clock::now()) - started_);
    }

    [[nodiscard]] std::int64_t budget() const {
        return std::min(budget_left_ + (age() / time_per_processor_time), most_budget);
    }

    void read_gpus(const std::shared_ptr<discovery::Sessions>& sessions) {
        const auto time_used = [&] {
            return os::processor_time().count() +
                   (sessions ? sessions->processor_time().count() : 0);
        };
        const std::int64_t allowed = std::max<std::int64_t>(budget(), 0);
        const std::int64_t started = microseconds_at(std::chrono::system_clock::now());
        const std::int64_t before = time_used();
        const discovery::Extras extras{.only = {"nvml", "kfd"}, .sessions = sessions};
        Inventory gpus;
        for (Device& device : discovery::probe_machine(options_, extras).devices) {
            gpus.devices.push_back({.id = device.id, .processes = std::move(device.processes)});
        }
        // Clamped, because a job process that exits during the reading adds all of its CPU time.
        budget_left_ = allowed - std::clamp<std::int64_t>(time_used() - before, 0, 100'000);
        started_ = started;
        json_ = report_to_json(gpus);
        leases::write_checked(path_,
                              text::format("{} {} {}\n{}", view_, started_, budget_left_, json_));
    }

    Options options_;
    std::string view_;
    std::string path_;  ///< Empty where there is no cache folder.

    std::int64_t started_ = 0;
    std::int64_t budget_left_ = 0;  ///< Microseconds of CPU time left after that reading.
    std::string json_;
};

struct GpuReadings::Keeper {
    explicit Keeper(const std::string& locks_path) : locks(locks_path) {}

    /// Runs on its own thread, because younger jobs may need readings far more often than the
    /// keeper's own job.
    void answer_others(SharedReading reading) {
        for (os::WakeEvents events; notifier && !events[job_ended];) {
            os::wait_for_any(std::array{notifier->waitable()},
                             os::Clock::now() + std::chrono::hours(1));
            events = notifier->take();
            if (!events[reading_wanted] || events[job_ended]) {
                continue;
            }
            try {
                reading.renew(sessions);
            } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): they ask again
            }
            events |= notifier->take();  // the new reading also answers requests made meanwhile
        }
    }

    os::NumberedLocks locks;
    std::optional<os::Notifier> notifier;
    std::shared_ptr<discovery::Sessions> sessions = std::make_shared<discovery::Sessions>();
};

GpuReadings::GpuReadings(Options options)
    : reading_(std::make_unique<SharedReading>(std::move(options))) {}

GpuReadings::~GpuReadings() {
    if (keeper_ && keeper_->notifier) {
        keeper_->notifier->notify(job_ended);
        keeper_->sessions->end_all();
    }
}

bool GpuReadings::become_keeper() {
    if (keeper_) {
        return true;
    }
    try {
        auto keeper = std::make_shared<Keeper>(reading_->locks_path());
        if (!keeper->locks.try_lock(keeper_lock) ||
            !keeper->locks.try_lock(reading_->view_lock())) {
            return false;
        }
        os::remove_file(reading_->notifier_path());
        keeper->notifier.emplace(reading_->notifier_path());
        if (os::start_thread([keeper, reading = *reading_] { keeper->answer_others(reading); })) {
            keeper_ = std::move(keeper);
        }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is no folder to share
    }
    return keeper_ != nullptr;
}

bool GpuReadings::has_keeper() const {
    try {
        return os::NumberedLocks(reading_->locks_path()).is_locked(reading_->view_lock());
    } catch (const Error&) {
        return false;
    }
}

void GpuReadings::have_renewed() {
    const std::int64_t before = reading_->started();
    const os::Deadline give_up = os::Clock::now() + time_for_keeper;
    while (!become_keeper() && has_keeper() && os::Clock::now() < give_up) {
        os::notify(reading_->notifier_path(), reading_wanted);
        std::this_thread::sleep_for(keeper_check_interval);
        reading_->load();
        if (reading_->started() != before) {
            return;
        }
    }
    reading_->renew(keeper_ ? keeper_->sessions : nullptr);
}

std::optional<Inventory> GpuReadings::read(std::chrono::system_clock::time_point since) {
    reading_->load();
    if (reading_->is_due(microseconds_at(since))) {
        have_renewed();
    }
    if (reading_->started() < microseconds_at(since)) {
        return std::nullopt;
    }
    return report_from_json(reading_->json());
}

}  // namespace berth::jobs
