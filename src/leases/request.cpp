// No lock protects a decision. A request publishes its claim and then reads the store again. If two
// requests race, at least one sees the other's claim, and withdraws unless both fit. A claim counts
// as a lease as soon as it is written, even if its owner is then stopped.
#include "leases/request.hpp"

#include "core/device.hpp"
#include "core/runtime_names.hpp"
#include "leases/demand.hpp"
#include "leases/newcomer.hpp"
#include "leases/own_record.hpp"
#include "leases/usage.hpp"
#include "support/format.hpp"

#include <thread>

namespace berth::leases {
namespace {

using namespace std::chrono_literals;

/// How long a competing claim may stay undecided before a job that cannot wait treats it as a
/// lease.
constexpr auto longest_claim = 1s;

/// A driver may free an ended job's memory late. Wait this long before giving a model a smaller
/// placement.
constexpr auto time_to_free = 2s;
constexpr auto pause_for_driver = 200ms;

/// How long a failing driver may take to recover, before the need counts as impossible.
constexpr auto time_to_recover = 30s;

/// After the store was emptied, holders and earlier waiters get this long to restore their records.
constexpr auto time_to_restore = 1s;

/// How many times a request chooses again after a competitor took the same GPU, even though both
/// fit.
constexpr int max_second_choices = 3;

/// The queue ignores this process's own memory use up to this size.
constexpr Bytes noticeable_use = 64_MiB;

constexpr auto longest_back_off = 500ms;

/// Also matches `no_driver`, which is only a warning, because the kernel module may be reloading.
const Diagnostic* driver_fault(const Inventory& inventory) {
    const auto fault = std::ranges::find_if(inventory.diagnostics, [](const Diagnostic& each) {
        return (each.level == Level::error && !is_runtime_source(each.source)) ||
               (each.source == "nvml" && each.code == "no_driver");
    });
    return fault != inventory.diagnostics.end() ? &*fault : nullptr;
}

class LeaseRequest {
public:
    LeaseRequest(const Requirement& need, const ReserveOptions& how, const Prober& prober,
                 const std::string& job)
        : how_(how),
          prober_(prober),
          request_(new_request(need, how, store_)),
          own_(request_.record) {
        own_.job = job;
    }

    std::unique_ptr<Holding> run() {
        // A nested request never waits, because it could be waiting for its own parent lease.
        if (how_.wait > 0ms && !request_.is_nested) {
            wait_in_queue();
        } else {
            look_alone();
        }
        if (holding_) {
            return std::move(holding_);
        }
        if (how_.stop.stop_requested()) {
            throw Error(ErrorCode::cancelled, "the wait for a lease was stopped");
        }
        if (queue_) {
            const std::chrono::duration<double> waited = how_.wait;
            refusal_.reason = text::format("after {:g} s, {}", waited.count(), refusal_.reason);
        }
        throw Unsatisfied(std::move(refusal_));
    }

private:
    void wait_in_queue() {
        const os::Deadline deadline =
            arrived_ + std::min<std::chrono::milliseconds>(how_.wait, std::chrono::years(100));
        // Even a very short wait lasts until the first answer. A probe may have started just before
        // the request arrived, so allow for several probes.
        const os::Deadline last_answer =
            std::max(deadline, arrived_ + (prober_.options.timeout * 3) + 1s);
        join_queue();
        while (!holding_ && !how_.stop.stop_requested()) {
            const os::Deadline until = has_said_why_ ? deadline : last_answer;
            if (os::Clock::now() >= until) {
                break;
            }
            try {
                take_news(queue_->wait(std::min(until, look_again_at_), how_.stop));
            } catch (const Error& error) {
                // A job keeps its place in the queue even if the store is full.
                if (!own_.round || error.code() != ErrorCode::system) {
                    throw;
                }
                own_.stage = Stage::waiting;
                own_.parts.clear();
                look_again_at_ = os::Clock::now();
                std::this_thread::sleep_for(longest_back_off);
            }
        }
    }

