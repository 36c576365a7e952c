// The calls that the command, the C interface and Python make alike. Each takes settings whose
// model has been read.
#pragma once

#include <berth/fit.hpp>

#include "settings/settings.hpp"

namespace berth::settings {

/// The command's exit status, which the C interface returns too.
enum class Status : std::uint8_t { yes = 0, no = 1, bad_usage = 2, failure = 3, not_run = 125 };

Status status_of(const Resolution& resolution);
Status status_of(const Fit& answer);

/// Of jobs that were waited for.
Status status_of(const JobList& finished);
Status status_of(const Error& error);

/// Discovers for resolve(). A need that is invalid is refused before any driver is asked.
Inventory discover_for_need(const Settings& settings);

/// Discovers this machine and, unless something replaces it, the configured nodes.
Inventory discover_fleet(const Settings& settings);

/// Whether discover_fleet() asks the configured nodes.
bool asks_configured_nodes(const Settings& settings);

/// Discovers for `settings.device`, which may name a configured node.
Inventory discover_for_device(const Settings& settings);

/// fit() on the devices at the need's location, or fit_known_models() where no model is named.
Fit fit_at_location(const Inventory& inventory, const Settings& settings);

}  // namespace berth::settings
