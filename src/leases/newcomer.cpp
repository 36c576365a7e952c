#include "leases/newcomer.hpp"

#include "leases/holding.hpp"
#include "leases/report.hpp"
#include "leases/usage.hpp"
#include "os/files.hpp"
#include "os/process_tree.hpp"
#include "os/system.hpp"
#include "placement/explain.hpp"
#include "support/text.hpp"

namespace berth::leases {
namespace {

constexpr std::size_t max_label = 200;

void find_parent(Request& request, const Store& store) {
    const std::string id = os::variable("BERTH_LEASE").value_or("");
    const auto parent = is_id(id) ? store.read(id) : std::nullopt;
    request.is_nested = parent && parent->holds();
    Record& record = request.record;
    if (request.is_nested && parent->account == record.account) {
        record.ancestors = parent->ancestors;
        record.ancestors.insert(record.ancestors.begin(), parent->id);
        record.arrived = std::max(record.arrived, parent->arrived + 1);
    }
}

}  // namespace

Request new_request(const Requirement& need, const ReserveOptions& how, const Store& store) {
    Request request{.need = need, .exclusive = how.exclusive};
    Record& record = request.record;
    record.processes = {identify(os::process_id()).value_or(ProcessId{os::process_id()})};
    for (const int pid : how.adopt) {
        adopt(record, pid);
    }
    record.pid_namespace = os::own_pid_namespace();
    record.user = os::variable("USER").value_or("").substr(0, max_label);
    record.label = text::excerpt(how.label, max_label);
    const std::string program =
        how.command.empty() ? os::real_path(os::own_program()).value_or("") : how.command;
    record.command = text::excerpt(os::name_of(program), max_label);
    record.need = text::excerpt(placement::describe_need(need), max_label);
    record.need = record.need.empty() ? "any device" : record.need;
    record.account = os::own_account();
    record.arrived = microseconds_now();
    find_parent(request, store);
    return request;
}

void account_for_use(Request& request, Records& records, Inventory& inventory) {
    const Record& own = request.record;
    // The request's own record may appear twice while it moves to a new file.
    std::erase_if(records, [&](const Record& each) {
        return each.arrived == own.arrived && each.processes == own.processes &&
               (each.id == own.id || !each.holds());
    });
    // Inside a lease, host memory is divided by reservations only, not by actual use.
    const bool counts_host_memory = !request.is_nested && (request.need.ram || request.need.model);
    request.own_use = attribute_use(records, inventory, own, counts_host_memory);
    std::map<std::string, std::string> users;
    for (Record& record : records) {
        if (record.holds()) {
            std::string& user = users[record.account];
            user = user.empty() ? user_of(record) : user;
            record.user = user;
        }
    }
}

std::optional<Resolution> refusal_for_damage(const Records& records, const Store& store) {
    const auto damage = find_damage(records, store);
    if (!damage) {
        return std::nullopt;
    }
    return Resolution{.reason = damage->message, .hints = {damage->hint}, .complete = false};
}

std::uint64_t round_among(const Record& record, const Records& records) {
    RecordList all;
    for (const Record& each : records) {
        all.push_back(&each);
    }
    return round_for(record, all);
}

}  // namespace berth::leases
