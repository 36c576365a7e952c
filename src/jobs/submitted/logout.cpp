#include "jobs/submitted/logout.hpp"

#include "support/lists.hpp"

#include <array>
#include <map>

namespace berth::jobs {
namespace {

/// The main config file, then the drop-in files sorted by name. If two have the same name, the
/// earlier folder wins.
std::vector<std::string> logind_files(const os::Machine& machine) {
    std::vector<std::string> files;
    std::map<std::string, std::string> additions;
    for (const char* base : {"/etc", "/run", "/usr/local/lib", "/usr/lib"}) {
        const std::string main = text::concat(base, "/systemd/logind.conf");
        if (files.empty() && machine.exists(main)) {
            files.push_back(main);
        }
        for (const std::string& name : machine.list(main + ".d")) {
            if (name.ends_with(".conf")) {
                additions.emplace(name, text::concat(main, ".d/", name));
            }
        }
    }
    for (const auto& [name, path] : additions) {
        files.push_back(path);
    }
    return files;
}

bool kills_sessions_of(const os::Machine& machine, const std::string& user) {
    bool kills = false;
    std::map<std::string, std::string> lists;
    for (const std::string& path : logind_files(machine)) {
        const std::string content = machine.read(path).value_or("");
        for (const std::string_view line : text::lines(content)) {
            const auto [key, value] = text::cut(line, '=');
            if (text::trim(key) == "KillUserProcesses") {
                kills = holds(std::array{"yes", "true", "on", "1"}, text::lower(text::trim(value)));
            } else if (text::trim(key).ends_with("Users") && key.starts_with("Kill")) {
                // Each line adds to the list, and an empty value clears it.
                std::string& list = lists[std::string(text::trim(key))];
                list = text::trim(value).empty() ? "" : text::concat(list, " ", value);
            }
        }
    }
    const std::string& excluded = lists.try_emplace("KillExcludeUsers", "root").first->second;
    const auto only = text::words(lists["KillOnlyUsers"]);
    return !holds(text::words(excluded), user) && (only.empty() ? kills : holds(only, user));
}

}  // namespace

std::optional<std::string> logout_warning(const os::Machine& machine, const std::string& user) {
    const std::string groups = machine.read("/proc/self/cgroup").value_or("");
    if (text::contains(groups, "/user@")) {
        if (machine.exists("/var/lib/systemd/linger/" + user)) {
            return std::nullopt;
        }
        return "systemd will kill these jobs when your last session ends; run `loginctl "
               "enable-linger` to prevent that";
    }
    if (text::contains(groups, "/system.slice/") || !kills_sessions_of(machine, user)) {
        return std::nullopt;
    }
    return "logind will kill these jobs when you log out, because KillUserProcesses is set; run "
           "`loginctl enable-linger` once, and then submit with `systemd-run --user --scope berth "
           "submit ...`";
}

}  // namespace berth::jobs
