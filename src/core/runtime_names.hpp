// The runtimes that berth looks for.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

namespace berth {

inline constexpr auto known_runtimes = std::to_array<std::string_view>(
    {"ollama", "llama.cpp", "onnx", "python", "torch", "jax", "vllm"});

inline std::span<const std::string_view> runtime_names() {
    return known_runtimes;
}

/// Turns an alias such as "PyTorch" into berth's name, "torch". Returns any other name unchanged.
std::string_view own_runtime_name(std::string_view written);

/// For a misspelt name, the runtime whose name or alias is closest. Empty for a correct name.
std::optional<std::string_view> runtime_meant_by(std::string_view slip);

/// Whether the probe of that name reports runtimes instead of devices.
bool is_runtime_source(std::string_view source);

}  // namespace berth
