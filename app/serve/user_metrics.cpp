#include "serve/user_metrics.hpp"

#include "support/text.hpp"

#include <map>
#include <set>

namespace berth::app::serve {
namespace {

/// Keyed by the formatted labels, so that no series can appear twice.
using Sums = std::map<std::vector<std::string>, double>;

class UserLabels {
public:
    std::string of(std::string_view user) {
        // If an account has no local name, its leases show "alice (61001)". Only the number comes
        // from the kernel, and the account's processes show that number too.
        if (const auto opening = user.rfind('(');
            opening != std::string_view::npos && user.ends_with(')')) {
            user = user.substr(opening + 1, user.size() - opening - 2);
        }
        std::string written = label("user", user.empty() ? "(unknown)" : text::excerpt(user));
        if (seen_.size() < max_users) {
            seen_.insert(written);
        }
        return seen_.contains(written) ? written : label("user", "(others)");
    }

private:
    static constexpr std::size_t max_users = 100;
    std::set<std::string> seen_;
};

void add_sums(Exposition& out, std::string_view name, std::string_view help, const Sums& sums) {
    out.family(name, help);
    for (const auto& [labels, sum] : sums) {
        out.sample(sum, labels);
    }
}

void add_user_processes(Exposition& out, const std::vector<Device>& devices, UserLabels& users) {
    Sums counts;
    Sums used;
    for (const Device& device : devices) {
        const std::string where = label("device", device.id);
        for (const Process& process : device.processes.value_or(std::vector<Process>{})) {
            const std::string user = users.of(process.user.value_or(""));
            const char* const unless_leased = process.leased == false ? "no" : "unknown";
            ++counts[{where, user, label("kind", process.compute ? "compute" : "graphics"),
                      label("leased", process.leased == true ? "yes" : unless_leased)}];
            if (const Figure size = figure(process.used_bytes)) {
                used[{where, user}] += *size;
            }
        }
    }
    add_sums(out, "user_processes", "A user's processes on the device.", counts);
    add_sums(out, "user_memory_used_bytes", "The memory of a user's processes on the device.",
             used);
}

void add_user_leases(Exposition& out, const std::vector<LeaseRecord>& leases, UserLabels& users) {
    Sums counts;
    Sums promised;
    Sums overdrawn;
    for (const LeaseRecord& lease : leases) {
        const std::string user = users.of(lease.user);
        ++counts[{user, label("state", lease.state ? to_string(*lease.state) : "unknown")}];
        for (const LeasedDevice& part : lease.devices) {
            const std::vector labels{label("device", part.id), user};
            // A nested lease takes its memory from its parent, which is already counted.
            if (lease.state == LeaseState::held && !lease.parent) {
                promised[labels] += static_cast<double>(part.promised_bytes.count());
            }
            if (part.used_bytes) {
                overdrawn[labels] += part.overdrawn() ? 1 : 0;
            }
        }
    }
    add_sums(out, "user_leases", "A user's held and waiting leases.", counts);
    add_sums(out, "user_memory_leased_bytes", "The device's memory that a user has leased.",
             promised);
    add_sums(out, "user_overdrawn_leases",
             "A user's leases that use more of the device than they reserved.", overdrawn);
}

}  // namespace

void add_users(Exposition& out, const Inventory& own) {
    UserLabels users;
    add_user_processes(out, own.devices, users);
    add_user_leases(out, own.leases, users);
}

}  // namespace berth::app::serve
