// Checks that need to import or load a runtime. Only the doctor runs these probes.
#include "os/process.hpp"
#include "probes/runtimes/back_ends.hpp"
#include "probes/runtimes/python_environment.hpp"
#include "probes/runtimes/runtimes.hpp"
#include "support/format.hpp"

namespace berth::embedded {
extern const std::string_view checkup_py;
}

namespace berth::probes::runtimes {
namespace {

constexpr std::string_view provider_hint =
    "install the libraries and the GPU that it was built for, or use the plain onnxruntime";

/// Finds the dynamic loader's error in ONNX Runtime's log.
std::string missing_library_in(std::string_view log) {
    const std::size_t end = log.find(": cannot open shared object file");
    const std::string_view before = log.substr(0, end);
    return end == std::string_view::npos
               ? ""
               : text::concat(before.substr(before.rfind(' ') + 1), " is missing");
}

void interpret(const ProbeContext& context, const Runtime& package, std::string_view line,
               std::string_view log) {
    const auto [kind, words] = text::cut(line, ' ');
    if (kind == "targets") {
        context.diagnose(Level::info, std::string(torch_targets), std::string(words), "");
    } else if (kind == "provider") {
        const auto [provider, error] = text::cut(words, ' ');
        const std::string cause =
            error.empty() ? missing_library_in(log) : text::excerpt(error, 300);
        context.diagnose(Level::error, "provider_unloadable",
                         text::format("ONNX Runtime lists {}, but it cannot be loaded{}{}",
                                      provider, cause.empty() ? "" : ": ", cause),
                         std::string(provider_hint));
    } else if (kind == "import") {
        context.diagnose(
            Level::error, "import_failed",
            text::format("{} cannot be imported: {}", package.name, text::excerpt(words, 300)),
            "reinstall it in this environment");
    }
}

void import_package(const ProbeContext& context, const std::string& python,
                    const Runtime& package) {
    const os::ProcessResult outcome =
        os::run({python,
                 {"-c", std::string(embedded::checkup_py), package.name},
                 context.machine.variables()},
                context.deadline);
    constexpr std::string_view mark = "berth: ";
    for (const std::string_view line : text::lines(outcome.output)) {
        if (line.starts_with(mark)) {
            interpret(context, package, line.substr(mark.size()), outcome.errors + outcome.output);
        }
    }
    if (outcome.end == os::ProcessResult::End::timed_out) {
        context.fail("timed_out", text::format("importing {} timed out", package.name),
                     "raise --timeout");
    } else if (outcome.end != os::ProcessResult::End::exited || outcome.status != 0) {
        const std::string cause =
            outcome.cause.empty() ? text::format("status {}", outcome.status) : outcome.cause;
        interpret(context, package, "import Python ended with " + cause, "");
    }
}

}  // namespace

void check_python_packages(const ProbeContext& context) {
    const auto python = find_python(context.machine);
    if (!python) {
        return;
    }
    std::vector<Runtime> packages = find_packages(context.machine, *python);
    std::erase_if(packages, [](const Runtime& each) {
        return each.name != "onnx" && (each.name != "torch" || each.accelerators.size() < 2);
    });
    side_by_side(packages.size(), [&](std::size_t index) {
        import_package(context, python->interpreter, packages[index]);
    });
}

void check_onnx_library(const ProbeContext& context) {
    const std::string folder = os::folder_of(find_onnx_library(context.machine).value_or(""));
    for (const std::string& entry : context.machine.list(folder)) {
        const bool is_provider =
            text::contains(entry, onnx_provider_prefix) && !text::contains(entry, "_shared");
        // A provider cannot start outside ONNX Runtime, so only a missing library counts as a
        // failure.
        const std::string missing =
            is_provider ? missing_library_in(
                              " " + os::Library({text::concat(folder, "/", entry)}).problem())
                        : "";
        if (!missing.empty()) {
            context.diagnose(
                Level::error, "provider_unloadable",
                text::format("ONNX Runtime has {}, but it cannot be loaded: {}", entry, missing),
                std::string(provider_hint));
        }
    }
}

}  // namespace berth::probes::runtimes
