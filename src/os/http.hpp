// An HTTP client. libcurl is loaded on first use, since linking it would slow every start.
#pragma once

#include "os/deadline.hpp"

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace berth::os {

struct HttpRequest {
    std::string url{};
    std::size_t max_reply_bytes = std::size_t{16} << 20U;
    bool direct = false;                 ///< Whether to ignore the proxy variables.
    std::vector<std::string> headers{};  ///< "Name: value".
    std::string ca_file{};               ///< Replaces the system's certificate authorities.
    bool keep_start = false;             ///< Whether to truncate a longer reply instead of failing.
};

struct HttpReply {
    long status = 0;  ///< 0 if there was no complete reply. `problem` then says why.
    std::string body{};
    std::string problem{};
    bool timed_out = false;
    std::map<std::string, std::string> headers{};  ///< By name, in lower case.

    /// Whether no server was found, or it disconnected during the reply.
    bool unreachable = false;
};

/// Sends the requests in parallel, and does not follow redirects. Replies are in the same order.
std::vector<HttpReply> http_get(const std::vector<HttpRequest>& requests, Deadline deadline);

/// Like http_get(), but `take` gets each reply as it arrives, with its request's index. Open
/// connections are limited, so that `callers` simultaneous calls stay well below the open-file
/// limit.
void http_get_each(const std::vector<HttpRequest>& requests, Deadline deadline, std::size_t callers,
                   const std::function<void(std::size_t, HttpReply)>& take);

}  // namespace berth::os
