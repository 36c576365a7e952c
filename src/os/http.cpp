#include "os/http.hpp"

#include <berth/bytes.hpp>

#include "os/library.hpp"
#include "os/limits.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include <array>
#include <list>
#include <set>

namespace berth::os {
namespace {

using namespace std::chrono_literals;

/// Each pass of curl's loop visits every transfer, so only a few start at once. A transfer that is
/// still open after `start_interval` no longer counts towards that limit.
constexpr std::size_t max_starting = 32;
constexpr auto start_interval = 10ms;

/// A DNS lookup opens two files in addition to the connection's socket.
constexpr std::size_t files_per_transfer = 3;

/// CURLOPT_QUICK_EXIT, since 7.87: do not wait for a name server that hangs.
constexpr auto quick_exit = static_cast<CURLoption>(322);

struct Curl {
    decltype(&curl_global_init) global_init{};
    decltype(&curl_easy_init) easy_init{};
    decltype(&curl_easy_setopt) easy_setopt{};
    decltype(&curl_easy_getinfo) easy_getinfo{};
    decltype(&curl_easy_strerror) easy_strerror{};
    decltype(&curl_easy_cleanup) easy_cleanup{};
    decltype(&curl_multi_init) multi_init{};
    decltype(&curl_multi_add_handle) multi_add_handle{};
    decltype(&curl_multi_remove_handle) multi_remove_handle{};
    decltype(&curl_multi_perform) multi_perform{};
    decltype(&curl_multi_wait) multi_wait{};
    decltype(&curl_multi_info_read) multi_info_read{};
    decltype(&curl_multi_cleanup) multi_cleanup{};
    decltype(&curl_slist_append) slist_append{};
    decltype(&curl_slist_free_all) slist_free_all{};
    Library library{library_names(KnownLibrary::curl)};

    Curl() {
        library.required(global_init, "curl_global_init");
        library.required(easy_init, "curl_easy_init");
        library.required(easy_setopt, "curl_easy_setopt");
        library.required(easy_getinfo, "curl_easy_getinfo");
        library.required(easy_strerror, "curl_easy_strerror");
        library.required(easy_cleanup, "curl_easy_cleanup");
        library.required(multi_init, "curl_multi_init");
        library.required(multi_add_handle, "curl_multi_add_handle");
        library.required(multi_remove_handle, "curl_multi_remove_handle");
        library.required(multi_perform, "curl_multi_perform");
        library.required(multi_wait, "curl_multi_wait");
        library.required(multi_info_read, "curl_multi_info_read");
        library.required(multi_cleanup, "curl_multi_cleanup");
        library.required(slist_append, "curl_slist_append");
        library.required(slist_free_all, "curl_slist_free_all");
        if (library.problem().empty()) {
            global_init(CURL_GLOBAL_DEFAULT);
        }
    }
};

struct Transfer {
    const HttpRequest* request{};
    std::size_t index{};
    Deadline started{};
    HttpReply reply{};
    CURL* handle{};
    curl_slist* headers{};
};

std::size_t receive(const char* data, std::size_t size, std::size_t count, void* context) {
    Transfer& transfer = *static_cast<Transfer*>(context);
    std::string& body = transfer.reply.body;
    if (body.empty()) {
        // Trust Content-Length up to this size, to avoid copying the body as it grows.
        constexpr std::size_t max_reserved = std::size_t{1} << 20U;
        const auto& headers = transfer.reply.headers;
        if (const auto length = headers.find("content-length"); length != headers.end()) {
            body.reserve(
                std::min(text::integer<std::size_t>(length->second).value_or(0), max_reserved));
        }
    }
    const std::size_t taken =
        std::min(size * count, transfer.request->max_reply_bytes - body.size());
    body.append(data, taken);
    return taken;  // taking less than was given ends the transfer
}

std::size_t receive_header(const char* data, std::size_t size, std::size_t count, void* context) {
    constexpr std::size_t max_headers = 200;
    auto& headers = static_cast<Transfer*>(context)->reply.headers;
    const std::string_view line(data, size * count);
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos && headers.size() < max_headers) {
        headers[text::lower(line.substr(0, colon))] = text::trim(line.substr(colon + 1));
    }
    return line.size();
}

/// After each transfer, curl scans its whole DNS cache. With thousands of servers, that would cost
/// more than the transfers.
bool has_few_servers(const std::vector<HttpRequest>& requests) {
    constexpr std::size_t few = 100;
    std::set<std::string_view> servers;
    return std::ranges::all_of(requests, [&](const HttpRequest& request) {
        const std::string_view url = request.url;
        servers.insert(url.substr(0, url.find('/', url.find("//") + 2)));
        return servers.size() <= few;
    });
}

void prepare(const Curl& curl, Transfer& transfer, bool remembers_names) {
    transfer.handle = curl.easy_init();
    curl.easy_setopt(transfer.handle, CURLOPT_URL, transfer.request->url.c_str());
    curl.easy_setopt(transfer.handle, CURLOPT_DNS_CACHE_TIMEOUT, remembers_names ? 60L : 0L);
    curl.easy_setopt(transfer.handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(transfer.handle, CURLOPT_FORBID_REUSE, 1L);
    curl.easy_setopt(transfer.handle, CURLOPT_BUFFERSIZE, 65536L);
    curl.easy_setopt(transfer.handle, quick_exit, 1L);
    curl.easy_setopt(transfer.handle, CURLOPT_USERAGENT, "berth/" BERTH_VERSION);
    curl.easy_setopt(transfer.handle, CURLOPT_WRITEFUNCTION, &receive);
    curl.easy_setopt(transfer.handle, CURLOPT_WRITEDATA, &transfer);
    curl.easy_setopt(transfer.handle, CURLOPT_HEADERFUNCTION, &receive_header);
    curl.easy_setopt(transfer.handle, CURLOPT_HEADERDATA, &transfer);
    for (const std::string& header : transfer.request->headers) {
        transfer.headers = curl.slist_append(transfer.headers, header.c_str());
    }
    curl.easy_setopt(transfer.handle, CURLOPT_HTTPHEADER, transfer.headers);
    if (!transfer.request->ca_file.empty()) {
        curl.easy_setopt(transfer.handle, CURLOPT_CAINFO, transfer.request->ca_file.c_str());
        curl.easy_setopt(transfer.handle, CURLOPT_CAPATH, nullptr);
    }
    if (transfer.request->direct) {
        curl.easy_setopt(transfer.handle, CURLOPT_PROXY, "");
    }
    transfer.reply.timed_out = true;
    transfer.reply.problem = "no reply in time";
}

void finish_transfer(const Curl& curl, Transfer& transfer, CURLcode result) {
    HttpReply& reply = transfer.reply;
    reply.timed_out = false;
    const bool cut = result == CURLE_WRITE_ERROR;
    if (result == CURLE_OK || (cut && transfer.request->keep_start)) {
        reply.problem.clear();
        curl.easy_getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &reply.status);
    } else if (cut) {
        reply.problem =
            "the reply is larger than " + to_string(Bytes{transfer.request->max_reply_bytes});
    } else {
        reply.problem = curl.easy_strerror(result);
        reply.unreachable =
            holds(std::array{CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT, CURLE_PARTIAL_FILE,
                             CURLE_GOT_NOTHING, CURLE_SEND_ERROR, CURLE_RECV_ERROR},
                  result);
    }
}

/// The transfers that are open, oldest first.
class Batch {
public:
    using Take = std::function<void(std::size_t, HttpReply)>;

