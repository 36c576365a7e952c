// There is no lock around a decision. An applicant publishes its claim and then reads the store
// again. Of two rivals at least one sees the other, and withdraws unless both fit.
#include "leases/applicant.hpp"

#include "core/device.hpp"
#include "discovery/discovery.hpp"
#include "leases/demand.hpp"
#include "leases/hints.hpp"
#include "leases/parts.hpp"
#include "leases/report.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "placement/explain.hpp"
#include "support/format.hpp"

#include <thread>
#include <utility>

namespace berth::leases {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_label = 200;
constexpr std::size_t max_adopted = 64;
constexpr int max_first_probes = 3;

/// How long a rival's claim may stay undecided before it is taken for a lease.
constexpr auto longest_claim = 1s;

/// A driver may free an ended job's memory late, which must not send the next model to the CPU.
constexpr auto time_to_free = 2s;
constexpr auto pause_for_driver = 200ms;

std::string view_of(const Inventory& inventory, bool wakes) {
    std::string view = wakes ? "awake" : "asleep";
    for (const Device& device : inventory.devices) {
        view +=
            text::format(" {} {}", device.id, device.memory.total_bytes.value_or(Bytes{}).count());
        if (is_cpu(device) && device.memory.total_bytes != device.cpu.host_memory_bytes) {
            view += os::read_file("/proc/self/cgroup", (4_KiB).count()).value_or("");
        }
    }
    return text::format("{:x}", std::hash<std::string>{}(view));
}

}  // namespace

void adopt(Record& record, int pid) {
    if (record.processes.size() > max_adopted) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("a lease adopts {} processes at most", max_adopted));
    }
    const auto process = pid > 0 ? identify(pid) : std::nullopt;
    if (!process) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("{} is not a running process of this user's", pid));
    }
    record.processes.push_back(*process);
}

Applicant::Applicant(Requirement need, const ReserveOptions& how, Options options)
    : need_(std::move(need)), how_(how), options_(std::move(options)) {
    Record& record = holding_->record;
    record.processes = {identify(os::process_id()).value_or(ProcessId{os::process_id()})};
    for (const int pid : how.adopt) {
        adopt(record, pid);
    }
    record.pid_namespace = own_pid_namespace();
    record.user = os::variable("USER").value_or("").substr(0, max_label);
    record.label = text::excerpt(how.label, max_label);
    record.command =
        how.command.empty() ? os::real_path(os::own_program()).value_or("") : how.command;
    record.command = text::excerpt(os::name_of(record.command), max_label);
    record.account = os::own_account();

    probe();
    // Many jobs that start together can make a cold driver miss its deadline.
    for (int tries = 1; tries < max_first_probes && how.wait > options_.timeout * tries &&
                        !placement::is_certain(inventory_, need_) && !how.stop.stop_requested();
         ++tries) {
        probe();
    }
    record.demand = demand_of(need_, how.exclusive, inventory_);
    if (need_.model) {
        record.fallback =
            Room(inventory_).without_outsiders().place(record.demand).value_or(Parts{});
    }
    record.need = text::excerpt(placement::describe_need(need_), max_label);
    record.need = record.need.empty() ? "any device" : record.need;
    join_queue();
}

void Applicant::probe() {
    inventory_ = discovery::probe_machine(options_);
}

void Applicant::join_queue() {
    Record& record = holding_->record;
    if (!os::variable("BERTH_LEASE").value_or("").empty()) {
        records_ = store_.read();
        const Record* parent = enclosing_lease(records_);
        is_nested_ = parent != nullptr;
        if (is_nested_ && parent->account == record.account) {
            record.ancestors = parent->ancestors;
            record.ancestors.insert(record.ancestors.begin(), parent->id);
            record.arrived = parent->arrived + 1;
        }
    }
    // Nobody else knows what this process already uses, so then it must watch for itself.
    const Parts own_use = settle_accounts().own_use;
    const bool is_large = std::ranges::any_of(own_use, [&](const LeasedDevice& part) {
        const auto device = std::ranges::find(inventory_.devices, part.id, &Device::id);
        return part.used_bytes > 64_MiB && (!is_cpu(*device) || record.demand.ram != Bytes{});
    });
    record.view = view_of(inventory_, options_.wake == true) +
                  (is_large ? text::format("-{}", os::process_id()) : "");

    holding_->file = store_.publish(record);
    read_store();
    record.round = round_for(record, records_);
    holding_->file->append(update_line(record));
    store_.sweep(records_);
}

void Applicant::read_store() {
    holding_->file->touch();
    records_ = store_.read();
    const Record* own = find_record(records_, holding_->record.id);
    if (own == nullptr || !own->damage.empty()) {
        throw Error(ErrorCode::system, text::format("the record {} was removed, or cannot be read",
                                                    store_.record_path(holding_->record.id)));
    }
}

