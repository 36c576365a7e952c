// Reads other processes from /proc. On systems without it, everything is unknown.
#pragma once

#include <berth/bytes.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::os {

inline constexpr std::string_view host_pid_namespace = "pid:[4026531836]";

/// Empty where /proc does not show this process's own namespace.
std::string own_pid_namespace();

struct ProcessState {
    char state;        ///< As `ps` shows it: T is stopped, and Z has ended.
    bool only_forked;  ///< It has not called exec(), so it shares its parent's pages.
    std::uint64_t started;
    bool leads_session;
};

std::optional<ProcessState> state_of(int pid);

/// In the form of own_account().
std::optional<std::string> account_of(int pid);

/// Mapped files are left out, since the kernel counts them as available.
Bytes private_memory_of(int pid);

std::vector<int> children_of(int pid);

/// This user's processes that have the file open for writing.
std::vector<int> processes_holding(const std::string& path);

/// Whether it is the runner of submitted jobs, one of its workers, or a KeptHelper.
bool serves_jobs(int pid, const ProcessState& state);

/// The live descendants, except those for which serves_jobs() is true and the subtrees of `spared`.
std::vector<int> descendants_of(int pid, const std::vector<int>& spared = {});

}  // namespace berth::os
