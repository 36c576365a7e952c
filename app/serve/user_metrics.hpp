// Usage by user. Processes and leases are summed by user, since they come and go too quickly to
// have series of their own.
#pragma once

#include <berth/inventory.hpp>

#include "serve/exposition.hpp"

namespace berth::app::serve {

void add_users(Exposition& out, const Inventory& own);

}  // namespace berth::app::serve
