#include "os/system.hpp"

#include "os/files.hpp"
#include "os/posix/descriptor.hpp"
#include "support/text.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <tuple>

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS declares it nowhere

namespace berth::os {
namespace {

thread_local std::shared_ptr<const Environment> threads_variables;

struct ThreadTask {
    std::function<void()> work;
    std::shared_ptr<const Environment> variables;
};

void* do_task(void* given) {
    const std::unique_ptr<ThreadTask> task(static_cast<ThreadTask*>(given));
    threads_variables = task->variables;
    task->work();
    return nullptr;
}

/// Create the thread detached, because glibc's pthread_detach() reads the stack of a thread that
/// may already have exited.
bool start_detached(std::unique_ptr<ThreadTask> task) {
    pthread_attr_t attributes{};
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread{};
    const bool started = ::pthread_create(&thread, &attributes, do_task, task.get()) == 0;
    ::pthread_attr_destroy(&attributes);
    if (started) {
        std::ignore = task.release();  // the thread owns it
    }
    return started;
}

}  // namespace

void use_on_this_thread(std::shared_ptr<const Environment> variables) {
    threads_variables = std::move(variables);
}

Environment environment() {
    if (threads_variables) {
        return *threads_variables;
    }
    Environment variables;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const auto [name, value] = text::cut(*entry, '=');
        variables.emplace(name, value);
    }
    return variables;
}

std::optional<std::string> variable(std::string_view name) {
    if (threads_variables) {
        const auto found = threads_variables->find(name);
        return found != threads_variables->end() ? std::optional(found->second) : std::nullopt;
    }
    const char* value = std::getenv(std::string(name).c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::string host_name() {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    return name.front() != '\0' ? name.data() : "localhost";
}

std::optional<std::string> working_folder() {
    return real_path(".");
}

std::optional<std::string> cache_folder(const Environment& variables) {
    const auto given = variables.find("XDG_CACHE_HOME");
    if (given != variables.end() && given->second.starts_with('/')) {
        return given->second;
    }
    const auto home = variables.find("HOME");
    if (home != variables.end() && home->second.starts_with('/')) {
        return home->second + "/.cache";
    }
    return std::nullopt;
}

std::vector<std::string> split_search_path(std::string_view list) {
    std::vector<std::string> folders;
    for (const std::string_view folder : text::split(list, ':')) {
        if (!folder.empty()) {
            folders.emplace_back(folder);
        }
    }
    return folders;
}

std::string program_file_name(std::string_view name) {
    return std::string(name);
}

bool start_thread(std::function<void()> work) {
    auto task = std::make_unique<ThreadTask>(ThreadTask{std::move(work), threads_variables});
    sigset_t blocked{};
    sigset_t before{};
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
        sigdelset(&blocked, fault);
    }
    ::pthread_sigmask(SIG_BLOCK, &blocked, &before);
    const bool started = start_detached(std::move(task));
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return started;
}

bool refuses_connections(const std::string& address, int port, Deadline deadline) {
    addrinfo wanted{};
    wanted.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
    wanted.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    if (::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0) {
        return false;
    }
    const Descriptor socket(::socket(found->ai_family, SOCK_STREAM, 0));
    ::fcntl(socket.number(), F_SETFD, FD_CLOEXEC);
    ::fcntl(socket.number(), F_SETFL, O_NONBLOCK);
    int error = ::connect(socket.number(), found->ai_addr, found->ai_addrlen) == 0 ? 0 : errno;
    ::freeaddrinfo(found);
    if (error == EINPROGRESS) {
        pollfd connection{socket.number(), POLLOUT, 0};
        uninterrupted([&] { return ::poll(&connection, 1, milliseconds_until(deadline)); });
        socklen_t size = sizeof error;
        ::getsockopt(socket.number(), SOL_SOCKET, SO_ERROR, &error, &size);
    }
    return error != 0;
}

}  // namespace berth::os
