// `berth resolve`, and `berth check`, which gives the same answer as an exit status.
#include "flags.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::app {
namespace {

/// Keeps the text output readable. --json lists every device.
constexpr std::size_t max_devices_listed = 40;

struct Answer {
    Inventory inventory;
    Resolution resolution;

    explicit Answer(const settings::Settings& asked)
        : inventory(settings::discover_for_need(asked)),
          resolution(resolve(inventory, asked.need)) {}

    [[nodiscard]] Exit status() const { return settings::status_of(resolution); }
};

/// Values are indices and UUIDs that the library has checked, so none needs escaping.
std::string assignment(const std::string& name, const std::string& value) {
    return text::format("{}={}", name, value.empty() ? "''" : value);
}

void print_heading(const Terminal& out, std::string_view heading) {
    out.write("\n" + out.paint(heading, Style::bold) + "\n");
}

void print_remainder(const Terminal& out, std::size_t count) {
    if (count > max_devices_listed) {
        out.write(text::format("and {} more\n", count - max_devices_listed));
    }
}

bool keeps_its_number(const Device& device) {
    const auto ordinal = device.ordinals.find(Accelerator::cuda);
    return ordinal == device.ordinals.end() || ordinal->second == device.driver_index;
}

void print_model_plan(const Terminal& out, const Resolution& resolution, bool with_node) {
    std::vector<std::string> parts;
    for (const auto& [id, bytes] : resolution.model_bytes) {
        const auto device = std::ranges::find(resolution.devices, id, &Device::id);
        const bool is_gpu = device != resolution.devices.end() && device->type == DeviceType::gpu;
        parts.push_back(to_string(bytes) + " of " +
                        (is_gpu ? short_name(*device, with_node) : "RAM"));
    }
    out.paragraph("Takes: ", text::join(parts, ", "), Style::bold);
    // One line, so that it can be pasted.
    out.write(out.paint("Run: ", Style::bold) +
              out.paint(text::shell_line(resolution.environment, resolution.argv)) + "\n");
}

void print_choice(const Terminal& out, const Resolution& resolution, bool with_node) {
    print_devices(out, resolution.devices, with_node);
    out.write("\n");
    out.paragraph("Why: ", resolution.reason, Style::bold);
    std::vector<std::string> assignments;
    assignments.reserve(resolution.environment.size());
    for (const auto& [name, value] : resolution.environment) {
        assignments.push_back(assignment(name, value));
    }
    if (!assignments.empty()) {
        const bool renumbered = resolution.environment.contains("CUDA_DEVICE_ORDER") &&
                                !std::ranges::all_of(resolution.devices, keeps_its_number);
        assignments.emplace_back(
            renumbered ? "(these indices follow PCI order, and differ from cuda:N)" : "");
        out.paragraph("Pin: ", text::join(assignments, " "), Style::bold);
    }
    if (!resolution.argv.empty()) {
        print_model_plan(out, resolution, with_node);
    }
    if (std::vector<Device> alternatives = resolution.alternatives; !alternatives.empty()) {
        print_heading(out, "Alternatives");
        alternatives.resize(std::min(alternatives.size(), max_devices_listed));
        print_devices(out, alternatives, with_node);
        print_remainder(out, resolution.alternative_count);
    }
}

const Device& rejected_device(const Answer& answer, const Rejection& rejection) {
    return *std::ranges::find_if(answer.inventory.devices, [&](const Device& each) {
        return each.id == rejection.id && each.node == rejection.node;
    });
}

void print_rejected(const Terminal& out, const Answer& answer, bool with_node) {
    const std::vector<Rejection>& rejected = answer.resolution.rejected;
    if (rejected.empty()) {
        return;
    }
    print_heading(out, "Rejected");
    // Consecutive devices with the same name and the same reasons share one entry.
    const auto listed = std::span(rejected).first(std::min(rejected.size(), max_devices_listed));
    std::vector<std::string> handles;
    for (auto each = listed.begin(); each != listed.end(); ++each) {
        const Device& device = rejected_device(answer, *each);
        handles.push_back(short_name(device, with_node));
        const auto next = each + 1;
        if (next != listed.end() && next->reasons == each->reasons &&
            rejected_device(answer, *next).name == device.name) {
            continue;
        }
        out.paragraph("", text::format("{} ({})", text::join(handles, ", "), display_name(device)));
        handles.clear();
        for (const std::string& reason : each->reasons) {
            out.paragraph("  - ", reason);
        }
    }
    print_remainder(out, rejected.size());
}

void print_hints(const Terminal& terminal, const Resolution& resolution) {
    for (const std::string& hint : resolution.hints) {
        terminal.paragraph("Hint: ", hint, Style::yellow);
    }
}

void print_text(const Terminal& out, const Answer& answer) {
    const bool with_node = has_several_nodes(answer.inventory);
    if (answer.resolution.target) {
        print_choice(out, answer.resolution, with_node);
    } else {
        out.paragraph("No: ", answer.resolution.reason, Style::red);
    }
    print_rejected(out, answer, with_node);
    out.write(answer.resolution.hints.empty() ? "" : "\n");
    print_hints(out, answer.resolution);
}

/// A script takes success to mean that it is pinned, so this fails if the device cannot be pinned.
void print_exports(const Invocation& invocation, const Answer& answer) {
    const Resolution& resolution = answer.resolution;
    const Device& target = resolution.devices.front();
    if (target.location == Location::network) {
        throw Error(
            ErrorCode::system,
            text::format("the chosen device is on the node {}, not on this machine", target.node),
            "add --location local");
    }
    if (lacks_pin(resolution, answer.inventory)) {
        throw Error(ErrorCode::system, display_name(target) + " was chosen, but cannot be pinned",
                    text::join(resolution.hints, "; "));
    }
    for (const auto& [name, value] : resolution.environment) {
        invocation.out.write("export " + assignment(name, value) + "\n");
    }
    print_hints(invocation.err, resolution);
}

Exit run_resolve(const Invocation& invocation) {
    if (invocation.json && invocation.shell) {
        throw Error(ErrorCode::invalid_argument, "--json and --shell cannot be used together");
    }
    settings::Settings asked = static_cast<const settings::Settings&>(invocation);
    // Environment variables can pin only a process on this machine.
    if (invocation.shell && !asked.location_given && asked.options.nodes.empty() &&
        !asked.options.from) {
        asked.need.location = Location::local;
    }
    const Answer answer(asked);
    if (invocation.json) {
        print_json(invocation, to_json(answer.resolution));
        return answer.status();
    }
    if (!invocation.shell) {
        print_text(invocation.out, answer);
    } else if (answer.resolution.target) {
        print_exports(invocation, answer);
    } else {
        print_text(invocation.err, answer);
    }
    print_diagnostics(invocation, answer.resolution.diagnostics);
    return answer.status();
}

Exit run_check(const Invocation& invocation) {
    const Answer answer(invocation);
    if (invocation.json) {
        print_json(invocation, to_json(answer.resolution));
    } else if (!answer.resolution.complete) {
        print_diagnostics(invocation, answer.resolution.diagnostics);
    }
    return answer.status();
}

}  // namespace