    Batch(const Curl& curl, std::size_t places, bool remembers_names)
        : curl_(curl),
          multi_(curl.multi_init()),
          places_(places),
          remembers_names_(remembers_names) {}
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch() {
        while (!open_.empty()) {
            close(open_.begin());
        }
        curl_.multi_cleanup(multi_);
    }

    [[nodiscard]] bool empty() const { return open_.empty(); }

    [[nodiscard]] bool has_room() const {
        return open_.size() < places_ &&
               (open_.size() < max_starting ||
                std::prev(open_.end(), max_starting)->started + start_interval < Clock::now());
    }

    void start(const HttpRequest& request, std::size_t index) {
        Transfer& transfer = open_.emplace_back(Transfer{&request, index, Clock::now()});
        prepare(curl_, transfer, remembers_names_);
        curl_.multi_add_handle(multi_, transfer.handle);
    }

    /// Waits for activity, and passes on the completed replies.
    void advance(Deadline until, const Take& take) {
        int count = 0;
        curl_.multi_wait(multi_, nullptr, 0, milliseconds_until(until), nullptr);
        curl_.multi_perform(multi_, &count);
        while (const CURLMsg* message = curl_.multi_info_read(multi_, &count)) {
            const auto done = std::ranges::find(open_, message->easy_handle, &Transfer::handle);
            finish_transfer(curl_, *done, message->data.result);
            hand_over(done, take);
        }
    }

    void give_up(const Take& take) {
        while (!open_.empty()) {
            hand_over(open_.begin(), take);
        }
    }

private:
    using Place = std::list<Transfer>::iterator;

    void hand_over(Place transfer, const Take& take) {
        const std::size_t index = transfer->index;
        HttpReply reply = std::move(transfer->reply);
        close(transfer);
        take(index, std::move(reply));
    }

    void close(Place transfer) {
        curl_.multi_remove_handle(multi_, transfer->handle);
        curl_.easy_cleanup(transfer->handle);
        curl_.slist_free_all(transfer->headers);
        open_.erase(transfer);
    }

    const Curl& curl_;
    CURLM* multi_;
    std::size_t places_;
    bool remembers_names_;
    std::list<Transfer> open_;
};

}  // namespace

void http_get_each(const std::vector<HttpRequest>& requests, Deadline deadline, std::size_t callers,
                   const std::function<void(std::size_t, HttpReply)>& take) {
    static const Curl& curl = *new Curl;  // never destroyed, like the library itself
    std::size_t next = 0;
    HttpReply unsent{.problem = "libcurl cannot be loaded: " + curl.library.problem()};
    if (curl.library.problem().empty()) {
        unsent = {
            .problem = "the request was not sent in time, because other servers did not answer",
            .timed_out = true};
        Batch batch(curl, (open_file_limit() / files_per_transfer / callers) + 1,
                    has_few_servers(requests));
        do {
            for (; next < requests.size() && batch.has_room(); ++next) {
                batch.start(requests[next], next);
            }
            const bool more = next < requests.size();
            batch.advance(more ? std::min(deadline, Clock::now() + start_interval) : deadline,
                          take);
        } while ((next < requests.size() || !batch.empty()) && Clock::now() < deadline);
        batch.give_up(take);
    }
    for (; next < requests.size(); ++next) {
        take(next, unsent);
    }
}

std::vector<HttpReply> http_get(const std::vector<HttpRequest>& requests, Deadline deadline) {
    std::vector<HttpReply> replies(requests.size());
    http_get_each(requests, deadline, 1,
                  [&](std::size_t index, HttpReply reply) { replies[index] = std::move(reply); });
    return replies;
}

}  // namespace berth::os
