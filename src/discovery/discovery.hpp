// Discovers one machine. This folder knows nothing about leases or other nodes.
#pragma once

#include <berth/discover.hpp>

#include "discovery/runner.hpp"

namespace berth::discovery {

/// Throws Error for options that are out of range or exclude each other.
void validate(const Options& options);

/// This machine, or the one under `options.root`.
os::Machine open_machine(const Options& options);

/// Turns the probes' reports into the finished inventory.
Inventory build_inventory(std::vector<Inventory> reports, const os::Machine& machine);

/// Opens the machine, runs the probes and builds the inventory. Leases are not counted yet.
Inventory probe_machine(const Options& options, const Extras& extras = {});

/// Reads a saved inventory, assumes devices or calls probe_machine(), according to the options.
/// Throws Error.
Inventory read_source(const Options& options, const Extras& extras = {});

/// Computes Node::machine from the kernel's boot id. Unknown if the id is empty.
std::optional<std::string> machine_of(std::string_view boot_id);

/// Whether files and variables show that this is a container.
bool in_container(const os::Machine& machine);

}  // namespace berth::discovery
