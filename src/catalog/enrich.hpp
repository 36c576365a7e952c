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

/// The memory that the driver reports or, if the catalog lacks that, the size that is advertised.
std::optional<Bytes> memory_of(const Match& product);

}  // namespace berth::catalog
