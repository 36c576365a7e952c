#include "serve/linux/server.hpp"

#include <berth/error.hpp>

#include "serve/linux/exchange.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include <csignal>
#include <list>
#include <tuple>

namespace berth::app::serve {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Executor = asio::io_context::executor_type;
using Socket = tcp::socket::rebind_executor<Executor>::other;

constexpr std::size_t max_connections = 1024;
constexpr auto tick = 250ms;

/// How long unfinished replies may take after a signal.
constexpr auto closing_time = 2s;

/// Half of the limit on open files is kept for discovery.
std::size_t connection_limit() {
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur =
        std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 2 * max_connections));
    ::setrlimit(RLIMIT_NOFILE, &files);
    return std::min<std::size_t>(max_connections, files.rlim_cur / 2);
}

struct Connection;
using Shared = std::shared_ptr<Connection>;

struct Connection {
    explicit Connection(asio::io_context& context) : socket(context) {}

    Socket socket;
    std::unique_ptr<Channel> channel{};
    Exchange exchange{};
    std::optional<Outgoing> outgoing{};

    /// After the last reply, input is drained: closing with unread bytes would lose that reply.
    bool draining = false;

    /// When it last finished a request or a reply. Single bytes do not count.
    Clock::time_point since{};
    std::list<Shared>::iterator place{};
};

class Server {
public:
    explicit Server(const Service& service) : service_(service) {}

    /// Returns the URL.
    std::string listen() {
        const tcp::endpoint wanted(asio::ip::make_address(service_.address), service_.port);
        const std::string host =
            wanted.address().is_v6() ? "[" + service_.address + "]" : service_.address;
        try {
            // Asio's own sockets would be inherited by the probes, which can outlive a connection.
            acceptor_.open(wanted.protocol());
            ::fcntl(acceptor_.native_handle(), F_SETFD, FD_CLOEXEC);
            acceptor_.set_option(tcp::acceptor::reuse_address(true));
            acceptor_.set_option(tcp::no_delay(true));
            acceptor_.non_blocking(true);
            acceptor_.bind(wanted);
            acceptor_.listen();
        } catch (const boost::system::system_error& error) {
            throw Error(ErrorCode::system,
                        text::format("cannot listen on {}:{}: {}", host, service_.port,
                                     error.code().message()),
                        "choose another address or port with --listen");
        }
        local_ = acceptor_.local_endpoint();
        return text::format("{}://{}:{}", service_.tls != nullptr ? "https" : "http", host,
                            local_.port());
    }

    void run() {
        signals_.async_wait([this](error_code, int) { begin_closing(); });
        await_clients();
        expire();
        context_.run();
    }

private:
    void await_clients() {
        accepting_ = true;
        acceptor_.async_wait(tcp::acceptor::wait_read, [this](error_code error) {
            accepting_ = false;
            // If file descriptors have run out, the next tick tries again.
            if (!error && !closing_by_ && accept_some()) {
                await_clients();
            }
        });
    }

    /// Accepts only a few at a time, so that each connection is read before a flood can evict it.
    bool accept_some() {
        for (int count = 0; count < 16; ++count) {
            const int socket = ::accept4(acceptor_.native_handle(), nullptr, nullptr,
                                         SOCK_NONBLOCK | SOCK_CLOEXEC);
            if (socket < 0) {
                return errno == EAGAIN || errno == EINTR || errno == ECONNABORTED;
            }
            // Evict the longest-stalled connection, so that slow clients cannot starve others.
            if (connections_.size() >= limit_) {
                close(*Shared(connections_.front()));
            }
            admit(socket);
        }
        return true;
    }

    void admit(int socket) {
        const auto client = std::make_shared<Connection>(context_);
        client->place = connections_.insert(connections_.end(), client);
        client->since = Clock::now();
        error_code error;
        if (client->socket.assign(local_.protocol(), socket, error)) {
            ::close(socket);
            connections_.erase(client->place);
            return;
        }
        client->channel =
            service_.tls != nullptr ? service_.tls->channel(socket) : plain_channel(socket);
        client->channel ? advance(client) : close(*client);
    }

    void close(Connection& client) {
        if (client.socket.is_open()) {
            error_code ignored;
            std::ignore = client.socket.close(ignored);
            connections_.erase(client.place);
        }
        if (closing_by_ && connections_.empty()) {
            context_.stop();
        }
    }

