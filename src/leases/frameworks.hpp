// Variables that keep JAX, TensorFlow and PyTorch inside a part of a GPU. None that the user has
// set is changed.
#pragma once

#include "leases/record.hpp"

#include <map>

namespace berth::leases {

using Variables = std::map<std::string, std::string>;

/// The share of a GPU's memory that a framework may take: the least of the parts' promises, less
/// the driver's context. Empty unless some GPU is leased in part.
std::optional<double> memory_share(const Parts& parts, const std::vector<Device>& devices);

/// The names of the variables that a lease around this process has set.
std::vector<std::string> inherited_limits();

/// For JAX and TensorFlow, which ignore what they do not know.
void limit_frameworks(Variables& variables, std::optional<double> share);

/// Makes those two take memory only as they need it, so that it can be measured.
void allocate_on_demand(Variables& variables);

/// Only for PyTorch 2.10 and later. An older one refuses the key.
void limit_pytorch(Variables& variables, double share);

}  // namespace berth::leases
