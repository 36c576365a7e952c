// Finds the models among a store's files, and reads them.
#pragma once

#include "models/readers/store.hpp"

namespace berth::models::readers {

/// Reads every variant, or those whose quantisation or file `selector` names. An unreadable variant
/// is skipped with a note, unless none would be left. Each variant's name is a selector that finds
/// it again.
std::vector<Header> read_variants(Store& store, std::string_view selector);

/// Reads the variant that a file belongs to.
Header read_variant_of(Store& store, const std::string& path);

}  // namespace berth::models::readers
