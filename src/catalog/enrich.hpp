// Fills in facts that drivers do not report, from rules and the catalog. Known facts are never
// changed.
#pragma once

#include <berth/device.hpp>

#include "catalog/table.hpp"

namespace berth::catalog {

/// Pure. docs/facts.md states the rules.
void enrich(Device& device);

/// Like enrich(), with the catalog rows already chosen.
void enrich_as(Device& device, const Match& product);

}  // namespace berth::catalog
