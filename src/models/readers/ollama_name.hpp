// Parses Ollama model names, including pasted URLs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth::models::readers {

struct OllamaName {
    std::string_view host = "registry.ollama.ai";
    std::string_view owner = "library";
    std::string_view model{};
    std::string_view tag = "latest";
};

/// Parses [HOST/][NAMESPACE/]MODEL[:TAG]. The result points into `written`. Empty if Ollama would
/// reject the name.
std::optional<OllamaName> parse_ollama_name(std::string_view written);

/// Converts MODEL:TAG or an ollama.com URL to "ollama:NAME", unless a file has that name.
std::optional<std::string> as_ollama_reference(const std::string& written);

}  // namespace berth::models::readers
