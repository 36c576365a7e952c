// Requests to the Hub: its address, the token, redirects, waiting when told to, and its errors.
#pragma once

#include <berth/bytes.hpp>

#include "models/header.hpp"
#include "os/http.hpp"

namespace berth::models::readers::hub {

class Client {
public:
    explicit Client(const ReadOptions& options);
    virtual ~Client() = default;

    /// Without a slash at its end.
    [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

    /// Side by side. Every reply has the status 200 or 206: any other is thrown as an Error.
    /// The more bytes are `expected` in all, the longer it waits for them.
    [[nodiscard]] std::vector<os::HttpReply> get(std::vector<os::HttpRequest> requests,
                                                 Bytes expected, os::Deadline deadline) const;

protected:
    /// For another server than the Hub, which gets no token. The variable may name its mirror.
    Client(const ReadOptions& options, std::string endpoint_variable, std::string usual_endpoint);

    /// Throws for a status that has a meaning of its own on this server. `answer` tells the status.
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
    std::chrono::milliseconds patience_;
};

/// Empty where the reply has none. `name` is in lower case.
std::string_view header_of(const os::HttpReply& reply, const std::string& name);

/// Where a redirect or a link leads from `from`. It refuses any but HTTP, and to leave HTTPS.
std::string follow(const std::string& from, std::string_view target);

/// With every byte escaped that a URL gives a meaning to, but for those in `kept`.
std::string escaped(std::string_view text, std::string_view kept = {});

}  // namespace berth::models::readers::hub
