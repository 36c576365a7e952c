// The host of an assumed machine, and the memory that an integrated GPU shares with it.
#pragma once

#include <berth/inventory.hpp>

namespace berth::catalog {

/// How much of the system's memory an integrated GPU may use by default.
Bytes gpu_share(const Device& gpu, Bytes system);

/// Memory is sold in GiB but labelled GB, so a whole number of GB is read as GiB.
Bytes as_sold(Bytes size);

/// Adds an idle CPU with that memory, and a diagnostic that says how fast it is assumed to be.
void add_assumed_host(Inventory& machine, Bytes ram);

}  // namespace berth::catalog
