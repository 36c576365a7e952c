#include "os/background.hpp"

#include <berth/error.hpp>

#include "os/files.hpp"
#include "os/posix/arguments.hpp"
#include "os/posix/descriptor.hpp"
#include "os/process_tree.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <system_error>

namespace berth::os {
namespace {

constexpr int inherited_locks = 3;

/// Programs ignore this signal by default.
constexpr int wake_signal = SIGURG;

/// The limits on CPU time and file size are left out, because they could kill the worker or damage
/// the store.
constexpr std::array<std::pair<const char*, decltype(RLIMIT_CORE)>, 7> passed_limits{
    {{"as", RLIMIT_AS},
     {"core", RLIMIT_CORE},
     {"data", RLIMIT_DATA},
     {"memlock", RLIMIT_MEMLOCK},
     {"nofile", RLIMIT_NOFILE},
     {"nproc", RLIMIT_NPROC},
     {"stack", RLIMIT_STACK}}};

volatile std::sig_atomic_t wake_pipe = -1;

[[noreturn]] void throw_refusal(std::string_view action, const std::string& path,
                                int error = errno) {
    throw Error(ErrorCode::system, text::format("cannot {} {}: {}", action, path,
                                                std::generic_category().message(error)));
}

struct flock one_byte(short type, std::int64_t number) {
    struct flock range{};
    range.l_type = type;
    range.l_whence = SEEK_SET;
    range.l_start = number;
    range.l_len = 1;
    return range;
}

void note_wake(int /*signal*/) {
    const int error = errno;
    write_all(wake_pipe, "!");
    errno = error;
}

}  // namespace

void require_background_jobs() {}

void make_private_folder(const std::string& path) {
    for (std::size_t end = 0; end != std::string::npos && kind_of(path) != FileKind::folder;) {
        end = path.find('/', end + 1);
        const std::string step = path.substr(0, end);
        if (::mkdir(step.c_str(), 0700) != 0 && kind_of(step) != FileKind::folder) {
            throw_refusal("create", step);
        }
    }
}

void make_private_file(const std::string& path) {
    // Never open an existing file here: closing it would drop SQLite's locks on it in this process.
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file && errno != EEXIST) {
        throw_refusal("create", path);
    }
}

void remove_folder(const std::string& path) {
    ::rmdir(path.c_str());
}

NumberedLocks::NumberedLocks(const std::string& path) {
    const Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    descriptor_ = file ? ::fcntl(file.number(), F_DUPFD_CLOEXEC, inherited_locks + 1) : -1;
    if (descriptor_ < 0) {
        throw_refusal("open", path);
    }
}

NumberedLocks::~NumberedLocks() {
    ::close(descriptor_);
}

bool NumberedLocks::try_lock(std::int64_t number) const {
    struct flock range = one_byte(F_WRLCK, number);
    return ::fcntl(descriptor_, F_OFD_SETLK, &range) == 0;
}

void NumberedLocks::unlock(std::int64_t number) const {
    struct flock range = one_byte(F_UNLCK, number);
    ::fcntl(descriptor_, F_OFD_SETLK, &range);
}

bool NumberedLocks::is_locked(std::int64_t number) const {
    struct flock range = one_byte(F_WRLCK, number);
    return ::fcntl(descriptor_, F_OFD_GETLK, &range) != 0 || range.l_type != F_UNLCK;
}

int start_in_background(const std::string& program, const std::vector<std::string>& arguments,
                        const Environment& variables, const NumberedLocks& locks) {
    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    }
    ::posix_spawn_file_actions_adddup2(&actions, locks.descriptor(), inherited_locks);
    posix_spawnattr_t attributes{};
    ::posix_spawnattr_init(&attributes);
    sigset_t signals{};
    sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(&attributes,
                               POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    // Start it by its real path, so that `ps` shows its name. After an upgrade, that path is the
    // new version.
    const std::string path = real_path(program).value_or(program);
    std::vector<std::string> words{"berth"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    std::vector<std::string> assignments = assignments_of(variables);
    pid_t child = 0;
    const int error =
        ::posix_spawn(&child, path.c_str(), &actions, &attributes, null_terminated(words).data(),
                      null_terminated(assignments).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        throw_refusal("start", path, error);
    }
    start_thread([child] { ::waitpid(child, nullptr, 0); });
    return child;
}

void enter_background() {
    for (const std::string& entry : list_folder("/dev/fd")) {
        if (const int number = text::integer<int>(entry).value_or(0); number > inherited_locks) {
            ::close(number);
        }
    }
    ::fcntl(inherited_locks, F_SETFD, FD_CLOEXEC);
    // A lease uses a high descriptor number. Grow the table now, because that takes 10 ms once a
    // thread exists.
    const Descriptor high(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 127));
    enter_folder("/", 077);
    for (const auto resource : {RLIMIT_CPU, RLIMIT_FSIZE}) {
        if (rlimit limit{}; ::getrlimit(resource, &limit) == 0) {
            limit.rlim_cur = limit.rlim_max;
            ::setrlimit(resource, &limit);
        }
    }
}

