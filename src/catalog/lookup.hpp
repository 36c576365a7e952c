// Finds the catalog rows that match a device.
#pragma once

#include <berth/device.hpp>

#include "catalog/table.hpp"

namespace berth::catalog {

/// Removes the words that drivers and people may add or omit, so that "NVIDIA GeForce RTX 4090" and
/// "rtx4090" give the same result.
std::string simplify_name(std::string_view name);

/// Whether `simple_name` is a subsequence of `name`. Simplifying only drops letters, so this
/// cheaply rules out most names.
bool has_letters_of(std::string_view name, std::string_view simple_name);

/// The words that `simplify_name` keeps.
std::vector<std::string> name_words(std::string_view name);

/// Whether the row's name, or one of its aliases, simplifies to this.
bool has_name(const Row& row, const std::string& simple_name);

/// By PCI id and by name, narrowed by the compute units and memory that the driver reports.
Match match_device(const Device& device);

/// The row of instances.csv for a cloud instance type or GPU type, or null.
const Row* find_instance(std::string_view type);

/// `target` is a compute capability, a gfx target or a key such as "xe-hpg".
Match match_architecture(std::string_view target);

}  // namespace berth::catalog
