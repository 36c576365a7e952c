#include "probes/runtimes/runtimes.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

#include <array>
#include <set>

namespace berth::probes::runtimes {
namespace {

/// The prefixes of each runtime's process names.
constexpr auto process_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ollama", "ollama"},
    {"llama.cpp", "llama-server"},
    {"llama.cpp", "llama-cli"},
    {"vllm", "vllm"},
    {"python", "python"},
});

/// Most processes of a large machine are the kernel's, and one file lists them all.
std::set<int> kernel_threads(const os::Machine& machine) {
    std::set<int> pids;
    if (machine.line("/proc/2/comm") == "kthreadd") {
        const std::string children = machine.read("/proc/2/task/2/children").value_or("");
        for (const std::string_view pid : text::words(children)) {
            pids.insert(text::integer<int>(pid).value_or(0));
        }
    }
    return pids;
}

/// False for a process that has exited, or that only runs a query such as --version.
bool is_active_process(const os::Machine& machine, int pid) {
    constexpr std::array questions{"--version", "-v", "--help", "list", "ls", "ps", "show"};
    const std::string line = machine.read(text::format("/proc/{}/cmdline", pid), 4096).value_or("");
    const auto arguments = text::split(line, '\0');
    return arguments.size() > 1 && !holds(questions, arguments[1]);
}

}  // namespace

void read_processes(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    const std::vector<int> pids = machine.list_numbered("/proc", "");
    if (pids.empty()) {
        return;
    }
    const std::set<int> skipped = kernel_threads(machine);
    std::map<std::string_view, bool> running;
    for (const int pid : pids) {
        if (skipped.contains(pid)) {
            continue;
        }
        const std::string name = machine.line(text::format("/proc/{}/comm", pid)).value_or("");
        for (const auto& [runtime, start] : process_names) {
            bool& found = running[runtime];
            found = found || (text::starts_with_ignoring_case(name, start) &&
                              is_active_process(machine, pid));
        }
    }
    for (const auto& [runtime, found] : running) {
        context.report(Runtime{.name = std::string(runtime), .running = found});
    }
}

}  // namespace berth::probes::runtimes
