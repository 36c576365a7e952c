#include "flags.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/text.hpp"
#include "table.hpp"

#include <algorithm>

namespace berth::app {
namespace {

using Rate = std::optional<std::uint64_t>;

constexpr std::size_t rate_bar_width = 20;

/// On a terminal, one line that is redrawn and then erased. In a pipe, one line for each step.
class Progress {
public:
    explicit Progress(const Terminal& terminal) : terminal_(terminal) {}

    void show(std::string_view step, double done) {
        if (!redraws_) {
            terminal_.write(text::format("{:3.0f}% {}\n", done * 100, step));
            return;
        }
        erase();
        const std::string line = text::format("{} {}", bar(terminal_, done, rate_bar_width), step);
        terminal_.write(line);
        shown_ = text::width(line);
    }

    void erase() {
        if (shown_ != 0) {
            terminal_.write("\r" + std::string(shown_, ' ') + "\r");
            shown_ = 0;
        }
    }

private:
    const Terminal& terminal_;
    bool redraws_ = terminal_width(stderr).has_value();
    std::size_t shown_ = 0;
};

std::string figure(std::uint64_t rate, std::string_view unit) {
    const bool tera = rate >= 1'000'000'000'000;
    const double value = static_cast<double>(rate) / (tera ? 1e12 : 1e9);
    return text::format("{:.{}f} {}{}", value, value < 10 ? 2 : 1, tera ? "T" : "G", unit);
}

void print_result(const Terminal& out, const BenchResult& result) {
    const Device& device = result.device;
    out.paragraph(short_name(device, false) + "  ",
                  text::format("{}, with {} on buffers of {}", display_name(device), result.kernels,
                               to_string(result.buffer_bytes)),
                  Style::bold);
    out.write("\n");
    Table table({{.heading = "TEST"},
                 {.heading = "MEASURED", .align_right = true},
                 {.heading = "PEAK", .align_right = true},
                 {.heading = "SHARE", .align_right = true},
                 {.drop_order = 1}});
    const auto add = [&](const char* name, Rate rate, Rate peak, std::string_view unit) {
        std::vector<Cell> row{{name}, {rate ? figure(*rate, unit) : "not measured"}, {}, {}, {}};
        if (rate && peak > 0U) {
            const double share = static_cast<double>(*rate) / static_cast<double>(*peak);
            row[2] = {figure(*peak, unit)};
            row[3] = {text::format("{:.0f}%", share * 100)};
            row[4] = {bar(out, std::min(share, 1.0), rate_bar_width), Style::green};
        }
        table.add(std::move(row));
    };
    const Rate bandwidth = device.memory.bandwidth_bytes_per_second;
    add("read", result.measured.read_bytes_per_second, bandwidth, "B/s");
    add("copy", result.measured.copy_bytes_per_second, bandwidth, "B/s");
    add("FP32", result.measured.fp32_flops, device.fp32_flops, "FLOP/s");
    add("FP64", result.measured.fp64_flops, device.fp64_flops, "FLOP/s");
    add("host to device", result.host_to_device_bytes_per_second, std::nullopt, "B/s");
    if (const auto latency = result.launch_latency_seconds) {
        table.add({{"launch and wait"},
                   {text::format("{:.1f} {}", *latency * 1e6, out.unicode() ? "µs" : "us")},
                   {},
                   {},
                   {}});
    }
    table.print(out);
    out.write("\n");
    if (!bandwidth && !device.fp32_flops) {
        out.paragraph("", "The theoretical peak of this device is not known.");
    }
    out.paragraph("", result.not_kept_reason
                          ? "The results were not saved: " + *result.not_kept_reason + "."
                          : "The results were saved. `--policy fastest` now uses them.");
}

Device choose_device(const Invocation& invocation) {
    Options options = invocation.options;
    options.wake = true;
    const Inventory inventory = discover(options);
    print_diagnostics(invocation, inventory.diagnostics);
    if (!invocation.device.empty()) {
        return find_device(inventory, invocation.device);
    }
    Resolution answer = resolve(inventory, invocation.need);
    if (!answer.target) {
        throw Unsatisfied(std::move(answer));
    }
    return *answer.target;
}

Exit run_bench(const Invocation& invocation) {
    Progress progress(invocation.err);
    BenchOptions options = invocation.bench;
    options.accelerator = invocation.need.accelerator;
    if (!invocation.json) {
        options.progress = [&](std::string_view step, double done) { progress.show(step, done); };
    }
    BenchResult result;
    try {
        result = bench(choose_device(invocation), options);
    } catch (const Error&) {
        progress.erase();
        throw;
    }
    progress.erase();
    if (invocation.json) {
        print_json(invocation, to_json(std::vector{result}));
    } else {
        print_result(invocation.out, result);
    }
    return Exit::yes;
}

}  // namespace

Command bench_command() {
    using Text = const std::string&;
    Flag device = device_argument();
    device.help =
        "The local device to measure: cpu, an ordinal such as cuda:1, an id or a unique "
        "prefix of an id, a PCI address, or part of a name. Default: the best device.";
    return {
        .name = "bench",
        .summary = "Measure a device's memory bandwidth and arithmetic speed",
        .details =
            "berth saves the results, and uses them to rank devices and to estimate "
            "the speed of models.",
        .examples =
            "berth bench\n"
            "berth bench cuda:1 --json\n"
            "berth bench cpu --accelerator opencl",
        .flags = {device,
                  with_choices({"cuda", "rocm", "opencl", "none"},
                               setting_flag("--accelerator", "NAME",
                                            "Compute API to measure with. Values: {}. The value "
                                            "none runs berth's own code on the CPU. Default: "
                                            "the device's native API.")),
                  setting_flag("--duration", "SECONDS",
                               "Time to spend measuring, not counting setup. Default: 3."),
                  {"--no-keep", "", "Do not save the results.",
                   [](Invocation& call, Text) { call.bench.keep = false; }},
                  timeout_flag(),
                  json_flag()},
        .run = run_bench};
}

}  // namespace berth::app
