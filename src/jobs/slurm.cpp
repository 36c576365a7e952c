// A job as a command line for `srun`.
#include "jobs/choice.hpp"
#include "os/files.hpp"
#include "support/format.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

namespace berth::jobs {

using namespace std::chrono_literals;

std::vector<std::string> slurm_options(const Choice& choice, const Request& request,
                                       const Job& job) {
    const Inventory& inventory = choice.fleet.inventory;
    const Node& node =
        *std::ranges::find(inventory.nodes, choice.resolution.target->node, &Node::name);
    const std::string partition = choice.address.target.empty()
                                      ? checked(node.labels.at("partition"), "._-")
                                      : choice.address.target;
    const std::string name =
        job.reserve.label.empty() ? os::name_of(job.command.front()) : job.reserve.label;
    std::vector<std::string> words{"--nodes=1", "--ntasks=1", "--job-name=" + name,
                                   "--partition=" + partition};
    std::vector<std::string> gres;
    gres.reserve(request.counts.size());
    for (const auto& [resource, count] : request.counts) {
        gres.push_back(text::format("{}:{}", resource, count));
    }
    if (!gres.empty()) {
        words.push_back("--gres=" + text::join(gres, ","));
    }
    if (job.bind_cpus && !gres.empty()) {
        words.emplace_back("--gres-flags=enforce-binding");
    }
    if (!request.other_nodes.empty()) {
        words.push_back("--exclude=" + text::join(request.other_nodes, ","));
    }
    if (choice.need.ram > Bytes{}) {
        words.push_back(text::format("--mem={}M", ((choice.need.ram->count() - 1) >> 20U) + 1));
    }
    if (job.time_limit) {
        words.push_back(text::format(
            "--time={}", std::chrono::ceil<std::chrono::minutes>(*job.time_limit).count()));
    }
    return words;
}

os::ForegroundCommand srun_command(const Choice& choice, const Job& job) {
    std::vector<std::string> words = slurm_options(choice, request_for(choice), job);
    words.insert(words.begin(), {"srun", "--quit-on-interrupt"});
    if (job.reserve.wait != forever) {
        const auto seconds = std::chrono::ceil<std::chrono::seconds>(job.reserve.wait).count();
        words.push_back(text::format("--immediate={}", std::max<std::int64_t>(seconds, 1)));
    }
    words.insert(words.end(), choice.address.srun_options.begin(),
                 choice.address.srun_options.end());
    // Run through a shell, because srun treats a lone colon as the start of another job, and exits
    // with 2 if the program is missing.
    words.insert(words.end(), {"/bin/sh", "-c", "exec " + text::shell_line({}, job.command)});
    const std::string failure = std::to_string(own_failure);
    os::ForegroundCommand command{
        .arguments = std::move(words),
        .variables = {{"SLURM_EXIT_ERROR", failure}, {"SLURM_EXIT_IMMEDIATE", failure}}};
    // srun passes every variable to the job, so hide the token.
    if (os::variable("BERTH_TOKEN")) {
        command.variables["BERTH_TOKEN"] = "";
    }
    return command;
}

// srun exits with 255 for a bad option, but a job can exit with 255 too. To tell them apart, run
// srun again with --version instead of the command: it checks the options and starts nothing.
bool srun_refuses_options(const os::ForegroundCommand& command) {
    constexpr std::ptrdiff_t words_of_command = 3;
    std::vector<std::string> options(command.arguments.begin() + 1,
                                     command.arguments.end() - words_of_command);
    options.emplace_back("--version");
    const os::ProcessResult outcome = os::run(tool("srun", options), os::Clock::now() + 10s);
    return outcome.end == os::ProcessResult::End::exited && outcome.status != 0;
}

}  // namespace berth::jobs
