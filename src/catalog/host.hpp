// The host of an assumed machine, and the memory that an integrated GPU shares with it.
#pragma once

#include <berth/inventory.hpp>

namespace berth::catalog {

/// What a system with that much memory lets its integrated GPU use, by default.
Bytes gpu_share(const Device& gpu, Bytes system);

/// Memory is sold in GiB and labelled GB, so a whole number of GB gives that many GiB.
Bytes as_sold(Bytes size);

/// Adds an idle CPU with that memory, and a diagnostic that says how fast it is assumed to be.
void add_assumed_host(Inventory& machine, Bytes ram);

}  // namespace berth::catalog