    void take_news(WaitQueue::News news) {
        file_.touch();
        if (!file_.is_in_place() || !queue_->is_listening()) {
            queue_->stop_polling();
            file_.publish();
            std::this_thread::sleep_for(time_to_restore);
        } else if (news == WaitQueue::News::look_alone) {
            look_alone();
        } else if (os::Clock::now() >= look_again_at_) {
            look_again_at_ = os::Deadline::max();
            file_.advance(Stage::waiting, {});
            look_at_snapshot();
        } else if (news == WaitQueue::News::snapshot || has_missed_news_ || !has_said_why_) {
            look_at_snapshot();
        }
    }

    void join_queue() {
        own_.view = prober_.view();
        store_.prepare();
        queue_.emplace(store_, own_, prober_);
        // Compute the demand from the poller's last probe. Most waiters then never need a second
        // record.
        if (auto snapshot = queue_->snapshot();
            snapshot && driver_fault(snapshot->probe.inventory) == nullptr) {
            try {
                plan(snapshot->probe.inventory, snapshot->records);
            } catch (const Unsatisfied&) {  // NOLINT(bugprone-empty-catch): a new probe decides
            }
        }
        file_.publish();
    }

    void look_at_snapshot() {
        auto snapshot = queue_->snapshot();
        has_missed_news_ = !snapshot;
        if (snapshot && snapshot->probe.started >= own_.arrived &&
            !consider(std::move(*snapshot))) {
            std::this_thread::sleep_for(back_off_);
            back_off_ = std::min<os::Clock::duration>(back_off_ * 2, longest_back_off);
        }
    }

    /// Probes and reads the whole store, without a poller.
    void look_alone() {
        const auto read_store = [&] {
            Records records = store_.read();
            note_suspended(records);
            return records;
        };
        const bool gpus_are_leased =
            !prober_.cpu_only || std::ranges::any_of(store_.read(), leases_a_gpu);
        const MachineProbe probe{microseconds_now(), prober_.probe(failures_, gpus_are_leased)};
        failures_ = prober_.is_certain(probe.inventory) ? 0 : failures_ + 1;
        if (!file_.is_published()) {
            plan(probe.inventory, {});
            file_.publish();
        }
        const os::Deadline give_up_at = os::Clock::now() + longest_claim;
        for (std::chrono::microseconds pause = 200us;; pause *= 2) {
            Records records = read_store();
            store_.sweep(records);
            const bool has_rivals =
                std::ranges::count(records, Stage::claiming, &Record::stage) != 0;
            const Answer answer{.round = round_among(own_, records), .may_claim = true};
            const std::size_t total = records.size();
            const bool is_decided =
                consider({probe, std::move(records), answer, total}) && !has_rivals;
            if (holding_ || is_decided || os::Clock::now() > give_up_at) {
                return;
            }
            // Pause for a random time, so that competing requests do not collide again.
            std::this_thread::sleep_for(pause * (1 + (microseconds_now() % 4)));
        }
    }

    /// Computes the demand. Throws Unsatisfied if the probed machine could never meet it.
    void plan(Inventory inventory, Records records) {
        Demand demand = demand_of(request_.need, how_.exclusive, inventory);
        // A job that is waiting for a GPU must not move to the CPU just because a driver fails.
        const auto is_for_cpu = [](const Demand& each) {
            return each.groups == std::vector<std::vector<std::string>>{{"cpu"}};
        };
        const bool loses_gpus =
            own_.round ? !is_for_cpu(*best_demand_) : gpus_may_return(inventory);
        if (is_for_cpu(demand) && loses_gpus) {
            throw Unsatisfied({.reason = "the GPUs cannot be used now",
                               .complete = false,
                               .diagnostics = std::move(inventory.diagnostics)});
        }
        account_for_use(request_, records, inventory);
        const auto is_noticeable = [](const auto& each) {
            return each.second.bytes > noticeable_use || each.second.compute_processes != 0;
        };
        own_.uses_memory = std::ranges::any_of(request_.own_use, is_noticeable);
        own_.flexible = request_.need.model || own_.uses_memory;
        own_.machine = machine_digest(inventory);
        own_.demand = demand;
        best_demand_ = std::move(demand);
    }

