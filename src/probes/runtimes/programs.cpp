// Installed Ollama and llama.cpp programs. Each is run once for its version, which is then cached.
#include "os/process.hpp"
#include "probes/pci/sysfs.hpp"
#include "probes/runtimes/back_ends.hpp"
#include "probes/runtimes/runtimes.hpp"
#include "support/format.hpp"

namespace berth::probes::runtimes {
namespace {

struct Installation {
    std::string program;
    std::vector<std::string> library_folders;
};

/// A program's back ends lie beside its real file, or in `libraries` under its prefix.
std::optional<Installation> find(const os::Machine& machine,
                                 std::initializer_list<std::string_view> programs,
                                 const std::string& libraries) {
    for (const std::string_view name : programs) {
        if (const auto program = machine.find_program(name)) {
            const std::string folder = os::folder_of(os::real_path(*program).value_or(*program));
            return Installation{*program,
                                {folder + libraries, os::folder_of(folder) + libraries, folder}};
        }
    }
    return std::nullopt;
}

std::optional<Installation> find_ollama(const os::Machine& machine) {
    return find(machine, {"ollama"}, "/lib/ollama");
}

std::optional<Installation> find_llama_cpp(const os::Machine& machine) {
    return find(machine, {"llama-server", "llama-cli"}, "/lib");
}

ProbePlan plan_for(const std::optional<Installation>& installation) {
    if (!installation) {
        return {};
    }
    std::string key = os::stamp(installation->program);
    for (const std::string& folder : installation->library_folders) {
        key += os::stamp(folder);
    }
    return {.wanted = true, .cache_key = key};
}

Runtime describe(const os::Machine& machine, std::string name, const Installation& installation) {
    Runtime runtime{.name = std::move(name), .path = installation.program};
    for (const std::string& folder : installation.library_folders) {
        add_all(runtime.accelerators, back_ends_in(machine, folder, "ggml-"));
    }
    return runtime;
}

/// The word that follows `marker`. llama.cpp's back ends print versions of their own first.
std::optional<std::string> version_in(std::string_view output, std::string_view marker) {
    for (const std::string_view line : text::lines(output)) {
        const std::size_t at = line.find(marker);
        if (at == 0 || (at != std::string_view::npos && marker.ends_with(" is "))) {
            return non_empty(text::cut(line.substr(at + marker.size()), ' ').first);
        }
    }
    return std::nullopt;
}

/// Runs the program with --version. A program that cannot start is still listed, but with no
/// accelerators.
void report_with_version(const ProbeContext& context, Runtime runtime, std::string_view marker,
                         const os::Environment& settings) {
    constexpr std::chrono::seconds timeout{2};
    os::Command command{runtime.path.value_or(""), {"--version"}, settings};
    const os::Environment& inherited = context.machine.variables();
    command.environment.insert(inherited.begin(), inherited.end());
    const os::ProcessResult outcome =
        os::run(command, std::min(context.deadline, os::Clock::now() + timeout));
    const std::string said = outcome.output + outcome.errors;
    runtime.version = version_in(said, marker);
    if (outcome.end == os::ProcessResult::End::timed_out) {
        context.diagnose(Level::warning, "no_version", command.program + " --version timed out",
                         "");
    } else if (!runtime.version &&
               (outcome.end != os::ProcessResult::End::exited || outcome.status != 0)) {
        const auto complaints = text::lines(said);
        const std::string cause =
            complaints.empty() ? outcome.cause : text::excerpt(complaints.back(), 200);
        context.diagnose(Level::warning, "library_unloadable",
                         text::format("{} does not start: {}", command.program, cause),
                         "reinstall it");
        runtime.accelerators.clear();
    }
    context.report(std::move(runtime));
}

}  // namespace

ProbePlan plan_ollama_program(const ProbeContext& context) {
    return plan_for(find_ollama(context.machine));
}

void read_ollama_program(const ProbeContext& context) {
    const auto installation = find_ollama(context.machine);
    if (!installation) {
        return;
    }
    Runtime ollama = describe(context.machine, "ollama", *installation);
    // Its releases keep each GPU back end in a folder: cuda_v12, rocm, vulkan.
    for (const std::string& folder : installation->library_folders) {
        if (folder.ends_with("/ollama")) {
            add_all(ollama.accelerators, back_ends_in(context.machine, folder, ""));
        }
    }
    // With no server to ask, it prints the program's own version.
    report_with_version(context, ollama, "version is ", {{"OLLAMA_HOST", "127.0.0.1:0"}});
}

ProbePlan plan_llama_cpp(const ProbeContext& context) {
    return plan_for(find_llama_cpp(context.machine));
}

void read_llama_cpp(const ProbeContext& context) {
    const auto installation = find_llama_cpp(context.machine);
    if (!installation) {
        return;
    }
    const Runtime llama = describe(context.machine, "llama.cpp", *installation);
    // It starts its GPU back ends before it prints anything, which would wake a sleeping card.
    if (context.may_wake || !pci::any_asleep(pci::compute_functions(context.machine))) {
        report_with_version(context, llama, "version: ", {{"CUDA_VISIBLE_DEVICES", ""}});
    } else {
        context.report(llama);
        context.diagnose(Level::info, "asleep",
                         "llama.cpp's version was not checked, to avoid waking a sleeping GPU", "");
    }
}

}  // namespace berth::probes::runtimes
