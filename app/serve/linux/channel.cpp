#include "serve/linux/channel.hpp"

#include <berth/error.hpp>

#include "support/format.hpp"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace berth::app::serve {
namespace {

using enum Transfer::Result;

class PlainChannel final : public Channel {
public:
    explicit PlainChannel(int socket) : socket_(socket) {}

    Transfer read(std::span<char> buffer) override {
        return outcome(::recv(socket_, buffer.data(), buffer.size(), 0), wants_read);
    }

    Transfer write(std::string_view first, std::string_view second) override {
        std::array parts{iovec{const_cast<char*>(first.data()), first.size()},
                         iovec{const_cast<char*>(second.data()), second.size()}};
        msghdr message{};
        message.msg_iov = parts.data();
        message.msg_iovlen = parts.size();
        return outcome(::sendmsg(socket_, &message, MSG_NOSIGNAL), wants_write);
    }

    void finish() override { ::shutdown(socket_, SHUT_WR); }

private:
    static Transfer outcome(ssize_t size, Transfer::Result if_blocked) {
        if (size > 0) {
            return {moved, static_cast<std::size_t>(size)};
        }
        return {size < 0 && (errno == EAGAIN || errno == EINTR) ? if_blocked : ended};
    }

    int socket_;
};

/// Loaded on first use, since linking it would slow the start of every command.
struct SslLibrary {
    void* handle = ::dlopen("libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION), RTLD_LAZY);
    std::string problem = handle != nullptr ? "" : ::dlerror();

    template <class Function>
    Function* find(const char* symbol) {
        void* function = handle != nullptr ? ::dlsym(handle, symbol) : nullptr;
        if (function == nullptr && problem.empty()) {
            problem = std::string("libssl has no ") + symbol;
        }
        return reinterpret_cast<Function*>(function);
    }
};

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses): OpenSSL's names
// Each function takes its type from OpenSSL's own header.
#define BERTH_OPENSSL(name) decltype(&::name) name = library.find<decltype(::name)>(#name)

struct OpenSsl {
    SslLibrary library;
    BERTH_OPENSSL(ERR_clear_error);
    BERTH_OPENSSL(ERR_get_error);
    BERTH_OPENSSL(ERR_reason_error_string);
    BERTH_OPENSSL(TLS_server_method);
    BERTH_OPENSSL(SSL_CTX_new);
    BERTH_OPENSSL(SSL_CTX_free);
    BERTH_OPENSSL(SSL_CTX_ctrl);
    BERTH_OPENSSL(SSL_CTX_set_options);
    BERTH_OPENSSL(SSL_CTX_set_default_passwd_cb);
    BERTH_OPENSSL(SSL_CTX_use_certificate_chain_file);
    BERTH_OPENSSL(SSL_CTX_use_PrivateKey_file);
    BERTH_OPENSSL(SSL_CTX_check_private_key);
    BERTH_OPENSSL(SSL_new);
    BERTH_OPENSSL(SSL_free);
    BERTH_OPENSSL(SSL_set_fd);
    BERTH_OPENSSL(SSL_set_accept_state);
    BERTH_OPENSSL(SSL_read_ex);
    BERTH_OPENSSL(SSL_write_ex);
    BERTH_OPENSSL(SSL_get_error);
    BERTH_OPENSSL(SSL_shutdown);
};
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)

const OpenSsl& openssl() {
    static const OpenSsl functions;
    return functions;
}

/// The handshake happens within the first read.
class TlsChannel final : public Channel {
public:
    TlsChannel(SSL* session, int socket) : session_(session, openssl().SSL_free), socket_(socket) {}

    Transfer read(std::span<char> buffer) override {
        std::size_t size = 0;
        openssl().ERR_clear_error();
        const int code = openssl().SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &size);
        return outcome(code, size);
    }

    Transfer write(std::string_view first, std::string_view second) override {
        const std::string_view part = first.empty() ? second : first;
        std::size_t size = 0;
        openssl().ERR_clear_error();
        const int code = openssl().SSL_write_ex(session_.get(), part.data(), part.size(), &size);
        return outcome(code, size);
    }

    void finish() override {
        openssl().SSL_shutdown(session_.get());
        ::shutdown(socket_, SHUT_WR);
    }

private:
    [[nodiscard]] Transfer outcome(int code, std::size_t size) const {
        switch (openssl().SSL_get_error(session_.get(), code)) {
            case SSL_ERROR_NONE:
                return {moved, size};
            case SSL_ERROR_WANT_READ:
                return {wants_read};
            case SSL_ERROR_WANT_WRITE:
                return {wants_write};
            default:
                return {ended};
        }
    }

    std::unique_ptr<SSL, void (*)(SSL*)> session_;
    int socket_;
};

/// The first error in OpenSSL's queue is the cause of the others.
void check(int code, const std::string& failure, const char* hint) {
    if (code == 1) {
        return;
    }
    const unsigned long error = openssl().ERR_get_error();
    if (ERR_SYSTEM_ERROR(error)) {
        throw Error(ErrorCode::invalid_input,
                    failure + ": " + std::generic_category().message(ERR_GET_REASON(error)));
    }
    const char* reason = openssl().ERR_reason_error_string(error);
    throw Error(ErrorCode::invalid_input,
                text::format("{}: {}", failure, reason != nullptr ? reason : "it is malformed"),
                hint);
}

}  // namespace

std::unique_ptr<Channel> plain_channel(int socket) {
    return std::make_unique<PlainChannel>(socket);
}

Tls::Tls(const std::string& certificate_file, const std::string& key_file) {
    const OpenSsl& api = openssl();
    if (!api.library.problem.empty()) {
        throw Error(ErrorCode::unsupported, "TLS needs OpenSSL: " + api.library.problem,
                    "install OpenSSL 3; Debian calls it libssl3");
    }
    SSL_CTX* context = api.SSL_CTX_new(api.TLS_server_method());
    check(context != nullptr ? 1 : 0, "cannot start OpenSSL", "see the system's openssl.cnf");
    context_.reset(context, api.SSL_CTX_free);
    if (api.SSL_CTX_ctrl(context, SSL_CTRL_GET_MIN_PROTO_VERSION, 0, nullptr) < TLS1_2_VERSION) {
        api.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr);
    }
    api.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, nullptr);
    api.SSL_CTX_ctrl(context, SSL_CTRL_MODE,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS, nullptr);
    api.SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    // OpenSSL would otherwise wait for a passphrase on the terminal.
    api.SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

    check(api.SSL_CTX_use_certificate_chain_file(context, certificate_file.c_str()),
          "cannot read a certificate from " + certificate_file,
          "--tls-cert takes a PEM file, with the server's own certificate first");
    const char* key_hint =
        key_file == certificate_file
            ? "give --tls-key FILE, or put the key in the certificate's file"
            : "--tls-key takes the certificate's own key, in PEM with no passphrase";
    check(api.SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM),
          "cannot use a key from " + key_file, key_hint);
    check(api.SSL_CTX_check_private_key(context), "the key in " + key_file + " does not match",
          key_hint);
}

std::unique_ptr<Channel> Tls::channel(int socket) const {
    SSL* session = openssl().SSL_new(static_cast<SSL_CTX*>(context_.get()));
    auto channel = std::make_unique<TlsChannel>(session, socket);
    if (session == nullptr || openssl().SSL_set_fd(session, socket) != 1) {
        return nullptr;
    }
    openssl().SSL_set_accept_state(session);
    return channel;
}

}  // namespace berth::app::serve