    /// How long a job with no place in the queue waits for a failing driver to recover.
    [[nodiscard]] os::Deadline end_of_grace() const {
        return arrived_ + std::min<std::chrono::milliseconds>(how_.wait / 2, time_to_recover);
    }

    /// Whether a job that could run on the CPU should first wait for a failing driver.
    [[nodiscard]] bool gpus_may_return(const Inventory& inventory) const {
        const Diagnostic* fault = driver_fault(inventory);
        // A driver mismatch needs a reboot, so waiting does not help.
        return queue_ && !prober_.cpu_only && fault != nullptr && fault->level == Level::error &&
               fault->code != "driver_mismatch" && os::Clock::now() < end_of_grace();
    }

    /// Returns whether the demand is valid for this probe. Throws Unsatisfied if waiting cannot
    /// help.
    bool replan(const Snapshot& snapshot) {
        const Inventory& inventory = snapshot.probe.inventory;
        try {
            if (own_.machine != machine_digest(inventory)) {
                plan(inventory, snapshot.records);
            }
            own_.stalled = false;
        } catch (const Unsatisfied& refusal) {
            const Diagnostic* fault = driver_fault(inventory);
            const os::Deadline give_up =
                gpus_may_return(inventory) && refusal.resolution().rejected.empty()
                    ? end_of_grace()
                    : arrived_ + time_to_recover;
            const bool may_recover = !own_.round && fault != nullptr && os::Clock::now() < give_up;
            if (!own_.round && prober_.is_certain(inventory) && !may_recover) {
                throw;
            }
            look_again_at_ = may_recover ? give_up : look_again_at_;
            Resolution why = refusal.resolution();
            why.reason = fault != nullptr ? fault->message : why.reason;
            go_on_waiting(std::move(why));
            own_.stalled = true;
        }
        // A model's demand is saved later, once the decision shows whether it must be reduced.
        if (own_.stalled || !own_.round || !request_.need.model) {
            file_.save();
        }
        return !own_.stalled;
    }

    /// Returns false if a competing claim blocked the request.
    bool consider(Snapshot snapshot) {
        if (const Record* listed = find_record(snapshot.records, own_.id)) {
            own_.times_overtaken = listed->times_overtaken;
        }
        const std::string asked_as = own_.id;
        if (!replan(snapshot) || (own_.id != asked_as && !own_.round)) {
            return queue_ || own_.id == asked_as;
        }
        if (!own_.round && !take_place(snapshot)) {
            return true;
        }
        if (auto refusal = refusal_for_damage(snapshot.records, store_)) {
            go_on_waiting(std::move(*refusal));
            return true;
        }
        Inventory inventory = snapshot.probe.inventory;
        account_for_use(request_, snapshot.records, inventory);
        Request request = request_;
        request.record.demand = *best_demand_;
        request.ahead = snapshot.answer.ahead;
        Decision decision = decide(inventory, snapshot.records, request);

        const bool is_cleared = snapshot.answer.may_claim && snapshot.probe.started >= own_.granted;
        if (decision.starts() && (is_cleared || !queue_) && has_settled(decision)) {
            return claim(std::move(decision), std::move(snapshot.probe.inventory));
        }
        if (queue_) {
            own_.demand = decision.demand;
            file_.save();
        }
        if (!decision.starts()) {
            settled_at_.reset();
            go_on_waiting(std::move(decision.resolution));
        }
        return true;
    }

    bool take_place(const Snapshot& snapshot) {
        if (!snapshot.answer.round) {
            return false;
        }
        const auto holders =
            static_cast<std::size_t>(std::ranges::count_if(snapshot.records, &Record::holds));
        // Waiters that arrived later do not count towards the limit.
        if (snapshot.answer.ahead ? holders + *snapshot.answer.ahead >= max_records
                                  : snapshot.total > max_records) {
            throw Error(
                ErrorCode::system,
                text::format("{} already has {} holders and waiters", store_.folder(), max_records),
                "start fewer jobs at a time");
        }
        own_.round = snapshot.answer.round;
        file_.save();
        return true;
    }

