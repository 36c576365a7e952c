// Bytes to and from a client, plain or through TLS, without ever blocking.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace berth::app::serve {

struct Transfer {
    enum class Result : std::uint8_t { moved, wants_read, wants_write, ended };

    Result result{};
    std::size_t size = 0;
};

/// Does not own its socket. The socket must be non-blocking.
class Channel {
public:
    virtual ~Channel() = default;

    virtual Transfer read(std::span<char> buffer) = 0;

    /// Sends the start of `first` followed by `second`.
    virtual Transfer write(std::string_view first, std::string_view second) = 0;

    /// Tells the client that nothing more will be written.
    virtual void finish() = 0;
};

std::unique_ptr<Channel> plain_channel(int socket);

/// A certificate and its key. The system's OpenSSL is loaded here, on first use: linking it
/// would slow every start of berth, and a copy linked in would miss the system's security fixes.
class Tls {
public:
    /// Throws Error.
    Tls(const std::string& certificate_file, const std::string& key_file);

    /// Null if OpenSSL is out of memory.
    [[nodiscard]] std::unique_ptr<Channel> channel(int socket) const;

private:
    std::shared_ptr<void> context_;
};

}  // namespace berth::app::serve
