// An HTTP client for the Hub. It handles the address, the token, redirects, retries and errors.
#pragma once

#include <berth/bytes.hpp>

#include "models/header.hpp"
#include "os/http.hpp"

namespace berth::models::readers::hub {

class Client {
public:
    explicit Client(const ReadOptions& options);
    virtual ~Client() = default;

    /// Has no trailing slash.
    [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

    /// Sends the requests in parallel. Any status other than 200 or 206 throws Error. The timeout
    /// grows with `expected`, the total size of the replies.
    [[nodiscard]] std::vector<os::HttpReply> get(std::vector<os::HttpRequest> requests,
                                                 Bytes expected, os::Deadline deadline) const;

protected:
    /// For a server other than the Hub. No token is sent. The variable can name a mirror.
    Client(const ReadOptions& options, std::string endpoint_variable, std::string usual_endpoint);

    /// Throws if the status has a special meaning on this server. `answer` describes the status.
    virtual void explain(const std::string& url, const os::HttpReply& reply,
                         const std::string& answer) const;

private:
    [[nodiscard]] os::HttpRequest prepared(os::HttpRequest request) const;
    [[noreturn]] void fail(const std::string& url, const os::HttpReply& reply,
                           os::Deadline deadline) const;

    std::string endpoint_variable_;
    std::string endpoint_;
    std::string token_;
    std::string ca_file_;
    std::chrono::milliseconds reply_timeout_;
};

/// Empty if the reply has no such header. `name` must be in lower case.
std::string_view header_of(const os::HttpReply& reply, const std::string& name);

/// Resolves a redirect or link against `from`. Throws for a non-HTTP target, or a downgrade from
/// HTTPS.
std::string follow(const std::string& from, std::string_view target);

/// Percent-encodes every character that is special in a URL, except those in `kept`.
std::string escaped(std::string_view text, std::string_view kept = {});

}  // namespace berth::models::readers::hub