    void note_progress(Connection& client) {
        client.since = Clock::now();
        connections_.splice(connections_.end(), connections_, client.place);
    }

    /// One turn: at most one read and one reply, so that no client holds the thread.
    void advance(const Shared& client) {
        if (!client->socket.is_open()) {
            return;
        }
        if (!client->outgoing && !prepare_reply(*client)) {
            const Transfer got = client->channel->read(buffer_);
            if (got.result != Transfer::Result::moved) {
                return resume_after(got.result, client);
            }
            if (!client->draining) {
                client->exchange.receive({buffer_.data(), got.size});
            }
            if (!prepare_reply(*client)) {
                return resume_after(got.result, client);
            }
        }
        send(client);
    }

    bool prepare_reply(Connection& client) {
        client.outgoing = client.draining ? std::nullopt : client.exchange.answer(service_.handler);
        if (client.outgoing) {
            note_progress(client);
        }
        return client.outgoing.has_value();
    }

    void send(const Shared& client) {
        Outgoing& reply = *client->outgoing;
        while (!reply.is_done()) {
            const Transfer put = client->channel->write(reply.rest_of_head(), reply.rest_of_body());
            if (put.result != Transfer::Result::moved) {
                return resume_after(put.result, client);
            }
            reply.sent += put.size;
        }
        if (reply.is_last || closing_by_) {
            client->channel->finish();
            client->draining = true;
        }
        client->outgoing.reset();
        note_progress(*client);
        const bool has_more = client->exchange.has_unread() && !client->draining;
        resume_after(has_more ? Transfer::Result::moved : Transfer::Result::wants_read, client);
    }

    void resume_after(Transfer::Result result, const Shared& client) {
        if (result == Transfer::Result::ended) {
            close(*client);
        } else if (result == Transfer::Result::moved) {
            asio::post(context_, [this, client] { advance(client); });
        } else {
            const bool reads = result == Transfer::Result::wants_read;
            client->socket.async_wait(reads ? Socket::wait_read : Socket::wait_write,
                                      [this, client](error_code) { advance(client); });
        }
    }

    void expire() {
        const auto now = Clock::now();
        while (!connections_.empty() &&
               now - connections_.front()->since > service_.client_timeout) {
            close(*Shared(connections_.front()));
        }
        if (closing_by_ && now > *closing_by_) {
            context_.stop();
        } else if (!closing_by_ && !accepting_) {
            await_clients();
        }
        timer_.expires_after(tick);
        timer_.async_wait([this](error_code) { expire(); });
    }

    void begin_closing() {
        closing_by_ = Clock::now() + closing_time;
        acceptor_.close();
        for (const Shared& client : std::vector(connections_.begin(), connections_.end())) {
            if (!client->outgoing) {
                close(*client);
            }
        }
        if (connections_.empty()) {
            context_.stop();
        }
    }

    const Service& service_;
    const std::size_t limit_ = connection_limit();
    asio::io_context context_{1};
    asio::basic_signal_set<Executor> signals_{context_, SIGTERM, SIGINT};
    asio::steady_timer::rebind_executor<Executor>::other timer_{context_};
    tcp::acceptor::rebind_executor<Executor>::other acceptor_{context_};
    tcp::endpoint local_;
    bool accepting_ = false;
    std::optional<Clock::time_point> closing_by_;
    std::list<Shared> connections_;  // by `since`, the oldest first

    /// Large enough for a whole TLS record, so OpenSSL never holds bytes that polling would miss.
    std::array<char, 16384> buffer_{};
};

}  // namespace

Address find_address(const std::string& host) {
    asio::io_context context;
    error_code error;
    const auto found = tcp::resolver::rebind_executor<Executor>::other(context).resolve(
        host, "0", tcp::resolver::numeric_service, error);
    if (error) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("--listen: '{}': {}", text::excerpt(host), error.message()));
    }
    const auto first_v4 = std::find_if(found.begin(), found.end(), [](const auto& each) {
        return each.endpoint().address().is_v4();
    });
    const auto address = (first_v4 != found.end() ? first_v4 : found.begin())->endpoint().address();
    return {address.to_string(), address.is_loopback()};
}

void serve_until_signal(const Service& service) {
    // OpenSSL writes without MSG_NOSIGNAL.
    std::signal(SIGPIPE, SIG_IGN);
    Server server(service);
    service.on_listening(server.listen());
    server.run();
}

}  // namespace berth::app::serve
