#include "os/process_tree.hpp"

#include "os/background.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/kept_helper.hpp"
#include "os/lock_files.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth::os {
namespace {

std::string read_proc(int pid, std::string_view name) {
    const std::string path = text::format("/proc/{}/{}", pid, name);
    return has_kernel_files() ? read_file(path, (64_KiB).count()).value_or("") : "";
}

}  // namespace

std::string own_pid_namespace() {
    const bool is_ours =
        has_kernel_files() && read_link("/proc/self") == std::to_string(process_id());
    return is_ours ? read_link("/proc/self/ns/pid").value_or("") : "";
}

std::optional<ProcessState> state_of(int pid) {
    constexpr unsigned fork_no_exec = 0x40;
    const std::string line = read_proc(pid, "stat");
    const auto fields = text::words(std::string_view(line).substr(line.rfind(')') + 1));
    if (fields.size() < 20) {
        return std::nullopt;
    }
    return ProcessState{
        fields[0].front(), (text::integer<unsigned>(fields[6]).value_or(0) & fork_no_exec) != 0,
        text::integer<std::uint64_t>(fields[19]).value_or(0), text::integer<int>(fields[3]) == pid};
}

std::optional<std::string> account_of(int pid) {
    const std::string status = read_proc(pid, "status");
    const auto users = text::words(text::value_of(status, "Uid").value_or(""));
    return users.size() > 1 ? std::optional<std::string>(users[1]) : std::nullopt;
}

Bytes private_memory_of(int pid) {
    const std::string status = read_proc(pid, "status");
    const std::string_view size =
        text::cut(text::value_of(status, "RssAnon").value_or(""), 'k').first;
    return 1_KiB * text::integer<std::uint64_t>(size).value_or(0);
}

std::vector<int> children_of(int pid) {
    std::vector<int> children;
    for (const std::string& thread : list_folder(text::format("/proc/{}/task", pid))) {
        const std::string listed = read_proc(pid, text::concat("task/", thread, "/children"));
        for (const std::string_view child : text::words(listed)) {
            children.push_back(text::integer<int>(child).value_or(0));
        }
    }
    return children;
}

std::vector<int> processes_holding(const std::string& path) {
    std::vector<int> found;
    for (const std::string& entry :
         has_kernel_files() ? list_folder("/proc") : std::vector<std::string>{}) {
        const int pid = text::integer<int>(entry).value_or(0);
        for (const std::string& number :
             pid > 0 ? list_folder(text::format("/proc/{}/fd", pid)) : std::vector<std::string>{}) {
            if (read_link(text::format("/proc/{}/fd/{}", pid, number)) != path) {
                continue;
            }
            const std::string facts = read_proc(pid, "fdinfo/" + number);
            constexpr unsigned write_access = 03;
            if ((text::integer<unsigned>(text::value_of(facts, "flags"), 8).value_or(0) &
                 write_access) != 0) {
                add_once(found, pid);
            }
        }
    }
    return found;
}

bool serves_jobs(int pid, const ProcessState& state) {
    // Reading the arguments of a process that is stuck in a driver could block.
    if (!state.leads_session || state.state == 'D') {
        return false;
    }
    const std::string line = read_proc(pid, "cmdline");
    const std::string_view first = text::cut(text::cut(line, '\0').second, '\0').first;
    return first == runner_request || first == worker_request || first == probe_request;
}

std::vector<int> descendants_of(int pid, const std::vector<int>& spared) {
    std::vector<int> found;
    for (std::vector<int> pending = children_of(pid); !pending.empty();) {
        const int next = pending.back();
        pending.pop_back();
        const auto state = next > 0 && !holds(spared, next) ? state_of(next) : std::nullopt;
        if (!state || serves_jobs(next, *state)) {
            continue;
        }
        // A process whose main thread has exited shows as a zombie while its other threads still
        // run.
        if (state->state != 'Z' || list_folder(text::format("/proc/{}/task", next)).size() > 1) {
            found.push_back(next);
        }
        std::ranges::copy(children_of(next), std::back_inserter(pending));
    }
    return found;
}

}  // namespace berth::os
