#include "flags.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/shell.hpp"
#include "support/times.hpp"

#include <algorithm>

namespace berth::app {
namespace {

using Text = const std::string&;

Job job_with_messages(const Invocation& invocation) {
    const Terminal& err = invocation.err;
    Job job = settings::job_of(invocation);
    job.on_terminal = terminal_width(stdin) && terminal_width(stdout) && terminal_width(stderr);
    job.reserve.on_wait = [&](Text reason) { err.paragraph("berth: waiting: ", reason); };
    job.on_message = [&](Text message) { err.paragraph("berth: ", message); };
    job.on_lease = [&](const Lease& lease) {
        if (!invocation.job.command.empty() && !lease.argv().empty()) {
            // One line, so that it can be pasted.
            err.write("berth: the lease is sized for " +
                      err.paint(text::shell_line({}, lease.argv())) + "\n");
        }
    };
    return job;
}

void print_dispatch(const Invocation& invocation, const Dispatch& dispatch) {
    const bool is_here = dispatch.url.empty();
    if (is_here) {
        for (const std::string& hint : dispatch.resolution.hints) {
            invocation.err.paragraph("berth: ", hint);
        }
    } else if (dispatch.must_wait) {
        invocation.err.paragraph(
            "berth: ", "no suitable device is free now, so the job would queue at " + dispatch.url);
    }
    if (invocation.json) {
        print_json(invocation, to_json(dispatch));
    } else if (is_here) {
        invocation.out.write(text::shell_line(dispatch.environment, dispatch.argv) + "\n");
    } else if (dispatch.manifest.empty()) {
        invocation.out.write(text::shell_line({}, dispatch.argv) + "\n");
    } else {
        invocation.out.write(dispatch.manifest + "\n");
    }
}

/// A hint for the usual reasons why a command is not found.
std::string hint_for_missing(const Invocation& invocation) {
    if (invocation.job.command.empty()) {
        return "install the engine, or give a command of your own after --";
    }
    const bool is_for_a_shell =
        invocation.job.command.front().find_first_of(" =") != std::string::npos;
    return is_for_a_shell ? "the command does not run in a shell; to use one, write -- sh -c '...'"
                          : "";
}

/// Formats a multiple of 256 MiB as a value for --vram.
std::string as_flag_value(Bytes size) {
    return text::format("{:g}GiB", static_cast<double>(size.count()) / 0x1p30);
}

std::string summary_of(const JobResult& result) {
    const std::chrono::duration<double> time = result.duration;
    std::string line = "ran " + text::duration(time.count());
    if (result.reserved_vram_bytes) {
        line +=
            text::format(", GPU peak {} of {} reserved",
                         result.peak_vram_bytes ? to_string(*result.peak_vram_bytes) : "unknown",
                         to_string(*result.reserved_vram_bytes));
    } else if (result.peak_ram_bytes) {
        line += ", RAM peak " + to_string(*result.peak_ram_bytes);
    }
    if (result.suggested_vram_bytes) {
        line += "; next time --vram " + as_flag_value(*result.suggested_vram_bytes);
    } else if (result.peak_vram_bytes > Bytes{}) {
        line += "; next time --exclusive";
    }
    return line;
}

Exit run_job(const Invocation& invocation) {
    Options options = invocation.options;
    if (invocation.location_given && options.nodes.empty()) {
        options.configured_nodes = settings::asks_configured_nodes(invocation);
    }
    if (invocation.dry_run) {
        print_dispatch(invocation,
                       dry_run(invocation.need, job_with_messages(invocation), options));
        return Exit::yes;
    }
    const JobResult result = berth::run(invocation.need, job_with_messages(invocation), options);
    if (!result.problem.empty()) {
        const Error error(ErrorCode::system, result.problem, hint_for_missing(invocation));
        invocation.err.paragraph("berth: error: ", error.what(), Style::red);
        print_hint(invocation.err, error.hint());
        if (invocation.json) {
            print_json(invocation, to_json(error));
        }
    }
    if (result.timed_out) {
        invocation.err.paragraph("berth: ", "the job reached its time limit and was stopped");
    }
    if (result.problem.empty() && result.duration.count() != 0 && terminal_width(stderr)) {
        invocation.err.write(invocation.err.paint("berth: " + summary_of(result), Style::dim) +
                             "\n");
    }
    exit_like(result);
}

}  // namespace

Command run_command() {
    const std::vector<Flag> own{
        with_choices(
            {"forever"},
            setting_flag("--wait", "DURATION",
                         "How long to wait for the devices, such as 30s, 5m or 2h. With 0, "
                         "fail at once if they are busy. Default: forever.")),
        setting_flag("--adopt", "PID",
                     "Count one of your running processes as part of the job, up to 64 processes."),
        {"--dry-run", "",
         "Print the command that would run now, and reserve nothing. Fails if the job would have "
         "to wait for this machine's devices.",
         [](Invocation& call, Text) { call.dry_run = true; }},
        image_flag(),
        // Hidden. berth passes it to the berth that it starts over SSH.
        {.name = "--end-with-connection",
         .take = [](Invocation& call, Text) { call.job.end_with_connection = true; },
         .group = ""}};
    return {
        .name = "run",
        .summary = "Wait for free devices, reserve them, and run a command",
        .details =
            "The command sees only the reserved GPUs. It runs directly, not through a shell. With "
            "--model and no command, berth runs the engine's server, such as llama-server.\n"
            "The job runs on this machine unless you give --node, --location any or --location "
            "network.\n"
            "berth exits with the command's status. It exits with 124 if the job reaches its time "
            "limit, 125 if berth itself fails, 126 if the command cannot be run, and 127 if the "
            "command is not found.",
        .examples =
            "berth run --vram 10GiB -- python train.py\n"
            "berth run --vram auto --time-limit 2h -- python train.py\n"
            "berth run --count 2 --wait 1h -- torchrun --nproc-per-node 2 train.py\n"
            "berth run --accelerator none --ram 2GiB -- make -j8\n"
            "berth run --model model.gguf --context 16k    # runs llama-server\n"
            "berth run --node slurm:gpu --vram 40GiB -- python train.py",
        .flags = joined_flags({job_flags(), model_option_flags(), source_flags(), own}),
        .run = run_job,
        .takes_command = true,
        .gives_commands_status = true};
}

}  // namespace berth::app
