// The names of Ollama's models, and the ways in which people paste them.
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

/// Takes [HOST/][NAMESPACE/]MODEL[:TAG], and refers to it. Empty where Ollama would refuse it.
std::optional<OllamaName> parse_ollama_name(std::string_view written);

/// "ollama:NAME" for MODEL:TAG or the address of a page at ollama.com, unless a file has that name.
std::optional<std::string> as_ollama_reference(const std::string& written);

}  // namespace berth::models::readers
