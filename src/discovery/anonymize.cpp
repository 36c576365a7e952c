#include "discovery/anonymize.hpp"

#include "probes/runtimes/ollama_host.hpp"
#include "probes/runtimes/runtimes.hpp"
#include "support/format.hpp"

namespace berth::discovery {
namespace {

/// Replaces cgroup names, such as user-alice.slice or a container id, with group1, group2 and so
/// on.
class GroupNames {
public:
    std::string rename(std::string_view path) {
        std::string renamed;
        for (const std::string_view part : text::split(path, '/')) {
            if (!part.empty()) {
                renamed += text::format(
                    "/group{}",
                    numbers_.try_emplace(std::string(part), numbers_.size() + 1).first->second);
            }
        }
        return renamed.empty() ? "/" : renamed;
    }

private:
    std::map<std::string, std::size_t> numbers_;
};

template <class Rewrite>
void rewrite_lines(os::Recording& recording, const std::string& path, const Rewrite& rewrite) {
    const auto file = recording.files.find(path);
    if (file == recording.files.end()) {
        return;
    }
    std::string content;
    for (const std::string_view line : text::lines(file->second)) {
        const std::string kept = rewrite(line);
        content += kept.empty() ? "" : kept + "\n";
    }
    file->second = content;
}

void anonymize_cgroups(os::Recording& recording) {
    GroupNames names;
    rewrite_lines(recording, "/proc/self/cgroup", [&](std::string_view line) {
        const std::size_t path = std::min(line.find('/'), line.size());
        return std::string(line.substr(0, path)) + names.rename(line.substr(path));
    });
    std::set<std::string, std::greater<>> mounts{"/sys/fs/cgroup"};
    rewrite_lines(recording, "/proc/self/mountinfo", [&](std::string_view line) {
        const auto columns = text::words(line);
        const std::string_view type = columns.size() >= 10 ? columns[columns.size() - 3] : "";
        if (type != "cgroup" && type != "cgroup2") {
            return std::string();
        }
        mounts.emplace(columns[4]);
        const std::string_view options =
            columns.back().substr(0, columns.back().find(",release_agent"));
        return text::format("0 0 0:0 {} {} rw - {} none {}", names.rename(columns[3]), columns[4],
                            type, options);
    });
    recording.files.erase("/proc/mounts");
    recording.files.erase("/proc/self/cpuset");

    std::map<std::string, std::string> files;
    for (auto& [path, content] : recording.files) {
        const std::string folder = os::folder_of(path) + "/";
        // In descending order, the innermost mount comes first.
        const auto mount = std::ranges::find_if(
            mounts, [&](const std::string& each) { return folder.starts_with(each + "/"); });
        const std::string group =
            mount == mounts.end() ? "/" : names.rename(folder.substr(mount->size()));
        files[group == "/" ? path : text::concat(*mount, group, "/", os::name_of(path))] =
            std::move(content);
    }
    recording.files = std::move(files);
}

bool is_word_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9');
}

void replace_word(std::string& text, const std::string& word, std::string_view with) {
    for (std::size_t at = word.empty() ? std::string::npos : text.find(word);
         at != std::string::npos;) {
        const std::size_t end = at + word.size();
        const bool whole = (at == 0 || !is_word_letter(text[at - 1])) &&
                           (end == text.size() || !is_word_letter(text[end]));
        if (whole) {
            text.replace(at, word.size(), with);
        }
        at = text.find(word, whole ? at + with.size() : end);
    }
}

/// A path may contain spaces, so this removes everything from the start of the first path to the
/// last path's file name.
void drop_folders(std::string& text) {
    for (std::size_t at = text.find('/'); at != std::string::npos; at = text.find('/', at + 1)) {
        const bool starts_path = at == 0 || text::contains(" '\"(=[", text.substr(at - 1, 1));
        if (starts_path && text.compare(at, 5, "/dev/") != 0) {
            text.replace(at, text.rfind('/') - at, "...");
            return;
        }
    }
}

}  // namespace

void anonymize(os::Recording& recording) {
    anonymize_cgroups(recording);
    rewrite_lines(recording, "/proc/cpuinfo", [](std::string_view line) {
        return std::string(text::starts_with_ignoring_case(line, "serial") ? "" : line);
    });
}

void anonymize(Inventory& answer, const os::Machine& machine) {
    const auto ollama =
        probes::runtimes::parse_ollama_host(machine.variable("OLLAMA_HOST").value_or(""));
    const std::string host = os::host_name();
    const auto scrub = [&](std::string& text) {
        replace_word(text,
                     ollama.is_loopback() ? "" : ollama.host.substr(ollama.host.rfind('@') + 1),
                     "remote-host");
        replace_word(text, host, "HOST");
        replace_word(text, std::string(text::cut(host, '.').first), "HOST");
        for (const char* variable : {"USER", "LOGNAME", "SUDO_USER", "USERNAME", "HOME"}) {
            replace_word(text, os::name_of(machine.variable(variable).value_or("")), "USER");
        }
    };
    for (Diagnostic& diagnostic : answer.diagnostics) {
        if (diagnostic.code != probes::runtimes::torch_targets) {
            drop_folders(diagnostic.message);
            scrub(diagnostic.message);
        }
    }
    for (Device& device : answer.devices) {
        if (device.processes) {
            for (Process& process : *device.processes) {
                process.user.reset();
            }
        }
    }
    for (Runtime& runtime : answer.runtimes) {
        if (runtime.path) {
            runtime.path = os::name_of(*runtime.path);
        }
        if (runtime.url) {
            scrub(*runtime.url);
        }
        // A user's list of models is private.
        runtime.models.reset();
    }
}

}  // namespace berth::discovery