    /// Before a model accepts a smaller placement, the driver gets time to free memory.
    bool has_settled(const Decision& decision) {
        if (!decision.is_reduced || !queue_) {
            return true;
        }
        const os::Deadline now = os::Clock::now();
        settled_at_ = settled_at_.value_or(
            now + std::min<std::chrono::milliseconds>(how_.wait / 2, time_to_free));
        look_again_at_ = now < *settled_at_ ? std::min(now + pause_for_driver, look_again_at_)
                                            : os::Deadline::max();
        return now >= *settled_at_;
    }

    void go_on_waiting(Resolution why) {
        refusal_ = std::move(why);
        if (queue_ && !std::exchange(has_said_why_, true) && how_.on_wait) {
            how_.on_wait(refusal_.reason);
        }
    }

    bool claim(Decision decision, Inventory inventory) {
        const auto overtake = [&](const Record* each) { return store_.overtake(*each); };
        if (!std::ranges::all_of(decision.overtaken, overtake)) {
            file_.advance(Stage::waiting, {});
            return false;
        }
        file_.advance(Stage::claiming, decision.parts);
        std::optional<Records> checked = queue_ ? queue_->records_after_claim() : std::nullopt;
        Records records = checked ? std::move(*checked) : store_.read();
        account_for_use(request_, records, inventory);
        if (!file_.is_in_place() || refusal_for_damage(records, store_) ||
            !capacity_for(inventory, records, request_).admits(decision.parts) ||
            should_choose_again(decision, inventory, std::move(records))) {
            file_.advance(Stage::waiting, {});
            return false;
        }
        file_.advance(Stage::held, decision.parts);
        store_.forget_overtakes(own_);
        if (!inventory.complete && is_cpu(decision.resolution.devices.front())) {
            // A driver that did not answer in time may have GPUs. Hide them from the job.
            decision.resolution.environment.emplace("CUDA_VISIBLE_DEVICES", "");
            decision.resolution.environment.emplace("ROCR_VISIBLE_DEVICES", "");
        }
        holding_ = std::make_unique<Holding>(store_, own_, file_.take_file(),
                                             std::move(decision.resolution));
        return true;
    }

    /// Whether to choose again, because an unexpected earlier claim is on one of the chosen GPUs
    /// and another GPU may now be better.
    bool should_choose_again(const Decision& decision, const Inventory& inventory,
                             Records records) {
        std::erase_if(records, [&](const Record& each) {
            return each.stage == Stage::claiming &&
                   std::tie(each.granted, each.id) > std::tie(own_.granted, own_.id);
        });
        const Capacity room = capacity_for(inventory, records, request_);
        const bool has_less_room = std::ranges::any_of(decision.expected, [&](const auto& each) {
            return room.available(each.first) < each.second;
        });
        return has_less_room &&
               std::ranges::count_if(inventory.devices, is_gpu) > std::ssize(decision.expected) &&
               second_choices_++ < max_second_choices;
    }

    const ReserveOptions& how_;
    const Prober& prober_;
    const os::Deadline arrived_ = os::Clock::now();
    Store store_;
    Request request_;
    Record& own_;
    std::optional<Demand> best_demand_;  ///< The demand on an idle machine.
    std::unique_ptr<Holding> holding_;
    std::optional<WaitQueue> queue_;  ///< Empty for a job that cannot wait.
    OwnRecord file_{store_, own_, queue_};
    Resolution refusal_{.reason = "no answer came from the drivers or the queue",
                        .complete = false};
    bool has_said_why_ = false;
    bool has_missed_news_ = false;
    os::Deadline look_again_at_ = os::Deadline::max();
    std::optional<os::Deadline> settled_at_;
    int second_choices_ = 0;
    int failures_ = 0;
    os::Clock::duration back_off_ = 100us;
};

}  // namespace

Lease acquire(const Requirement& need, const ReserveOptions& how, const Prober& prober,
              const std::string& job) {
    return Holding::to_lease(LeaseRequest(need, how, prober, job).run());
}

}  // namespace berth::leases
