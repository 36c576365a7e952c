#pragma once

#include <string>
#include <string_view>

namespace berth::probes::runtimes {

struct OllamaAddress {
    std::string scheme = "http";
    std::string host = "127.0.0.1";
    int port = 11434;
    std::string path{};

    [[nodiscard]] std::string url() const;
    [[nodiscard]] bool is_loopback() const;
};

/// Parses OLLAMA_HOST as Ollama does. The variable is also the listening address, so "any address"
/// becomes the loopback.
OllamaAddress parse_ollama_host(std::string_view value);

}  // namespace berth::probes::runtimes
