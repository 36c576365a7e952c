#pragma once

#include <berth/inventory.hpp>

#include "table.hpp"

namespace berth::app {

/// A row for each waiter, and for each device of each holder.
Table lease_table(const Inventory& inventory);

}  // namespace berth::app
