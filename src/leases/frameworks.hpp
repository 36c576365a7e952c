// Sets variables that keep JAX, TensorFlow and PyTorch within a partial lease of a GPU. A variable
// that the user has set is never changed.
#pragma once

#include "leases/record.hpp"

#include <map>

namespace berth::leases {

using Variables = std::map<std::string, std::string>;

/// The fraction of a GPU's memory that a framework may take: the reservation minus the driver's
/// context. With several GPUs, it is the smallest fraction. Empty unless some GPU is partly leased.
std::optional<double> memory_share(const Parts& parts, const std::vector<Device>& devices);

/// The names of the variables that an enclosing lease has set.
std::vector<std::string> inherited_limits();

/// For JAX and TensorFlow, which ignore variables that they do not know.
void limit_frameworks(Variables& variables, std::optional<double> share);

/// Makes JAX and TensorFlow allocate memory only as needed, so that their use can be measured.
void allocate_on_demand(Variables& variables);

/// Only for PyTorch 2.10 and later. Older versions reject the setting.
void limit_pytorch(Variables& variables, double share);

}  // namespace berth::leases
