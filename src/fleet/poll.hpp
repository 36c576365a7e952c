#pragma once

#include "fleet/roster.hpp"

namespace berth::remote {

/// For a caller that polls: a cache of the answers from nodes that are expensive to query, through
/// `ssh`, `sinfo` or `kubectl`.
struct RecentResults {
    static constexpr std::chrono::seconds lifetime{15};

    /// Each result with its expiry time.
    std::map<std::string, std::pair<os::Deadline, Result>> by_node{};
};

/// Queries the nodes in parallel, while `discover_here` runs on this thread. `discover_here` may be
/// empty.
Fleet gather(std::vector<Address> addresses, std::chrono::milliseconds timeout,
             const std::function<Inventory()>& discover_here, RecentResults* recent = nullptr);

}  // namespace berth::remote
