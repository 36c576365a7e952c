#include "probes/probe.hpp"

#include "core/fields.hpp"
#include "os/lock_files.hpp"
#include "os/process_tree.hpp"
#include "os/system.hpp"
#include "support/format.hpp"

#include <algorithm>
#include <atomic>
#include <future>

namespace berth::probes {

void ProbeContext::report(Device device, Source source) const {
    credit(device, source);
    Inventory findings;
    findings.devices.push_back(std::move(device));
    sink_(std::move(findings));
}

void ProbeContext::report(Runtime runtime) const {
    sink_({.runtimes = {std::move(runtime)}});
}

void ProbeContext::diagnose(Level level, std::string code, std::string message,
                            std::string hint) const {
    sink_({.diagnostics = {{std::string(probe_), level, std::move(code), std::move(message),
                            std::move(hint)}}});
}

void ProbeContext::fail(std::string code, std::string message, std::string hint) const {
    diagnose(Level::error, std::move(code), std::move(message), std::move(hint));
    sink_({.complete = false});
}

void side_by_side(std::size_t count, const std::function<void(std::size_t)>& work) {
    constexpr std::size_t max_threads = 64;
    std::atomic<std::size_t> next = 0;
    const auto run_remaining = [&] {
        for (std::size_t index = next++; index < count; index = next++) {
            work(index);
        }
    };
    // Not std::async, whose threads would read the process's environment and receive its signals.
    std::vector<std::future<void>> shares;
    const auto add_share = [&] {
        auto task = std::make_shared<std::packaged_task<void()>>(run_remaining);
        shares.push_back(task->get_future());
        return [task] { (*task)(); };
    };
    while (shares.size() + 1 < std::min(count, max_threads)) {
        if (const auto share = add_share(); !os::start_thread(share)) {
            share();  // no thread could be started
        }
    }
    add_share()();
    std::ranges::for_each(shares, &std::future<void>::wait);
    std::ranges::for_each(shares, &std::future<void>::get);
}

bool has_host_pids(const os::Machine& machine) {
    return machine.link("/proc/self/ns/pid") == os::host_pid_namespace;
}

void name_process(const os::Machine& machine, Process& process) {
    process.name = machine.line(text::format("/proc/{}/comm", process.pid));
    // Not through the machine, so that no capture records it.
    if (const auto account = machine.is_live() ? os::account_of(process.pid) : std::nullopt) {
        process.user = os::account_name(*account).value_or(*account);
    }
}

std::optional<std::string> why_cannot_open(const os::Machine& machine, const std::string& path) {
    switch (machine.device_access(path)) {
        case os::Access::missing:
            return path + " is missing; a container needs it passed with --device";
        case os::Access::denied:
            return "no permission on " + path +
                   "; join the group that owns it, usually render or video";
        case os::Access::granted:
            break;
    }
    return std::nullopt;
}

std::optional<std::string> non_empty(std::optional<std::string_view> text) {
    const std::string_view trimmed = text::trim(text.value_or(""));
    return trimmed.empty() ? std::nullopt : std::optional<std::string>(trimmed);
}

std::optional<std::string> format_luid(std::span<const std::uint8_t, 8> bytes) {
    std::string luid;
    for (const std::uint8_t byte : bytes) {
        luid += text::format("{:02x}", byte);
    }
    return std::ranges::count(bytes, 0) == 8 ? std::nullopt : std::optional(luid);
}

std::optional<std::string> format_uuid(std::span<const std::uint8_t, 16> bytes) {
    if (std::ranges::count(bytes, 0) == 16) {
        return std::nullopt;
    }
    std::string uuid;
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        const bool starts_group = index == 4 || index == 6 || index == 8 || index == 10;
        uuid += text::format("{}{:02x}", starts_group ? "-" : "", bytes[index]);
    }
    return uuid;
}

}  // namespace berth::probes
