// There is no lock around a decision. A request publishes its claim and then reads the store
// again. Of two rivals at least one sees the other, and withdraws unless both fit.
#include "leases/request.hpp"

#include "core/device.hpp"
#include "core/runtime_names.hpp"
#include "leases/demand.hpp"
#include "leases/newcomer.hpp"
#include "leases/usage.hpp"
#include "leases/wait_queue.hpp"
#include "support/format.hpp"

#include <thread>

namespace berth::leases {
namespace {

using namespace std::chrono_literals;

/// How long a rival's claim may stay undecided before a job that cannot wait takes it for a lease.
constexpr auto longest_claim = 1s;

/// A driver may free an ended job's memory late, which must not send the next model to the CPU.
constexpr auto time_to_free = 2s;
constexpr auto pause_for_driver = 200ms;

/// How long a driver that gives errors may take to recover, before the need counts as impossible.
constexpr auto time_to_recover = 30s;

/// After the store was emptied, holders must be back in it before anyone starts.
constexpr auto time_to_restore = 1s;

/// How often it gives way to a rival that took the same GPU, though both would fit.
constexpr int max_second_choices = 3;

/// What this process already uses only matters to the queue from this size on.
constexpr Bytes noticeable_use = 64_MiB;

bool has_driver_error(const Inventory& inventory) {
    return std::ranges::any_of(inventory.diagnostics, [](const Diagnostic& each) {
        return each.level == Level::error && !is_runtime_source(each.source);
    });
}

class LeaseRequest {
public:
    LeaseRequest(const Requirement& need, const ReserveOptions& how, const Prober& prober)
        : how_(how),
          prober_(prober),
          request_(new_request(need, how, store_)),
          own_(request_.record) {}
    LeaseRequest(const LeaseRequest&) = delete;
    LeaseRequest& operator=(const LeaseRequest&) = delete;

    ~LeaseRequest() {
        if (file_) {
            file_.reset();
            store_.forget_overtakes(own_);
        }
    }

    std::unique_ptr<Holding> run() {
        // Within another lease it never waits, since that lease may be what it would wait for.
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
        // However short the wait, it gets one answer. A probe may have begun just before it came.
        const os::Deadline last_answer =
            std::max(deadline, arrived_ + (prober_.options.timeout * 3) + 1s);
        join_queue();
        while (!holding_ && !how_.stop.stop_requested()) {
            const os::Deadline until = has_said_why_ ? deadline : last_answer;
            if (os::Clock::now() >= until) {
                break;
            }
            const WaitQueue::News news = queue_->wait(std::min(until, look_again_at_), how_.stop);
            if (!file_->is_in_place() || !queue_->is_listening()) {
                std::this_thread::sleep_for(time_to_restore);
                publish();
            } else if (news == WaitQueue::News::look_alone) {
                look_alone();
            } else if (os::Clock::now() >= look_again_at_) {
                look_again_at_ = os::Deadline::max();
                advance(Stage::waiting, {});
                look_at_snapshot();
            } else if (news == WaitQueue::News::snapshot || has_missed_news_ || !has_said_why_) {
                look_at_snapshot();
            }
            if (!holding_ && news == WaitQueue::News::none) {
                file_->touch();
            }
        }
    }

    void join_queue() {
        own_.view = prober_.view();
        store_.prepare();
        queue_.emplace(store_, own_, prober_);
        // The last probe of others tells the demand, which spares most waiters a second record.
        if (auto snapshot = queue_->snapshot();
            snapshot && !has_driver_error(snapshot->probe.inventory)) {
            try {
                plan(snapshot->probe.inventory, snapshot->records);
            } catch (const Unsatisfied&) {  // NOLINT(bugprone-empty-catch): a new probe decides
            }
        }
        publish();
    }

