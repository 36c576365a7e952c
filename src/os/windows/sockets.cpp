// The part of os/system.hpp that needs Winsock.
#include "os/system.hpp"

#include <winsock2.h>
#include <ws2tcpip.h>

#include <mstcpip.h>

namespace berth::os {
namespace {

/// Without this, Windows retries a refused connection for two seconds.
void take_first_refusal(SOCKET socket) {
    TCP_INITIAL_RTO_PARAMETERS once{TCP_INITIAL_RTO_UNSPECIFIED_RTT,
                                    TCP_INITIAL_RTO_NO_SYN_RETRANSMISSIONS};
    DWORD size = 0;
    ::WSAIoctl(socket, SIO_TCP_INITIAL_RTO, &once, sizeof once, nullptr, 0, &size, nullptr,
               nullptr);
}

bool fails_to_connect(SOCKET socket, const addrinfo& address, Deadline deadline) {
    u_long never_block = 1;
    ::ioctlsocket(socket, static_cast<long>(FIONBIO), &never_block);
    take_first_refusal(socket);
    if (::connect(socket, address.ai_addr, static_cast<int>(address.ai_addrlen)) == 0) {
        return false;
    }
    if (::WSAGetLastError() != WSAEWOULDBLOCK) {
        return true;
    }
    fd_set connected{.fd_count = 1, .fd_array = {socket}};
    fd_set failed = connected;
    const int left = milliseconds_until(deadline);
    timeval limit{.tv_sec = left / 1000, .tv_usec = left % 1000 * 1000};
    return ::select(0, nullptr, &connected, &failed, &limit) > 0 && failed.fd_count != 0;
}

}  // namespace

bool refuses_connections(const std::string& address, int port, Deadline deadline) {
    WSADATA winsock{};
    if (::WSAStartup(MAKEWORD(2, 2), &winsock) != 0) {
        return false;
    }
    addrinfo wanted{};
    wanted.ai_flags = AI_NUMERICHOST;
    wanted.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    bool refused = false;
    if (::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &wanted, &found) == 0) {
        const SOCKET socket = ::WSASocketW(found->ai_family, SOCK_STREAM, 0, nullptr, 0,
                                           WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
        refused = fails_to_connect(socket, *found, deadline);
        ::closesocket(socket);
        ::freeaddrinfo(found);
    }
    ::WSACleanup();
    return refused;
}

}  // namespace berth::os
