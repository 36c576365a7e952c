// The result of querying one address, for every kind of node.
#pragma once

#include <berth/error.hpp>
#include <berth/inventory.hpp>

#include "fleet/address.hpp"
#include "os/http.hpp"
#include "os/process.hpp"

namespace berth::remote {

inline constexpr Bytes max_reply_size = 64_MiB;
inline constexpr std::size_t max_devices_per_node = 1024;
inline constexpr std::size_t max_text_size = 8192;

/// What to request from a cluster's scheduler to get a device like this one.
struct Resource {
    std::string name{};       ///< "gpu:a100", "nvidia.com/gpu", or a DRA device class.
    std::string driver{};     ///< Only for DRA, like `product`.
    std::string product{};    ///< Its productName.
    int units = 1;            ///< How many units of the resource make up the device.
    std::string scheduler{};  ///< The scheduler that allocates it, if not the default.
};

/// One machine. The node names in its inventory are set when it is added to the fleet.
struct Member {
    Node node{};
    Inventory inventory{};
    std::map<std::string, Resource> resources{};  ///< By device id.
};

/// One member, or all the members of a cluster.
using Answer = std::vector<Member>;

// Each of these throws Error. The codes `network` and `timed_out` mean that the node is offline.

Answer read_http_reply(const Address& address, const os::HttpReply& reply);
Answer ask_ssh(const Address& address, os::Deadline deadline);
Answer ask_ollama(const Address& address, os::Deadline deadline);
Answer ask_slurm(const Address& address, os::Deadline deadline);
Answer ask_kubernetes(const Address& address, os::Deadline deadline);

os::HttpRequest request_to(const Address& address, std::string_view route);

/// Throws unless the reply is complete and its status is 200.
void check_reply(const Address& address, const os::HttpReply& reply);

/// Parses another berth's inventory, and drops its entries for other nodes. Throws Error.
Member read_inventory(std::string_view json);

/// Throws Error if a string from a node is longer than `max_text_size`.
void check_length(std::string_view text);

/// Like check_length(), for every string in a JSON document.
void check_lengths(std::string_view json);

/// The command for a program on the PATH. Throws Error if the program is not found.
os::Command tool(std::string_view program, std::vector<std::string> arguments);

/// Throws Error unless the program exits in time with at most `max_reply_size` of output. A
/// non-zero status is not an error.
os::ProcessResult run_tool(const os::Command& command, os::Deadline deadline);

/// The last line that a failed program printed to standard error, or else its exit status.
std::string error_message_of(const os::Command& command, const os::ProcessResult& outcome);

}  // namespace berth::remote
