#include "models/readers/hub/client.hpp"

#include "models/readers/hub/reference.hpp"
#include "models/readers/store.hpp"
#include "os/files.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <thread>

namespace berth::models::readers::hub {
namespace {

using namespace std::chrono_literals;

constexpr int max_redirects = 10;
constexpr int max_retries = 3;
constexpr auto longest_wait = 10s;
constexpr Bytes slowest_per_second = 128_KiB;

bool is_secure(std::string_view url) {
    return text::starts_with_ignoring_case(url, "https://");
}

bool is_web_address(std::string_view url) {
    return is_secure(url) || text::starts_with_ignoring_case(url, "http://");
}

/// The scheme, host and port.
std::string_view origin_of(std::string_view url) {
    return url.substr(0, url.find_first_of("/?#", url.find("//") + 2));
}

/// For messages, so without a password or a signature.
std::string host_of(std::string_view url) {
    const std::string_view origin = origin_of(url);
    return text::excerpt(origin.substr(origin.find_last_of("/@") + 1));
}

std::string find_token(const ReadOptions& options) {
    constexpr std::size_t max_token_size = 4096;
    std::string token = variable(options, "HF_TOKEN");
    if (token.empty()) {
        const std::string given = path_variable(options, "HF_TOKEN_PATH");
        const std::string path = given.empty() ? hugging_face_home(options) + "/token" : given;
        token = text::trim(os::read_file(path, max_token_size).value_or(""));
        token.erase(0, token.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    }
    if (!std::ranges::all_of(token, [](char each) { return each > ' ' && each <= '~'; })) {
        throw Error(ErrorCode::invalid_argument,
                    "the Hugging Face token contains a space or another invalid character",
                    "set HF_TOKEN to just the token");
    }
    return token;
}

/// The variable and its default are those of Hugging Face's own client.
std::chrono::milliseconds find_reply_timeout(const ReadOptions& options) {
    const double seconds = text::number(variable(options, "HF_HUB_DOWNLOAD_TIMEOUT")).value_or(10);
    return std::chrono::milliseconds(static_cast<int>(std::clamp(seconds, 0.001, 600.0) * 1000));
}

/// From Retry-After, or from the Hub's own `RateLimit: "api";r=0;t=55`.
std::optional<std::chrono::seconds> asked_wait(const os::HttpReply& reply) {
    auto seconds = text::integer<std::uint32_t>(header_of(reply, "retry-after"));
    for (const std::string_view part : text::split(header_of(reply, "ratelimit"), ';')) {
        if (const auto [name, value] = text::cut(text::trim(part), '='); name == "t" && !seconds) {
            seconds = text::integer<std::uint32_t>(value);
        }
    }
    return seconds ? std::optional(std::chrono::seconds(*seconds)) : std::nullopt;
}

/// How long to wait before retrying. Empty if the request should not be retried.
std::optional<std::chrono::milliseconds> wait_before_retry(const os::HttpReply& reply,
                                                           int retries) {
    if (reply.status == 0) {
        // Retry a reply that stalled or broke off, but not a refused connection. A silent server
        // gets only one retry, because each attempt costs the whole timeout.
        const bool began = !reply.headers.empty();
        const int most = began && reply.timed_out ? max_retries : 1;
        return (began || reply.timed_out) && retries < most ? std::optional(0ms) : std::nullopt;
    }
    if ((reply.status != 429 && reply.status < 500) || retries == max_retries) {
        return std::nullopt;
    }
    const auto asked = reply.status == 429 || reply.headers.contains("retry-after")
                           ? asked_wait(reply)
                           : std::nullopt;
    if (asked) {
        return *asked <= longest_wait ? asked : std::nullopt;
    }
    return 200ms * (1 << retries);
}

struct Attempt {
    std::size_t index = 0;
    int redirects = 0;
    int retries = 0;
};

}  // namespace

Client::Client(const ReadOptions& options)
    : Client(options, "HF_ENDPOINT", "https://huggingface.co") {
    token_ = find_token(options);
}

Client::Client(const ReadOptions& options, std::string endpoint_variable,
               std::string usual_endpoint)
    : endpoint_variable_(std::move(endpoint_variable)),
      endpoint_(variable(options, endpoint_variable_)),
      reply_timeout_(find_reply_timeout(options)) {
    endpoint_.erase(endpoint_.find_last_not_of('/') + 1);
    if (endpoint_.empty()) {
        endpoint_ = std::move(usual_endpoint);
    }
    if (!is_web_address(endpoint_)) {
        throw Error(ErrorCode::invalid_argument,
                    endpoint_variable_ + " must start with https:// or http://");
    }
    // Users behind a proxy that inspects TLS have usually set one of these for Python.
    for (const char* name : {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
        if (ca_file_.empty() && os::kind_of(variable(options, name)) == os::FileKind::file) {
            ca_file_ = variable(options, name);
        }
    }
}

os::HttpRequest Client::prepared(os::HttpRequest request) const {
    request.ca_file = ca_file_;
    if (!token_.empty() &&
        text::equals_ignoring_case(origin_of(request.url), origin_of(endpoint_))) {
        request.headers.push_back("Authorization: Bearer " + token_);
    }
    return request;
}

std::vector<os::HttpReply> Client::get(std::vector<os::HttpRequest> requests, Bytes expected,
                                       os::Deadline deadline) const {
    const auto allowed =
        reply_timeout_ + std::chrono::seconds(expected.count() / slowest_per_second.count());
    std::vector<os::HttpReply> results(requests.size());
    std::vector<Attempt> open(requests.size());
    for (std::size_t index = 0; index < open.size(); ++index) {
        open[index].index = index;
    }
    while (!open.empty()) {
        std::vector<os::HttpRequest> batch(open.size());
        std::ranges::transform(open, batch.begin(),
                               [&](const Attempt& each) { return prepared(requests[each.index]); });
        std::vector<os::HttpReply> replies =
            os::http_get(batch, std::min<os::Deadline>(deadline, os::Clock::now() + allowed));

        std::vector<Attempt> again;
        std::chrono::milliseconds pause{0};
        for (std::size_t at = 0; at < open.size(); ++at) {
            const auto [index, redirects, retries] = open[at];
            os::HttpReply& reply = replies[at];
            std::string& url = requests[index].url;
            const auto wait = wait_before_retry(reply, retries);
            if (reply.status == 200 || reply.status == 206) {
                results[index] = std::move(reply);
            } else if (reply.status / 100 == 3 && redirects < max_redirects) {
                url = follow(url, header_of(reply, "location"));
                again.push_back({index, redirects + 1, 0});
            } else if (wait && os::Clock::now() + *wait < deadline) {
                pause = std::max(pause, *wait);
                again.push_back({index, redirects, retries + 1});
            } else {
                fail(url, reply, deadline);
            }
        }
        std::this_thread::sleep_for(pause);
        open = std::move(again);
    }
    return results;
}

void Client::fail(const std::string& url, const os::HttpReply& reply, os::Deadline deadline) const {
    const std::string host = host_of(url);
    const std::string check =
        "check the network, " + endpoint_variable_ + " and the proxy variables";
    if (reply.timed_out) {
        throw Error(ErrorCode::timed_out, host + " did not answer in time",
                    os::Clock::now() >= deadline
                        ? "check the network, or give a longer --timeout"
                        : "check the network, or raise HF_HUB_DOWNLOAD_TIMEOUT (the seconds to "
                          "wait for each reply)");
    }
    if (reply.status == 0) {
        throw Error(ErrorCode::network,
                    text::format("cannot read from {}: {}", host, reply.problem), check);
    }
    const std::string answer = text::format("{} answered {}", host, reply.status);
    explain(url, reply, answer);
    const std::string_view said =
        reply.status / 100 == 3 ? "too many redirects" : header_of(reply, "x-error-message");
    const std::string problem = answer + (said.empty() ? "" : ": " + text::excerpt(said, 200));
    const bool may_pass = reply.status == 429 || reply.status >= 500;
    throw Error(ErrorCode::network, problem,
                may_pass ? "the server has a problem: try again later" : check);
}

void Client::explain(const std::string& url, const os::HttpReply& reply,
                     const std::string& answer) const {
    const std::string_view code = header_of(reply, "x-error-code");
    const bool is_hub = host_of(url) == host_of(endpoint_);
    if (reply.status == 429) {
        const auto wait = asked_wait(reply);
        throw Error(ErrorCode::network, answer + ": too many requests",
                    (wait ? text::format("try again in {} s", wait->count()) : "try again later") +
                        (token_.empty() ? "; with HF_TOKEN the limit is higher" : ""));
    }
    if (code == "GatedRepo") {
        throw_error("the repository is gated (" + answer + ")",
                    token_.empty() ? "accept its terms on its page, and set HF_TOKEN"
                                   : "accept its terms on its page, with the account of HF_TOKEN");
    }
    if (code == "RevisionNotFound") {
        throw_error("the repository has no such revision (" + answer + ")",
                    "check the name after the @, or leave it out for the main branch");
    }
    if (code == "EntryNotFound" || (reply.status == 404 && text::contains(url, "/resolve/"))) {
        throw_error("a file that the repository lists was not found (" + answer + ")",
                    "the repository may have just changed: try again");
    }
    // The Hub does not reveal whether a private repository exists.
    if (is_hub && (reply.status == 401 || reply.status == 404)) {
        throw_error("the repository was not found, or it is private (" + answer + ")",
                    token_.empty()
                        ? "check the name; for a private repository, set HF_TOKEN"
                        : "check the name, and that HF_TOKEN is valid and has access to it");
    }
    if (is_hub && reply.status == 403) {
        const std::string_view said = header_of(reply, "x-error-message");
        throw Error(ErrorCode::network,
                    answer + (said.empty() ? "" : ": " + text::excerpt(said, 200)),
                    "see the repository's page, and check that HF_TOKEN has access to it");
    }
}

std::string_view header_of(const os::HttpReply& reply, const std::string& name) {
    const auto found = reply.headers.find(name);
    return found == reply.headers.end() ? std::string_view{} : found->second;
}

std::string follow(const std::string& from, std::string_view target) {
    const std::string_view page = text::cut(from, '?').first;
    std::string url;
    if (target.starts_with("//")) {
        url = text::concat(text::cut(from, '/').first, target);
    } else if (target.starts_with('/')) {
        url = text::concat(origin_of(from), target);
    } else if (target.starts_with('?')) {
        url = text::concat(page, target);
    } else if (target.find(':') < target.find_first_of("/?")) {
        url = target;
    } else if (!target.empty()) {
        url = text::concat(page.substr(0, page.rfind('/') + 1), target);
    }
    if (!is_web_address(url) || (is_secure(from) && !is_secure(url))) {
        throw Error(ErrorCode::network,
                    text::format("{} redirects to {}, which berth does not follow", host_of(from),
                                 in_quotes(text::cut(target, '?').first)),
                    "check the server's address and the proxy variables");
    }
    return escaped(url, "!#$%&'()*+,/:;=?@[]");
}

std::string escaped(std::string_view text, std::string_view kept) {
    constexpr std::string_view plain =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
    std::string result;
    for (const char each : text) {
        if (plain.find(each) != std::string_view::npos ||
            kept.find(each) != std::string_view::npos) {
            result += each;
        } else {
            result += text::format("%{:02X}", static_cast<unsigned char>(each));
        }
    }
    return result;
}

}  // namespace berth::models::readers::hub
