// Requests and replies, independent of the HTTP library.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace berth::app::serve {

struct Request {
    std::string_view method{};
    std::string_view path{};
    std::string_view query{};
    std::optional<std::string_view> host{};
    std::string_view authorization{};
    std::string_view body{};
};

// NOLINTNEXTLINE(performance-enum-size)
enum class Status : int {
    ok = 200,
    bad_request = 400,
    unauthorized = 401,
    forbidden = 403,
    not_found = 404,
    method_not_allowed = 405,
    content_too_large = 413,
    headers_too_large = 431,
    internal_error = 500,
    unavailable = 503,
};

/// Nothing that a client, a driver or a node wrote goes into a header.
struct Reply {
    Status status = Status::ok;
    std::string_view content_type = "application/json";
    std::string_view headers{};  ///< Extra headers, each ending in CRLF.

    /// Shared, so that a snapshot is never copied for a client.
    std::shared_ptr<const std::string> body{};
};

using Handler = std::function<Reply(const Request&)>;

/// A reply whose body is berth's JSON for an error.
Reply refusal(Status status, const std::string& message, const std::string& hint = {});

}  // namespace berth::app::serve
