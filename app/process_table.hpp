// Who is on each GPU, for `berth leases`, `show` and `top`.
#pragma once

#include "table.hpp"

#include <map>

#include <berth/inventory.hpp>

namespace berth::app {

/// The name to show for a lease: its label, or else its command.
std::string lease_title(const LeaseRecord& lease);

/// If an account is not in /etc/passwd, its processes show only "61001", but its leases show
/// "alice (61001)". This class gives the processes the longer name.
class UserNames {
public:
    explicit UserNames(const std::vector<LeaseRecord>& leases);

    [[nodiscard]] std::string of(const Process& process, const Device& device) const;

private:
    std::map<std::pair<std::string, std::string>, std::string> by_node_and_number_;
};

/// Returns an empty string if no process is listed.
std::string process_table(const Terminal& terminal, const Inventory& inventory, bool with_node);

}  // namespace berth::app
