// Merges the nodes' answers into one inventory, and gives each node a unique name. It is pure.
//
// Two nodes are the same if they have the same name and the same `machine`. That is a hash of the
// kernel's boot id, so it differs between cloned virtual machines and changes at a reboot. Slurm
// reports no boot id, so there it is a hash of the node's name and, in a federation, the cluster's.
#pragma once

#include "fleet/answer.hpp"

namespace berth::remote {

/// If there is neither an answer nor a failure, the node timed out.
struct Result {
    Answer answer{};
    std::optional<Error> failure{};
};

/// How a node was reached.
struct Route {
    std::size_t address{};   ///< The index of the address.
    std::string own_name{};  ///< What the node, or its scheduler, calls it.
    std::map<std::string, Resource> resources{};
};

struct Fleet {
    Inventory inventory{};
    std::map<std::string, Route> routes{};  ///< By node name, for those that answered.

    /// The additional routes to nodes that were reached through more than one address.
    std::multimap<std::string, Route> other_routes{};

    /// Null if that address does not lead to the node.
    [[nodiscard]] const Route* route_through(std::size_t address, const std::string& node) const;
};

/// `results` has one entry for each address. If a node was reached twice, its first answer is kept.
Fleet assemble(Inventory here, const std::vector<Address>& addresses, std::vector<Result> results);

}  // namespace berth::remote
