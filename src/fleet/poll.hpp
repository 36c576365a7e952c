#pragma once

#include "fleet/roster.hpp"

namespace berth::remote {

/// For a caller that asks again and again: what the nodes that are costly to ask, through `ssh`,
/// `sinfo` or `kubectl`, last said.
struct RecentResults {
    static constexpr std::chrono::seconds lifetime{15};

    std::map<std::string, std::pair<os::Deadline, Result>> by_node{};  ///< With when it expires.
};

/// Asks the nodes side by side, while `discover_here` runs on this thread. That may be empty.
Fleet gather(std::vector<Address> addresses, std::chrono::milliseconds timeout,
             const std::function<Inventory()>& discover_here, RecentResults* recent = nullptr);

}  // namespace berth::remote