    /// Format 1 has the demand in a record's first line, so another demand takes a new record. It
    /// keeps its place in the queue.
    void publish() {
        const Record earlier = own_;
        Record moved = own_;
        moved.bell = queue_ ? new_id() : "";
        moved.times_overtaken = 0;
        auto file = store_.publish(moved);
        for (; moved.times_overtaken < earlier.times_overtaken; ++moved.times_overtaken) {
            static_cast<void>(store_.overtake(moved));
        }
        own_ = std::move(moved);
        file_.swap(file);
        if (file) {
            file.reset();
            store_.forget_overtakes(earlier);
        }
        if (queue_) {
            queue_->listen();
            queue_->report_change();
        }
    }

    void append() {
        file_->append(update_line(own_));
        if (queue_) {
            queue_->report_change();
        }
    }

    void advance(Stage stage, Parts parts) {
        own_.stage = stage;
        own_.parts = std::move(parts);
        own_.granted = std::max(microseconds_now(), own_.granted + 1);
        append();
    }

    void look_at_snapshot() {
        auto snapshot = queue_->snapshot();
        has_missed_news_ = !snapshot;
        if (snapshot && snapshot->probe.started >= own_.arrived) {
            consider(std::move(*snapshot));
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
        if (!file_) {
            plan(probe.inventory, {});
            publish();
        }
        const os::Deadline patience = os::Clock::now() + longest_claim;
        for (std::chrono::microseconds pause = 200us;; pause *= 2) {
            Records records = read_store();
            store_.sweep(records);
            const bool has_rivals =
                std::ranges::count(records, Stage::claiming, &Record::stage) != 0;
            const Answer answer{.round = round_among(own_, records), .may_claim = true};
            const std::size_t total = records.size();
            const bool is_decided =
                consider({probe, std::move(records), answer, total}) && !has_rivals;
            if (holding_ || is_decided || os::Clock::now() > patience) {
                return;
            }
            // Rivals pause for different times, so that they do not collide again.
            std::this_thread::sleep_for(pause * (1 + (microseconds_now() % 4)));
        }
    }

    /// Works out the demand. Throws Unsatisfied where the machine as probed could never meet it.
    void plan(Inventory inventory, Records records) {
        Demand demand = demand_of(request_.need, how_.exclusive, inventory);
        // A job that waits for a GPU does not go to the CPU because a driver fails.
        const auto is_for_cpu = [](const Demand& each) {
            return each.groups == std::vector<std::vector<std::string>>{{"cpu"}};
        };
        if (best_demand_ && is_for_cpu(demand) && !is_for_cpu(*best_demand_)) {
            throw Unsatisfied({.reason = "the GPUs that it waits for cannot be used now",
                               .complete = false,
                               .diagnostics = std::move(inventory.diagnostics)});
        }
        account_for_use(request_, records, inventory);
        const auto is_noticeable = [](const auto& each) {
            return each.second.bytes > noticeable_use || each.second.compute_processes != 0;
        };
        own_.flexible = request_.need.model || std::ranges::any_of(request_.own_use, is_noticeable);
        own_.machine = machine_digest(inventory);
        own_.demand = demand;
        best_demand_ = std::move(demand);
    }

    /// Returns whether the demand holds for this probe. Throws Unsatisfied where waiting is no use.
    bool replan(const Snapshot& snapshot) {
        const Inventory& inventory = snapshot.probe.inventory;
        if (own_.machine == machine_digest(inventory)) {
            return true;
        }
        try {
            plan(inventory, snapshot.records);
            publish();
            return true;
        } catch (const Unsatisfied& refusal) {
            const bool may_recover =
                has_driver_error(inventory) && os::Clock::now() < arrived_ + time_to_recover;
            if (!own_.round && prober_.is_certain(inventory) && !may_recover) {
                throw;
            }
            look_again_at_ =
                may_recover && !own_.round ? arrived_ + time_to_recover : look_again_at_;
            Resolution why = refusal.resolution();
            const auto fault =
                std::ranges::find(inventory.diagnostics, Level::error, &Diagnostic::level);
            why.reason = fault != inventory.diagnostics.end() ? fault->message : why.reason;
            go_on_waiting(std::move(why));
            return false;
        }
    }

    /// Returns false where a rival's claim was in the way.
    bool consider(Snapshot snapshot) {
        if (const Record* listed = find_record(snapshot.records, own_.id)) {
            own_.times_overtaken = listed->times_overtaken;
        }
        const std::string asked_as = own_.id;
        if (!replan(snapshot) || (own_.id != asked_as && !own_.round)) {
            return own_.id == asked_as;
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
        if (decision.demand != own_.demand && queue_) {
            own_.demand = decision.demand;
            publish();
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
        if (snapshot.total > max_records) {
            throw Error(
                ErrorCode::system,
                text::format("{} already has {} holders and waiters", store_.folder(), max_records),
                "start fewer jobs at a time");
        }
        own_.round = snapshot.answer.round;
        append();
        return true;
    }

    /// A model that would make do with less first gives the driver time to free memory.
    bool has_settled(const Decision& decision) {
        if (!decision.makes_do || !queue_) {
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
            advance(Stage::waiting, {});
            return false;
        }
        advance(Stage::claiming, decision.parts);
        std::optional<Records> checked = queue_ ? queue_->records_after_claim() : std::nullopt;
        Records records = checked ? std::move(*checked) : store_.read();
        account_for_use(request_, records, inventory);
        if (!file_->is_in_place() || refusal_for_damage(records, store_) ||
            !capacity_for(inventory, records, request_).admits(decision.parts) ||
            gives_way(decision, inventory, std::move(records))) {
            advance(Stage::waiting, {});
            return false;
        }
        advance(Stage::held, decision.parts);
        store_.forget_overtakes(own_);
        if (!inventory.complete && is_cpu(decision.resolution.devices.front())) {
            // A driver that was slow to answer may have GPUs, which the job must not see.
            decision.resolution.environment.emplace("CUDA_VISIBLE_DEVICES", "");
            decision.resolution.environment.emplace("ROCR_VISIBLE_DEVICES", "");
        }
        holding_ = std::make_unique<Holding>(store_, own_, std::move(file_),
                                             std::move(decision.resolution));
        return true;
    }

    /// Whether an earlier claim that it did not expect is on one of its GPUs, so that another GPU
    /// may be the better one now.
    bool gives_way(const Decision& decision, const Inventory& inventory, Records records) {
        std::erase_if(records, [&](const Record& each) {
            return each.stage == Stage::claiming &&
                   std::tie(each.granted, each.id) > std::tie(own_.granted, own_.id);
        });
        const Capacity room = capacity_for(inventory, records, request_);
        const bool is_surprised = std::ranges::any_of(decision.expected, [&](const auto& each) {
            return room.available(each.first) < each.second;
        });
        return is_surprised &&
               std::ranges::count_if(inventory.devices, is_gpu) > std::ssize(decision.expected) &&
               second_choices_++ < max_second_choices;
    }

    const ReserveOptions& how_;
    const Prober& prober_;
    const os::Deadline arrived_ = os::Clock::now();
    Store store_;
    Request request_;
    Record& own_;
    std::optional<Demand> best_demand_;  ///< What it would have on an idle machine.
    std::unique_ptr<Holding> holding_;
    std::optional<WaitQueue> queue_;  ///< Empty for a job that cannot wait.
    std::unique_ptr<os::LockFile> file_;
    Resolution refusal_{.reason = "no answer came from the drivers or the queue",
                        .complete = false};
    bool has_said_why_ = false;
    bool has_missed_news_ = false;
    os::Deadline look_again_at_ = os::Deadline::max();
    std::optional<os::Deadline> settled_at_;
    int second_choices_ = 0;
    int failures_ = 0;
};

}  // namespace

Lease acquire(const Requirement& need, const ReserveOptions& how, const Prober& prober) {
    return Holding::to_lease(LeaseRequest(need, how, prober).run());
}

}  // namespace berth::leases
