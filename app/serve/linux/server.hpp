// An HTTP/1.1 server on one thread. Only server.cpp sees Boost, which is slow to compile.
#pragma once

#include "serve/linux/channel.hpp"
#include "serve/message.hpp"

#include <chrono>

namespace berth::app::serve {

struct Address {
    std::string numeric{};
    bool is_loopback = false;
};

/// The first address of a name, IPv4 if it has one. Throws Error.
Address find_address(const std::string& host);

struct Service {
    std::string address{};  ///< Numeric.
    std::uint16_t port = 0;
    const Tls* tls = nullptr;
    std::chrono::milliseconds client_timeout{};
    Handler handler{};
    std::function<void(const std::string& url)> on_listening{};
};

/// Returns after SIGTERM or SIGINT, once unfinished replies are sent. Throws Error if it
/// cannot listen.
void serve_until_signal(const Service& service);

}  // namespace berth::app::serve