void drop_inherited_locks() {
    ::close(inherited_locks);
}

void on_wake(std::function<void()> wake) {
    std::array ends{-1, -1};
    if (::pipe(ends.data()) != 0) {
        throw_refusal("create", "a pipe");
    }
    ::fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    ::fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    ::fcntl(ends[1], F_SETFL, O_NONBLOCK);
    wake_pipe = ends[1];
    struct sigaction action{};
    action.sa_handler = note_wake;
    action.sa_flags = SA_RESTART;
    ::sigaction(wake_signal, &action, nullptr);
    start_thread([reader = ends[0], wake = std::move(wake)] {
        std::array<char, 64> letters{};
        while (uninterrupted([&] { return ::read(reader, letters.data(), letters.size()); }) > 0) {
            wake();
        }
    });
}

void wake_process(int pid) {
    if (pid > 0) {
        ::kill(pid, wake_signal);
    }
}

void end_process(int pid, bool at_once) {
    if (pid <= 1) {
        return;
    }
    const int signal = at_once ? SIGKILL : SIGTERM;
    for (const int each : descendants_of(pid)) {
        ::kill(each, signal);
    }
    // A job has its own process group.
    ::kill(::getpgid(pid) == pid ? -pid : pid, signal);
}

int current_umask() {
    // Read it from /proc if possible, because umask() must change it, which affects other threads.
    const std::string status = read_file("/proc/self/status", 4096).value_or("");
    if (const auto listed = text::integer<int>(text::value_of(status, "Umask"), 8)) {
        return *listed;
    }
    const mode_t mask = ::umask(077);
    ::umask(mask);
    return static_cast<int>(mask);
}

std::string current_limits() {
    std::string limits = text::format("nice: {}\ncpus:", ::getpriority(PRIO_PROCESS, 0));
    for (const int cpu : affinity().value_or(std::vector<int>{})) {
        limits += text::format(" {}", cpu);
    }
    for (const auto& [name, resource] : passed_limits) {
        if (rlimit limit{}; ::getrlimit(resource, &limit) == 0) {
            limits += text::format("\n{}: {}", name, limit.rlim_cur);
        }
    }
    return limits;
}

void apply_limits(std::string_view limits) {
    ::setpriority(PRIO_PROCESS, 0, text::integer<int>(text::value_of(limits, "nice")).value_or(0));
    std::vector<int> cpus;
    for (const std::string_view cpu : text::words(text::value_of(limits, "cpus").value_or(""))) {
        cpus.push_back(text::integer<int>(cpu).value_or(0));
    }
    set_affinity(cpus);
    for (const auto& [name, resource] : passed_limits) {
        const auto wanted = text::integer<rlim_t>(text::value_of(limits, name));
        if (rlimit limit{}; wanted && ::getrlimit(resource, &limit) == 0) {
            limit.rlim_cur = std::min(*wanted, limit.rlim_max);
            ::setrlimit(resource, &limit);
        }
    }
}

void enter_folder(const std::string& folder, int umask) {
    if (::chdir(folder.c_str()) != 0) {
        throw_refusal("enter", folder);
    }
    ::umask(static_cast<mode_t>(umask));
}

std::uint64_t redirect_output(const std::string& path) {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
    if (!file || ::dup2(file.number(), STDOUT_FILENO) < 0 ||
        ::dup2(file.number(), STDERR_FILENO) < 0) {
        throw_refusal("write", path);
    }
    return static_cast<std::uint64_t>(::lseek(file.number(), 0, SEEK_END));
}

std::string read_part(const std::string& path, std::uint64_t offset, std::size_t limit, bool last) {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    const off_t size = ::lseek(file.number(), 0, SEEK_END);
    auto start = static_cast<off_t>(offset);
    if (size <= start) {
        return {};
    }
    std::string part(std::min(limit, static_cast<std::size_t>(size - start)), '\0');
    start = last ? size - static_cast<off_t>(part.size()) : start;
    const auto got = ::pread(file.number(), part.data(), part.size(), start);
    part.resize(got > 0 ? static_cast<std::size_t>(got) : 0);
    return part;
}

void write_part(const std::string& path, std::uint64_t offset, std::string_view content) {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    auto end = static_cast<off_t>(offset);
    if (!file || ::ftruncate(file.number(), end) != 0) {
        throw_refusal("write", path);
    }
    while (!content.empty()) {
        const auto written = ::pwrite(file.number(), content.data(), content.size(), end);
        if (written <= 0) {
            throw_refusal("write", path);
        }
        end += written;
        content.remove_prefix(static_cast<std::size_t>(written));
    }
}

std::chrono::microseconds processor_time() {
    std::chrono::microseconds sum{};
    for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
        rusage usage{};
        ::getrusage(who, &usage);
        for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
            sum += std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
        }
    }
    return sum;
}

}  // namespace berth::os
