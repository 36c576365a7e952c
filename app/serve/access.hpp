// Access control: the token and the Host header.
#pragma once

#include "serve/message.hpp"
#include "serve/settings.hpp"

namespace berth::app::serve {

class Access {
public:
    /// Reads the token. Throws Error if it is invalid, or if it is missing on a non-loopback
    /// address.
    Access(const Settings& settings, bool on_loopback);

    [[nodiscard]] bool demands_token() const { return !token_.empty(); }

    /// Blocks DNS rebinding: a web page can point its name at 127.0.0.1, but Host still has that
    /// name.
    [[nodiscard]] bool accepts_host(const Request& request) const;

    /// The comparison's time depends only on the length of what the client sent.
    [[nodiscard]] bool accepts_token(const Request& request) const;

private:
    std::string token_;
    std::vector<std::string> hosts_;
    bool checks_host_;
};

}  // namespace berth::app::serve
