#include "leases/poller.hpp"

#include "leases/demand.hpp"
#include "leases/usage.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "support/format.hpp"

#include <thread>

namespace berth::leases {
namespace {

using namespace std::chrono_literals;
using Duration = os::Clock::duration;

/// A driver may free a dead job's memory late, so the first probes after a change come quickly.
constexpr Duration first_pause = 50ms;
constexpr Duration shortest_idle_pause = 1s;
constexpr Duration longest_idle_pause = 15s;

/// Nothing announces the end of a process outside berth, so the poller keeps probing. It pauses
/// this many times as long as a probe takes.
constexpr int idle_time_per_probe = 200;

/// A pass over a long queue takes longer, so the poller collects more changes between passes.
constexpr Duration pause_per_record = 2us;

constexpr Duration recheck_interval = 500ms;
constexpr Duration unsettled_interval = 2ms;

/// If a waiter could start but does not, perhaps because its own probes fail, it is skipped for a
/// while.
constexpr Duration time_to_start = 10s;
constexpr Duration time_passed_over = 30s;
constexpr Duration time_non_member_passed_over = 5min;

/// This limit keeps the summary short. More waiters are cleared as soon as these have started.
constexpr std::size_t max_starters = 16;
constexpr std::size_t max_standing_by = 3;

std::uint64_t asked_at(const Record& waiter) {
    return std::max(waiter.arrived, waiter.granted);
}

std::shared_ptr<os::Notifier> replace_notifier(const std::string& path) {
    os::remove_file(path);
    return std::make_shared<os::Notifier>(path);
}

}  // namespace

Poller::Poller(const Store& store, Prober prober, std::string view)
    : store_(store),
      prober_(std::move(prober)),
      view_(std::move(view)),
      files_(store, view_),
      lock_(std::make_unique<os::LockFile>(files_.lock_path(), std::to_string(os::process_id()))),
      notifier_(replace_notifier(files_.notifier_path())),
      summary_(files_.read_summary().value_or(Summary{.last_left = microseconds_now()})),
      cache_(store, summary_.records),
      probe_(files_.read_probe()),
      pause_(first_pause) {
    // Discard a probe from the future: the clock was set back.
    if (probe_ && probe_->started > microseconds_now()) {
        probe_.reset();
    }
    if (probe_) {
        machine_ = machine_digest(probe_->inventory);
        next_probe_ += first_pause;
    }
}

Poller::~Poller() {
    const auto& records = cache_.records();
    const auto successor = std::find_if(records.rbegin(), records.rend(), [&](const Record* each) {
        return is_member(*each) && each->queues() && each->id != own_id_;
    });
    // Remove the name now, because the probe's thread may keep the notifier alive a little longer.
    if (notifier_->is_reachable()) {
        os::remove_file(files_.notifier_path());
    }
    notifier_.reset();
    lock_.reset();
    if (successor != records.rend()) {
        os::notify(store_.notifier_path(**successor), wake_to_take_over);
    }
}

void Poller::serve(const std::string& own_id) {
    own_id_ = own_id;
    std::this_thread::sleep_until(next_pass_);
    notifier_->take();
    bool changed = take_probe();
    changed = cache_.refresh() || changed;
    changed = recheck_the_front() || changed;
    changed = check_claims() || changed;
    if (changed) {
        assign_rounds();
        wake(summarise());
        next_pass_ = os::Clock::now() + (pause_per_record * static_cast<int>(summary_.total));
    }
}

bool Poller::take_probe() {
    if (!running_probe_.valid() || running_probe_.wait_for(0s) != std::future_status::ready) {
        return false;
    }
    probe_ = running_probe_.get();
    machine_ = machine_digest(probe_->inventory);
    is_probe_written_ = false;
    const bool is_certain = prober_.is_certain(probe_->inventory);
    const Duration took = os::Clock::now() - probe_began_;
    // If the driver needed the extended timeout, keep that timeout.
    if (!is_certain || took < prober_.options.timeout / 2) {
        failures_ = is_certain ? 0 : failures_ + 1;
    }
    const Duration idle_pause =
        std::clamp(took * idle_time_per_probe, shortest_idle_pause, longest_idle_pause);
    next_probe_ = os::Clock::now() + pause_;
    pause_ = std::min(pause_ * 4, is_certain ? idle_pause : shortest_idle_pause);
    return true;
}

bool Poller::recheck_the_front() {
    if (os::Clock::now() < next_recheck_) {
        return false;
    }
    next_recheck_ = os::Clock::now() + recheck_interval;
    lock_->touch();
    std::set<std::string> ids;
    for (const Record& record : summary_.records) {
        ids.insert(record.id);
    }
    for (const Record* record : cache_.records()) {
        if (record->suspended) {
            ids.insert(record->id);
        }
    }
    // A waiter that left just before this poller started may have removed the files.
    const bool lost_files = files_.forget_if_removed();
    is_probe_written_ = !probe_ || (is_probe_written_ && !lost_files);
    bool changed = summary_.total == 0 || lost_files;
    for (const std::string& id : ids) {
        changed = cache_.recheck(id) || changed;
    }
    for (const auto& [id, starter] : starters_) {
        if (starter.cleared_at && os::Clock::now() > *starter.cleared_at + time_to_start) {
            cache_.pass_over(
                id, os::Clock::now() +
                        (starter.is_member ? time_passed_over : time_non_member_passed_over));
            changed = true;
        }
    }
    return changed;
}

/// A refresh that starts after a claim was read is sure to see every earlier claim.
bool Poller::check_claims() {
    std::map<std::string, std::uint64_t> claims;
    for (const Record* record : cache_.records()) {
        if (record->stage == Stage::claiming && is_member(*record)) {
            claims[record->id] = record->granted;
        }
    }
    has_unchecked_claims_ = false;
    if (claims == checked_claims_) {
        return false;
    }
    checked_claims_ = std::move(claims);
    has_unchecked_claims_ = !checked_claims_.empty() && cache_.refresh();
    return true;
}

void Poller::assign_rounds() {
    RecordList newcomers;
    const auto& records = cache_.records();
    // Records without a round sort last.
    for (auto record = records.rbegin(); record != records.rend() && !(*record)->round; ++record) {
        if (is_member(**record) && !(*record)->demand.groups.empty()) {
            newcomers.push_back(*record);
        }
    }
    const RecordList all =
        newcomers.empty() ? RecordList{} : RecordList(records.begin(), records.end());
    std::ranges::reverse(newcomers);
    for (const Record* newcomer : newcomers) {
        cache_.set_round(newcomer->id, round_for(*newcomer, all));
    }
}

bool Poller::may_claim(const Record& waiter, Scheduler::Turn turn,
                       std::map<std::string, Starter>& starters) {
    std::uint64_t after = std::max(asked_at(waiter), summary_.last_left);
    if (turn != Scheduler::Turn::starts) {
        return turn == Scheduler::Turn::blocked && waiter.flexible && probe_->started >= after;
    }
    // Remember which probe the waiter needs, so that later departures do not make it wait for
    // another.
    const auto known = starters_.find(waiter.id);
    Starter& starter = starters[waiter.id] =
        known != starters_.end() ? known->second : Starter{after, is_member(waiter)};
    after = std::max(starter.needs_probe_after, asked_at(waiter));
    probe_wanted_after_ = std::max(probe_wanted_after_, is_member(waiter) ? after : 0);
    if (probe_->started >= after && !starter.cleared_at) {
        starter.cleared_at = os::Clock::now();
    }
    return probe_->started >= after;
}

std::string Poller::news_for(const Record& waiter, const Answer& answer, bool is_listed) const {
    if (!probe_ || probe_->started < asked_at(waiter) || waiter.suspended) {
        return {};
    }
    if (answer.may_claim || (is_listed && waiter.flexible)) {
        return text::format("{} {} {}", probe_->started, answer.may_claim, waiter.granted);
    }
    return cache_.lacks_round(waiter) || waiter.machine != machine_ || waiter.stalled ? machine_
                                                                                      : "";
}

std::vector<Poller::Call> Poller::summarise_holders() {
    if (cache_.take_departure()) {
        summary_.last_left = microseconds_now();
        probe_wanted_after_ = std::max(probe_wanted_after_, summary_.last_left);
        pause_ = first_pause;
    }
    summary_ = {.total = cache_.records().size(), .last_left = summary_.last_left};
    std::vector<Call> calls;
    for (const Record* record : cache_.records()) {
        if (record->holds() || !record->damage.empty()) {
            summary_.records.push_back(*record);
        }
        if (const auto claim = checked_claims_.find(record->id);
            record->stage == Stage::claiming && claim != checked_claims_.end()) {
            summary_.answers.push_back({.id = record->id, .checked_claim = claim->second});
            calls.push_back({record, text::format("claim {}", claim->second)});
        }
    }
    return calls;
}

Scheduler::Turn Poller::turn_of(const Record& waiter, Scheduler& scheduler) const {
    if (!probe_ || (waiter.stalled && !is_member(waiter))) {
        return Scheduler::Turn::ignored;
    }
    const Scheduler::Turn turn = scheduler.serve(waiter);
    // The waiters ahead of it may be waiting for memory that it already uses.
    const bool may_hold_others_up = waiter.uses_memory && !waiter.suspended && is_member(waiter);
    return turn == Scheduler::Turn::ignored && may_hold_others_up ? Scheduler::Turn::blocked : turn;
}

std::vector<Poller::Call> Poller::summarise() {
    std::vector<Call> calls = summarise_holders();
    Inventory inventory = probe_ ? probe_->inventory : Inventory{};
    attribute_use(summary_.records, inventory);
    Scheduler scheduler(Capacity::left_by(summary_.records, inventory),
                        Capacity::drained_of(summary_.records, inventory));

    std::map<std::string, Starter> starters;
    std::size_t ahead = 0;
    const Record* previous = nullptr;
    for (const Record* waiter : cache_.records()) {
        if (waiter->holds() || !waiter->damage.empty()) {
            continue;
        }
        const auto turn =
            starters.size() < max_starters ? turn_of(*waiter, scheduler) : Scheduler::Turn::ignored;
        const bool is_listed = turn != Scheduler::Turn::ignored;
        // A waiter that is moving to a new record briefly has two.
        const bool is_twin = previous != nullptr && previous->arrived == waiter->arrived &&
                             previous->demand != waiter->demand && !previous->suspended;
        ahead -= is_twin ? 1U : 0U;
        previous = waiter;
        Answer answer{.round = waiter->round,
                      .ahead = ahead,
                      .may_claim = is_listed && may_claim(*waiter, turn, starters)};
        ahead += waiter->suspended ? 0U : 1U;
        if (is_listed) {
            summary_.records.push_back(*waiter);
        }
        if (!is_member(*waiter)) {
            continue;
        }
        probe_wanted_after_ = std::max(probe_wanted_after_, asked_at(*waiter));
        std::string news = news_for(*waiter, answer, is_listed);
        if (!news.empty() && !waiter->demand.groups.empty()) {
            answer.id = waiter->id;
            summary_.answers.push_back(std::move(answer));
        }
        if (!news.empty() || (is_listed && calls.size() < max_starters)) {
            calls.push_back({waiter, std::move(news)});
        }
    }
    starters_ = std::move(starters);
    return calls;
}

void Poller::wake(const std::vector<Call>& calls) {
    // If there is no other waiter, skip writing the files.
    bool is_written = true;
    const auto is_another_member = [&](const Record* each) {
        return each->stage != Stage::held && each->id != own_id_ && is_member(*each);
    };
    if (std::ranges::any_of(cache_.records(), is_another_member)) {
        is_probe_written_ = is_probe_written_ || files_.write(*probe_);
        is_written = files_.write(summary_) && is_probe_written_;
    }
    std::map<std::string, std::string> told;
    std::set<std::string> standing_by;
    for (const auto& [waiter, news] : calls) {
        const bool is_own = waiter->id == own_id_;
        if (!news.empty()) {
            told[waiter->id] = news;
        }
        if (!news.empty() && news != told_[waiter->id]) {
            os::notify(store_.notifier_path(*waiter),
                       is_written || is_own ? wake_to_look : wake_to_look_alone);
        }
        if (news.empty() && !is_own && standing_by.size() < max_standing_by) {
            standing_by.insert(waiter->id);
            if (!standing_by_.contains(waiter->id)) {
                os::notify(store_.notifier_path(*waiter), wake_to_stand_by);
            }
        }
    }
    told_ = std::move(told);
    standing_by_ = std::move(standing_by);
}

os::Deadline Poller::prepare_to_sleep() {
    const os::Deadline now = os::Clock::now();
    const bool is_wanted = !probe_ || probe_->started < probe_wanted_after_ || now >= next_probe_;
    if (is_wanted && !running_probe_.valid()) {
        start_probe();
    }
    if (has_unchecked_claims_) {
        return now;
    }
    const os::Deadline due =
        std::min(next_recheck_, running_probe_.valid() ? next_recheck_ : next_probe_);
    return cache_.is_unsettled() ? std::min(due, now + unsettled_interval) : due;
}

/// The probe runs on a thread, so that a slow driver does not delay claim checks or new arrivals.
void Poller::start_probe() {
    // The clock may have been set back since a waiter asked.
    const std::uint64_t started = std::max(microseconds_now(), probe_wanted_after_);
    auto task = std::make_shared<std::packaged_task<MachineProbe()>>(
        [started, prober = prober_, failures = failures_,
         gpus_are_leased = std::ranges::any_of(summary_.records, leases_a_gpu)] {
            return MachineProbe{started, prober.probe(failures, gpus_are_leased)};
        });
    running_probe_ = task->get_future();
    probe_began_ = os::Clock::now();
    const auto run = [task, poller = std::weak_ptr(notifier_)] {
        (*task)();
        if (const auto notifier = poller.lock()) {
            notifier->notify(wake_to_look);
        }
    };
    if (!os::start_thread(run)) {
        run();
    }
}

}  // namespace berth::leases