Applicant::Accounts Applicant::settle_accounts() const {
    Accounts accounts{.inventory = inventory_};
    const Record& own = holding_->record;
    std::ranges::copy_if(records_, std::back_inserter(accounts.others),
                         [&](const Record& each) { return each.holds() && each.id != own.id; });
    // As the last holder, of every device, it is given the use that no other lease covers.
    Record& everywhere = accounts.others.emplace_back(own);
    everywhere.stage = Stage::held;
    everywhere.parts.clear();
    for (const Device& device : inventory_.devices) {
        everywhere.parts.push_back({.id = device.id});
    }
    accounts.processes = attribute_use(accounts.others, accounts.inventory);
    accounts.own_use = std::move(accounts.others.back().parts);
    accounts.others.pop_back();
    return accounts;
}

Room Applicant::room_in(const Accounts& accounts) const {
    const Record* parent = parent_of(holding_->record, accounts.others);
    return parent != nullptr ? Room::within(*parent, accounts.others, accounts.inventory)
                             : Room::left_by(accounts.others, accounts.inventory);
}

Room Applicant::credited(Room room, const Accounts& accounts) const {
    for (const LeasedDevice& part : accounts.own_use) {
        const auto device = std::ranges::find(inventory_.devices, part.id, &Device::id);
        // Host memory within a lease is divided by promises alone.
        if (!is_nested_ || !is_cpu(*device)) {
            const auto count = accounts.processes.find({holding_->record.id, part.id});
            room.credit(part.id, part.used_bytes.value_or(Bytes{}),
                        count != accounts.processes.end() ? count->second : 0);
        }
    }
    return room;
}

Resolution Applicant::resolve_in(const Room& room, const Accounts& accounts) const {
    const Inventory view = seen_from(room, holding_->record.demand, accounts.inventory);
    // A job that is already on some GPUs is leased those, if they will do.
    Requirement in_place = need_;
    for (const LeasedDevice& part : accounts.own_use) {
        if (need_.only.empty() && accounts.processes.contains({holding_->record.id, part.id})) {
            in_place.only.push_back(part.id);
        }
    }
    Resolution choice = resolve(view, in_place);
    return choice.target || in_place.only == need_.only ? choice : resolve(view, need_);
}

Parts Applicant::fallback_in(const Room& drained, const Accounts& accounts) const {
    const Record& own = holding_->record;
    const Room room = credited(drained, accounts);
    Parts fresh = fallback_for(resolve_in(room, accounts), need_, own.demand, room);
    // It stays with the cards that are kept for it, unless others would give it more.
    if (room.admits(own.fallback) && room.take_the_same(own.fallback, fresh)) {
        return own.fallback;
    }
    return fresh;
}

std::optional<Parts> Applicant::choose(const Room& left, const Accounts& accounts,
                                       const Room* drained) {
    const Room room = credited(left, accounts);
    const Demand& demand = holding_->record.demand;
    const bool is_met = room.place(demand).has_value();
    if (!is_met && !need_.model) {
        return std::nullopt;
    }
    Resolution choice = resolve_in(room, accounts);
    Parts parts = parts_for(choice, need_, demand, room);
    makes_do_ = !is_met && drained != nullptr;
    if (parts.empty() ||
        (makes_do_ && !may_make_do(parts, fallback_, demand, room, credited(*drained, accounts)))) {
        return std::nullopt;
    }
    holding_->hints = hints_for(choice, need_, inventory_, makes_do_);
    holding_->devices = std::move(choice.devices);
    holding_->argv = std::move(choice.argv);
    holding_->environment = std::move(choice.environment);
    holding_->environment["BERTH_LEASE"] = holding_->record.id;
    // A relative path would name another store once the job changes its folder.
    if (!os::variable("BERTH_STATE_DIR").value_or("").empty()) {
        holding_->environment["BERTH_STATE_DIR"] = store_.folder();
    }
    return parts;
}

std::optional<Parts> Applicant::choose_in_turn(const Turns& turns, const Accounts& accounts,
                                               Line& overtaken) {
    auto parts = choose(turns.without_overtaking(), accounts, &turns.drained());
    if (parts || turns.blocked().empty()) {
        return parts;
    }
    parts = choose(turns.with_overtaking(), accounts, &turns.drained());
    std::ranges::copy_if(turns.blocked(), std::back_inserter(overtaken), [&](const Record* each) {
        return parts && each->times_overtaken < max_overtakes &&
               turns.with_overtaking().contends(*parts, each->demand);
    });
    return parts;
}

