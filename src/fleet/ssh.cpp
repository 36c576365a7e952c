#include "fleet/ssh.hpp"

#include "support/format.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::remote {
namespace {

constexpr int ssh_failed = 255;

// A login script may print first, so the answer starts at one of these lines.
constexpr std::string_view inventory_mark = "berth-inventory";
constexpr std::string_view scan_mark = "berth-context";

[[noreturn]] void refuse_connection(const Address& address, const std::string& error_message) {
    const bool refused = text::contains(error_message, "Permission denied") ||
                         text::contains(error_message, "verification failed");
    throw Error(refused ? ErrorCode::system : ErrorCode::network, error_message,
                text::format("`ssh {}{}` must log in without a prompt",
                             address.ssh_port.empty() ? "" : "-p " + address.ssh_port + " ",
                             address.target));
}

/// Quotes for any login shell. Inside single quotes, fish interprets a backslash, and csh
/// interprets an exclamation mark.
std::string quoted_for_any_shell(std::string_view word) {
    std::string quoted = "'";
    for (const char letter : word) {
        if (letter == '\'' || letter == '\\' || letter == '!') {
            quoted += {'\'', '\\', letter, '\''};
        } else {
            quoted += letter;
        }
    }
    return quoted + "'";
}

}  // namespace

std::vector<std::string> ssh_arguments(const Address& address, std::vector<std::string> options,
                                       std::string_view script) {
    if (!address.ssh_port.empty()) {
        options.insert(options.end(), {"-p", address.ssh_port});
    }
    // The PATH of a non-interactive command often lacks the folders that a login adds.
    const std::string find =
        address.program.empty()
            ? "berth=$(PATH=$PATH:$HOME/.local/bin:/usr/local/bin; command -v berth)"
            : "berth=" + text::shell_word(address.program);
    options.insert(options.end(), {"-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes",
                                   "--", address.target});
    options.push_back("exec sh -c " + quoted_for_any_shell(text::concat(find, "; ", script)));
    return options;
}

std::optional<std::string_view> after_mark(std::string_view output, std::string_view mark) {
    const std::size_t at = output.find(text::concat(mark, "\n"));
    return at == std::string_view::npos ? std::nullopt
                                        : std::optional(output.substr(at + mark.size() + 1));
}

os::Command ssh_tool(const Address& address, std::string_view script) {
    return tool("ssh", ssh_arguments(address, {"-T", "-o", "BatchMode=yes"}, script));
}

os::ProcessResult run_ssh(const Address& address, const os::Command& command,
                          os::Deadline deadline) {
    os::ProcessResult outcome = run_tool(command, deadline);
    if (outcome.status == ssh_failed) {
        refuse_connection(address, error_message_of(command, outcome));
    }
    return outcome;
}

Answer ask_ssh(const Address& address, os::Deadline deadline) {
    // The node's berth gets 60% of the time, and the rest is for logging in. A driver that hangs
    // there then loses only its own facts.
    const double seconds = std::max(os::milliseconds_until(deadline), 2) * 0.6e-3;
    const std::string script = text::format(
        R"(if [ -n "$berth" ]; then echo {}; exec "$berth" list --json --timeout {:.3f}; fi; )"
        "echo {}; seconds={:.0f}; {}",
        inventory_mark, seconds, scan_mark, std::max(seconds, 1.0), scan_script());
    const os::Command command = ssh_tool(address, script);
    const os::ProcessResult outcome = run_ssh(address, command, deadline);
    if (const auto json = after_mark(outcome.output, inventory_mark); json && outcome.status == 0) {
        return {read_inventory(*json)};
    }
    if (const auto context = after_mark(outcome.output, scan_mark);
        context && outcome.status == 0) {
        return {read_scan(*context)};
    }
    throw Error(ErrorCode::system, error_message_of(command, outcome));
}

}  // namespace berth::remote
