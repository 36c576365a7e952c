// The runtimes that berth looks for.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace berth {

std::span<const std::string_view> runtime_names();

/// berth's name for a runtime that people know by another, such as PyTorch. Others are unchanged.
std::string_view own_runtime_name(std::string_view written);

/// The runtime whose name, or other name, is a letter or two away. Empty for a right name.
std::optional<std::string_view> runtime_meant_by(std::string_view slip);

/// Whether the probe of that name tells of runtimes, and not of devices.
bool is_runtime_source(std::string_view source);

}  // namespace berth