Applicant::Outcome Applicant::try_once(bool is_settled) {
    read_store();
    ready_.clear();
    if (find_damage(records_, store_)) {
        return Outcome::refused;
    }
    const Accounts accounts = settle_accounts();
    if (parent_of(holding_->record, accounts.others) != nullptr) {
        auto parts = choose(room_in(accounts), accounts, nullptr);
        return parts ? claim(std::move(*parts)) : Outcome::refused;
    }

    Turns turns(room_in(accounts), Room::drained_of(accounts.others, accounts.inventory));
    if (need_.model) {
        fallback_ = fallback_in(turns.drained(), accounts);
    }
    std::optional<Parts> parts;
    Line overtaken;
    std::size_t served = 0;
    bool is_ahead = true;
    for (const Record* waiter : in_order(records_)) {
        // Asking the kernel about each of a long queue would double the time of a handover.
        if (is_ahead || turns.is_affected_by(*waiter)) {
            note_suspended({&records_[static_cast<std::size_t>(waiter - records_.data())], 1});
        }
        if (waiter->id == holding_->record.id) {
            is_ahead = false;
            ahead_ = served;
            parts = choose_in_turn(turns, accounts, overtaken);
        }
        if (turns.serve(*waiter) && waiter->id != holding_->record.id) {
            ready_.push_back(waiter->id);
        }
        served += waiter->suspended ? 0U : 1U;
    }
    if (!parts) {
        return go_on_waiting(is_settled);
    }
    if (makes_do_ && !is_settled) {
        return Outcome::unsettled;
    }
    const auto overtake = [&](const Record* each) { return store_.overtake(*each); };
    return std::ranges::all_of(overtaken, overtake) ? claim(std::move(*parts)) : Outcome::collided;
}

Applicant::Outcome Applicant::go_on_waiting(bool is_settled) {
    Record& own = holding_->record;
    const Parts to_tell = fallback_to_tell(fallback_, own.fallback, spent_on_fallbacks_);
    if (to_tell == own.fallback) {
        return Outcome::refused;
    }
    if (to_tell.empty() && !is_settled) {
        return Outcome::unsettled;
    }
    own.fallback = to_tell;
    const std::string line = update_line(own);
    spent_on_fallbacks_ = spent_on_fallbacks_ + Bytes{line.size()};
    holding_->file->append(line);
    return Outcome::refused;
}

void Applicant::advance(Stage stage, Parts parts) {
    Record& record = holding_->record;
    record.stage = stage;
    record.parts = std::move(parts);
    record.granted = microseconds_now();
    holding_->file->append(update_line(record));
}

Applicant::Outcome Applicant::claim(Parts parts) {
    advance(Stage::claiming, parts);
    read_store();
    const Accounts accounts = settle_accounts();
    if (find_damage(records_, store_) || !credited(room_in(accounts), accounts).admits(parts)) {
        advance(Stage::waiting, {});
        return Outcome::collided;
    }
    advance(Stage::held, std::move(parts));
    return Outcome::granted;
}

bool Applicant::attempt() {
    const os::Deadline settled =
        os::Clock::now() + std::min<std::chrono::milliseconds>(how_.wait, time_to_free);
    Outcome outcome = try_beside_rivals(how_.wait == 0ms);
    while (outcome == Outcome::unsettled && !how_.stop.stop_requested()) {
        std::this_thread::sleep_for(pause_for_driver);
        probe();
        outcome = try_beside_rivals(os::Clock::now() >= settled);
    }
    return outcome == Outcome::granted;
}

Applicant::Outcome Applicant::try_beside_rivals(bool is_settled) {
    const os::Deadline patience = os::Clock::now() + longest_claim;
    for (std::chrono::microseconds pause = 200us;; pause *= 2) {
        const Outcome outcome = try_once(is_settled);
        const bool undecided = outcome == Outcome::collided ||
                               (how_.wait == 0ms &&
                                std::ranges::count(records_, Stage::claiming, &Record::stage) != 0);
        if (outcome == Outcome::granted || !undecided || os::Clock::now() > patience) {
            return outcome;
        }
        // Rivals pause for different times, so that they do not collide again.
        std::this_thread::sleep_for(pause * (1 + (microseconds_now() % 4)));
    }
}

Resolution Applicant::refusal() const {
    if (const auto damage = find_damage(records_, store_)) {
        return {.reason = damage->message, .hints = {damage->hint}, .complete = false};
    }
    const Accounts accounts = settle_accounts();
    const Room room = credited(room_in(accounts), accounts);
    Resolution answer = resolve_in(room, accounts);
    std::string reason = explain_wait(need_);
    std::string hint = "`berth leases` shows who holds and who waits";
    if (is_nested_) {
        reason = "the enclosing lease has no room for " + holding_->record.need;
        hint = "a nested run gets a part of what its parent has leased; without --vram, whole GPUs";
    } else if (ahead_ != 0) {
        const bool would_fit = room.place(holding_->record.demand).has_value();
        reason = would_fit ? "earlier jobs come first" : reason;
        reason += text::format("; {} ahead in the queue", text::counted(ahead_, "job"));
    } else if (accounts.others.empty()) {
        reason += "; processes outside berth are in the way";
        hint = "`berth top` shows them";
    }
    return {.reason = std::move(reason),
            .rejected = std::move(answer.rejected),
            .hints = {std::move(hint)},
            .complete = answer.complete,
            .diagnostics = std::move(answer.diagnostics)};
}

}  // namespace berth::leases
