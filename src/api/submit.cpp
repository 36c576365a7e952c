#include "api/submit.hpp"

#include "api/options.hpp"
#include "api/run.hpp"
#include "core/device.hpp"
#include "jobs/here.hpp"
#include "jobs/sent/dependencies.hpp"
#include "jobs/sent/send.hpp"
#include "jobs/submitted/changes.hpp"
#include "jobs/submitted/logout.hpp"
#include "jobs/sweep.hpp"
#include "leases/demand.hpp"
#include "leases/prober.hpp"
#include "os/files.hpp"
#include "os/lock_files.hpp"
#include "os/process_tree.hpp"
#include "support/format.hpp"

namespace berth {
namespace {

constexpr std::size_t max_label_size = 200;

bool goes_elsewhere(const Requirement& need, const Options& options) {
    return need.location == Location::network ||
           (need.location == Location::any && !options.nodes.empty());
}

/// A missing program is only a warning, because an earlier job may still build it.
std::optional<std::string> warn_of_missing_program(const std::vector<std::string>& command) {
    const std::string program = command.empty() ? "" : command.front();
    const bool is_found = text::contains(program, "/")
                              ? os::kind_of(program) != os::FileKind::missing
                              : os::Machine::live().find_program(program).has_value();
    if (is_found || program.empty() || text::contains(program, "{")) {
        return std::nullopt;
    }
    const std::string name = text::excerpt(program);
    if (const auto hint = jobs::how_to_run_local_file(program)) {
        return text::format("'{}' is not on PATH, so the job will fail; {}", name, *hint);
    }
    return text::format(
        "'{}' was not found, and the job will fail unless the program exists when the job starts{}",
        name, text::contains(program, " ") ? "; berth does not run the command in a shell" : "");
}

/// Whether the value is like "1-3", which other tools read as a range.
bool looks_like_range(std::string_view value) {
    const auto [start, end] = text::cut(value, '-');
    const auto first = text::integer<std::int64_t>(start);
    return first && first < text::integer<std::int64_t>(end);
}

void warn_of_sweep_typos(const Job& job, const Sweep& sweep, std::vector<std::string>& hints) {
    const auto is_in_command = [&](const std::string& part) {
        return std::ranges::any_of(
            job.command, [&](const std::string& word) { return text::contains(word, part); });
    };
    for (const auto& [name, values] : sweep.each) {
        const std::string placeholder = "{" + name + "}";
        if (!is_in_command(placeholder)) {
            hints.push_back(placeholder + " is not in the command, so its values have no effect");
        } else if (is_in_command("$" + placeholder)) {
            hints.push_back(text::format(
                "${0} leaves a $ in front of each value; write {0}, without the $", placeholder));
        }
        if (const auto value = std::ranges::find_if(values, looks_like_range);
            value != values.end()) {
            const auto [first, last] = text::cut(*value, '-');
            hints.push_back(text::format("{}={} is a single value; for a range, write {}..{}", name,
                                         *value, first, last));
        }
    }
}

JobList list_submitted(OpenStore& store, std::int64_t id, const Job& job, const Sweep& sweep,
                       const std::vector<std::string>& hints) {
    JobList list = store.list({{id}}, {.most_of_a_state = sweep.most_returned});
    list.hints.insert(list.hints.end(), hints.begin(), hints.end());
    warn_of_sweep_typos(job, sweep, list.hints);
    store.warn_of_failed_dependency(id, list);
    return list;
}

JobList submit_here(const Requirement& need, const Job& job, const Sweep& sweep,
                    const Options& options) {
    MachineCheck machine = check_machine(need, job, options);
    if (!options.nodes.empty()) {
        machine.hints.emplace_back(
            "the jobs stay on this machine, since --location local overrides --node");
    }
    OpenStore store(options);
    const jobs::Selection after = store.select(sweep.after);
    store.refresh(after);
    jobs::check_local_dependencies(store, after);
    const std::vector<jobs::NumberedValues> all = jobs::combinations_of(sweep.each);
    os::Transaction transaction(store.database, os::Transaction::Kind::durable);
    const std::int64_t id =
        jobs::add_submission(store, {need, job, sweep, machine.options, all, machine.largest_gpu});
    transaction.commit();
    store.resume();
    store.wake_runner();
    return list_submitted(store, id, job, sweep, machine.hints);
}

JobList submit_elsewhere(const Requirement& need, const Job& job, const Sweep& sweep,
                         Options options) {
    // With --node, ignore the configured nodes.
    options.configured_nodes = options.nodes.empty();
    OpenStore store(options);
    std::vector<std::string> hints;
    JobList list;
    jobs::send_submission(store, need, job, sweep, options, hints, [&](std::int64_t id) {
        list = list_submitted(store, id, job, sweep, hints);
    });
    return list;
}

}  // namespace

void validate_submission(const Requirement& need, const Job& job, const Sweep& sweep,
                         const Options& options) {
    const bool leaves = goes_elsewhere(need, options);
    validate_job(need, job, options, leaves);
    const auto refuse = [](const std::string& problem, const std::string& hint = "") {
        throw Error(ErrorCode::invalid_argument, problem, hint);
    };
    if (!reads_this_machine(options)) {
        refuse("jobs cannot be submitted to a recorded or assumed machine");
    }
    // The engine's default command uses paths on this machine, so it cannot run elsewhere.
    if (job.command.empty() && (!need.model || leaves)) {
        refuse("the command is missing",
               "put it after --, as in `berth submit --vram auto -- python train.py`");
    }
    if (!job.reserve.adopt.empty()) {
        refuse("a submitted job cannot adopt a process");
    }
    const std::string& label = job.reserve.label;
    if (jobs::parse_job_id(label)) {
        refuse("a label cannot look like a job id", "start the label with a letter");
    }
    if (label.size() > max_label_size) {
        refuse(text::format("a label can have at most {} bytes", max_label_size));
    }
    if (sweep.at_once.value_or(1) < 1 || sweep.retries < 0) {
        refuse("at_once must be at least 1, and retries at least 0");
    }
    jobs::count_jobs(sweep.each);
}

MachineCheck check_machine(const Requirement& need, const Job& job, Options options) {
    options.wake = wakes_for(need, options);
    options.nodes.clear();
    const leases::Prober prober(need, options, false);
    const Inventory inventory = prober.probe(0, false);
    MachineCheck machine{.options = options};
    std::vector<std::string>& hints = machine.hints;
    const auto fault = std::ranges::find(inventory.diagnostics, Level::error, &Diagnostic::level);
    try {
        if (job.auto_vram) {
            machine.largest_gpu = jobs::largest_gpu_for(need, inventory);
        } else {
            leases::demand_of(need, job.reserve.exclusive, inventory);
        }
    } catch (const Unsatisfied&) {
        if (fault == inventory.diagnostics.end()) {
            throw;
        }
        hints.push_back("the jobs cannot start now: " + fault->message);
    }
    const auto lists_processes = [](const Device& each) { return is_gpu(each) && each.processes; };
    if (job.auto_vram && hints.empty() &&
        (std::ranges::none_of(inventory.devices, lists_processes) ||
         os::own_pid_namespace().empty())) {
        hints.emplace_back(
            "the driver does not report the GPU memory of each process, so --vram auto takes whole "
            "GPUs");
    }
    if (os::variable("BERTH_LEASE")) {
        hints.emplace_back(
            "the jobs were submitted from within a lease, so they see only that lease's GPUs; to "
            "let them use any GPU, unset CUDA_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES");
    }
    const std::string account = os::own_account();
    if (auto warning = jobs::logout_warning(
            os::Machine::live(),
            os::account_name(account).value_or(os::variable("USER").value_or(account)))) {
        hints.push_back(std::move(*warning));
    }
    if (const auto warning = warn_of_missing_program(job.command)) {
        hints.push_back(*warning);
    }
    return machine;
}

JobList submit(const Requirement& need, const Job& job, const Sweep& sweep,
               const Options& options) {
    os::require_background_jobs();
    validate_submission(need, job, sweep, options);
    return goes_elsewhere(need, options) ? submit_elsewhere(need, job, sweep, options)
                                         : submit_here(need, job, sweep, options);
}

}  // namespace berth
