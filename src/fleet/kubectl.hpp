// Talking to a Kubernetes cluster through the user's own `kubectl`.
#pragma once

#include "core/json_reader.hpp"
#include "fleet/answer.hpp"

namespace berth::remote {

/// Prepends the arguments that select the node's context and namespace.
std::vector<std::string> kubectl_arguments(const Address& address,
                                           const std::vector<std::string>& arguments);

/// Returns kubectl's output. Throws Error, with the code `unsupported` if an object is not found.
std::string kubectl(const Address& address, const std::vector<std::string>& arguments,
                    os::Deadline deadline, std::string input = {});

/// Reads each item of a list of the API, a page at a time. `path` ends in ? or &.
void for_each_item(const Address& address, const std::string& path, os::Deadline deadline,
                   const std::function<void(json::Value)>& read);

/// Empty for null.
std::string text_of(json::Value value);

/// Parses "16Gi", "500m" or "1e3". Returns 0 for an invalid quantity.
double parse_quantity(std::string_view quantity);

}  // namespace berth::remote