Command resolve_command() {
    const Flag shell{"--shell", "",
                     "Print only the `export` lines that restrict a process to the chosen GPUs. "
                     "Prints nothing on failure, so check the exit status before you use eval.",
                     [](Invocation& call, const std::string&) { call.shell = true; }};
    return {.name = "resolve",
            .summary = "Choose the best devices for a job, and explain the choice",
            .details =
                "A device must meet every requirement that you give, and an unknown fact "
                "never meets a requirement. Nothing is reserved: use `berth run` for that. "
                "Exits with 1 if no device is suitable.",
            .examples =
                "berth resolve --vram 8GiB --accelerator cuda\n"
                "berth resolve --count 2 --total-vram 40GiB --feature bf16\n"
                "pin=$(berth resolve --vram 8G --shell) && eval \"$pin\" && python train.py",
            .flags = joined_flags(
                {need_flags(), model_option_flags(), source_flags(), {shell, visible_as_flag()}}),
            .run = run_resolve};
}

Command check_command() {
    return {.name = "check",
            .summary = "Test whether a suitable device exists, for use in scripts",
            .details =
                "Works like `berth resolve`, but prints the answer only with --json. Exits "
                "with 0 if a device is suitable, and with 1 if none is. Exits with 3 if "
                "none was found but a driver or node did not answer.",
            .examples =
                "berth check --vram 8GiB && echo fits\n"
                "berth check --runtime ollama || echo \"Ollama is missing\"",
            .flags = joined_flags({need_flags(), model_option_flags(), source_flags()}),
            .run = run_check};
}

}  // namespace berth::app
