// Reads the JSON files that accompany safetensors weights.
#pragma once

#include <berth/bytes.hpp>

#include "models/header.hpp"

namespace berth::models::readers {

inline constexpr Bytes max_config_size = 8_MiB;
inline constexpr Bytes max_index_size = 64_MiB;

/// Adds each value of a JSON object that `metadata` lacks, with `prefix` before its key.
void add_config(Metadata& metadata, std::string json, const std::string& prefix = {});

/// Copies the members of a multimodal model's text config to the top level.
void lift_text_config(Metadata& metadata);

/// The files that an index names, sorted and without duplicates. All are inside the index's folder.
std::vector<std::string> files_of_index(std::string_view json);

}  // namespace berth::models::readers
