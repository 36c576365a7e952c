// Parses one connection's requests and formats its replies, without I/O. Only server.cpp uses it.
#pragma once

#include "serve/message.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include <array>
#include <ctime>

namespace berth::app::serve {

namespace http = boost::beast::http;

/// A reply that is being sent.
struct Outgoing {
    std::string head{};
    std::shared_ptr<const std::string> body{};  ///< Null for HEAD.
    bool is_last = false;
    std::size_t sent = 0;

    [[nodiscard]] std::string_view rest_of_head() const {
        return std::string_view(head).substr(std::min(sent, head.size()));
    }
    [[nodiscard]] std::string_view rest_of_body() const {
        return body ? std::string_view(*body).substr(sent - std::min(sent, head.size())) : "";
    }
    [[nodiscard]] bool is_done() const { return sent == head.size() + (body ? body->size() : 0); }
};

class Exchange {
public:
    static constexpr std::uint32_t max_head_size = 16 << 10;
    static constexpr std::uint32_t max_body_size = 16 << 10;

    void receive(std::string_view bytes) { received_ += bytes; }

    [[nodiscard]] bool has_unread() const { return !received_.empty(); }

    /// The reply to the next request, once that request has fully arrived.
    std::optional<Outgoing> answer(const Handler& handler) {
        if (received_.empty()) {
            return std::nullopt;
        }
        if (!parser_) {
            parser_.emplace();
            parser_->header_limit(max_head_size);
            parser_->body_limit(max_body_size);
            parsed_ = 0;
        }
        boost::beast::error_code error;
        while (!error && !parser_->is_done() && !received_.empty()) {
            const std::size_t used = parser_->put(boost::asio::buffer(received_), error);
            received_.erase(0, used);
            parsed_ += used;
        }
        if (const auto problem = find_problem(error)) {
            return outgoing(*problem, true, false);
        }
        if (!parser_->is_done()) {
            return std::nullopt;
        }
        const Message message = parser_->release();
        parser_.reset();
        return outgoing(dispatch(message, handler), message.method() != http::verb::head,
                        message.keep_alive() && message.version() > 10);
    }

private:
    static constexpr std::size_t max_wire_size = 64 << 10;

    using Message = http::request<http::string_body>;

    [[nodiscard]] std::optional<Reply> find_problem(boost::beast::error_code error) const {
        // Beast limits neither the size line of a chunk nor the trailers.
        const std::size_t size = parsed_ + (parser_->is_done() ? 0 : received_.size());
        if (error == http::error::header_limit) {
            return refusal(Status::headers_too_large, "the request's head is over 16 KiB");
        }
        if (error == http::error::body_limit || size > max_wire_size) {
            return refusal(Status::content_too_large, "the request's body is over 16 KiB");
        }
        if (error && error != http::error::need_more) {
            return refusal(Status::bad_request, "this is not HTTP/1.1: " + error.message());
        }
        return std::nullopt;
    }

    static Reply dispatch(const Message& message, const Handler& handler) {
        const auto view = [](auto text) { return std::string_view(text.data(), text.size()); };
        const std::size_t hosts = message.count(http::field::host);
        if (hosts > 1 || (hosts == 0 && message.version() > 10)) {
            return refusal(Status::bad_request, "a request needs one Host header");
        }
        const auto [path, query] = text::cut(view(message.target()), '?');
        return handler(
            {.method = view(message.method_string()),
             .path = path,
             .query = query,
             .host = hosts == 1 ? std::optional(view(message[http::field::host])) : std::nullopt,
             .authorization = view(message[http::field::authorization]),
             .body = message.body()});
    }

    static std::string_view date() {
        static std::time_t written_at = 0;
        static std::array<char, 32> written{};
        if (const std::time_t now = std::time(nullptr); now != written_at) {
            std::tm parts{};
            std::strftime(written.data(), written.size(), "%a, %d %b %Y %H:%M:%S GMT",
                          ::gmtime_r(&now, &parts));
            written_at = now;
        }
        return written.data();
    }

    static Outgoing outgoing(const Reply& reply, bool with_body, bool keep_alive) {
        const auto code = static_cast<unsigned>(reply.status);
        const auto reason = http::obsolete_reason(http::int_to_status(code));
        return {.head = text::format("HTTP/1.1 {} {}\r\n"
                                     "Date: {}\r\n"
                                     "Content-Type: {}\r\n"
                                     "Content-Length: {}\r\n"
                                     "Cache-Control: no-store\r\n"
                                     "X-Content-Type-Options: nosniff\r\n"
                                     "{}{}\r\n",
                                     code, std::string_view(reason.data(), reason.size()), date(),
                                     reply.content_type, reply.body->size(), reply.headers,
                                     keep_alive ? "" : "Connection: close\r\n"),
                .body = with_body ? reply.body : nullptr,
                .is_last = !keep_alive};
    }

    std::string received_;
    std::optional<http::request_parser<http::string_body>> parser_;
    std::size_t parsed_ = 0;
};

}  // namespace berth::app::serve
