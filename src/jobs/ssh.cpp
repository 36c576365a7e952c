// A job as a command line for `ssh`.
#include "fleet/ssh.hpp"
#include "core/enums.hpp"
#include "jobs/choice.hpp"
#include "support/format.hpp"
#include "support/shell.hpp"

namespace berth::jobs {
namespace {

using Words = std::vector<std::string>;

void add_size(Words& words, std::string_view flag, std::optional<Bytes> size) {
    if (size) {
        // The unit is needed, because berth rejects a small bare number as a likely mistake.
        words.push_back(text::format("--{}={}B", flag, size->count()));
    }
}

template <class Enum>
void add_names(Words& words, std::string_view flag, const std::vector<Enum>& values) {
    if (!values.empty()) {
        words.push_back(text::format("--{}={}", flag, join_names(values, ",")));
    }
}

Words need_flags(const Requirement& need) {
    Words words;
    if (need.accelerator) {
        words.push_back(text::concat("--accelerator=", to_string(*need.accelerator)));
    }
    add_size(words, "vram", need.vram);
    add_size(words, "total-vram", need.total_vram);
    add_size(words, "ram", need.ram);
    add_names(words, "capability", need.capabilities);
    add_names(words, "feature", need.features);
    for (const std::string& runtime : need.runtimes) {
        words.push_back("--runtime=" + runtime);
    }
    if (need.count) {
        words.push_back(text::format("--count={}", *need.count));
    }
    if (need.linked) {
        words.emplace_back("--linked");
    }
    if (need.min_compute_capability) {
        words.push_back("--min-compute-capability=" + to_string(*need.min_compute_capability));
    }
    if (need.policy != Policy{}) {
        words.push_back(text::concat("--policy=", to_string(need.policy)));
    }
    if (need.visible_as != VisibleAs::automatic) {
        words.push_back(text::concat("--visible-as=", to_string(need.visible_as)));
    }
    for (const std::string& id : need.only) {
        words.push_back("--only=" + id);
    }
    return words;
}

}  // namespace

Requirement need_on_ssh_node(const Choice& choice) {
    Requirement need = choice.need;
    need.location = Location::any;
    // The user's patterns may contain node names that the node does not know, so send device ids.
    if (!need.only.empty() || !need.exclude.empty()) {
        need.only.clear();
        need.exclude.clear();
        for (const Device* device : choice.suitable.at(choice.resolution.target->node)) {
            need.only.push_back(checked(device->id, "._-:/#"));
        }
    }
    return need;
}

os::ForegroundCommand ssh_command(const Choice& choice, const Job& job) {
    Words words = need_flags(need_on_ssh_node(choice));
    words.insert(words.begin(), {"run", "--end-with-connection"});
    if (job.reserve.wait != forever) {
        words.push_back(text::format("--wait={}ms", job.reserve.wait.count()));
    }
    if (job.reserve.exclusive) {
        words.emplace_back("--exclusive");
    }
    if (job.time_limit) {
        words.push_back(text::format("--time-limit={}ms", job.time_limit->count()));
    }
    if (job.over_limit != OverLimit::warn) {
        words.push_back(text::concat("--over-limit=", to_string(job.over_limit)));
    }
    if (job.bind_cpus) {
        words.emplace_back("--bind-cpus");
    }
    if (!job.reserve.label.empty()) {
        words.push_back("--label=" + job.reserve.label);
    }
    words.emplace_back("--");
    words.insert(words.end(), job.command.begin(), job.command.end());

    // The shell stays alive to turn a signal into an exit status, because ssh exits with 255 for
    // every signal.
    const std::string script =
        text::format(R"(trap : INT; "$berth" {}; exit $?)", text::shell_line({}, words));
    Words arguments = ssh_arguments(choice.address, {job.on_terminal ? "-t" : "-T"}, script);
    arguments.insert(arguments.begin(), "ssh");
    return {.arguments = std::move(arguments)};
}

}  // namespace berth::jobs
