#include "flags.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/text.hpp"
#include "table.hpp"

#include <algorithm>
#include <set>

namespace berth::app {
namespace {

std::string describe_chunks(const Tuning& tuning) {
    if (!tuning.chunk_bytes) {
        return "the device's available memory is unknown";
    }
    if (!tuning.chunks) {
        return "no memory is available";
    }
    return tuning.chunks == 1U ? "fits at once"
                               : text::format("needs {} chunks of up to {}", *tuning.chunks,
                                              to_string(*tuning.chunk_bytes));
}

void print_summary(const Terminal& out, const Device& device, const KernelUse& use,
                   const Tuning& tuning) {
    const auto print = [&](std::string_view label, const std::string& value) {
        out.paragraph(text::format("  {:<11}", label), value, Style::bold);
    };
    print("block", text::counted(static_cast<std::size_t>(tuning.threads_per_block), "thread"));
    if (tuning.grid_blocks) {
        print("grid", text::counted(*tuning.grid_blocks, "block") +
                          (use.elements ? ", to cover the elements" : ", to fill the device"));
    }
    if (!tuning.grid_blocks) {
        print("grid", "the number of compute units is unknown; give --elements");
    } else if (device.compute_units &&
               *tuning.grid_blocks < static_cast<std::uint64_t>(*device.compute_units)) {
        print("note", "this grid leaves compute units idle; smaller blocks would use more of them");
    }
    if (tuning.active_blocks_per_unit) {
        print("active",
              text::counted(static_cast<std::size_t>(*tuning.active_blocks_per_unit), "block") +
                  " on each compute unit");
    }
    if (tuning.occupancy) {
        std::string limit = tuning.limited_by.value_or("");
        std::ranges::replace(limit, '_', ' ');
        print("occupancy", text::format("{:.0f}%, limited by {}", *tuning.occupancy * 100, limit));
    } else {
        print("occupancy", "unknown for this kind of device");
    }
    if (!tuning.occupancy && device.max_threads_per_block) {
        const auto multiple = device.preferred_block_multiple;
        print("limits",
              text::format("{} threads per block{}", *device.max_threads_per_block,
                           multiple ? text::format(", best in multiples of {}", *multiple) : ""));
    }
    if (tuning.shared_opt_in) {
        print("note", "the kernel must opt in to this much shared memory");
    }
    if (use.data_bytes) {
        print("data", describe_chunks(tuning));
    }
}

void print_chart(const Terminal& out, const Device& device, KernelUse use, int chosen) {
    constexpr int rows = 16;
    constexpr std::size_t bar_width = 32;
    const int most = std::min(device.max_threads_per_block.value_or(0), 4096);
    std::set<int> sizes{device.warp_size.value_or(1), chosen};
    for (int row = 1; row <= rows; ++row) {
        sizes.insert(std::max(most * row / rows, 1));
    }
    Table table({{.heading = "THREADS", .align_right = true},
                 {.heading = "OCCUPANCY", .min_width = 9},
                 {.align_right = true},
                 {.heading = "LIMITED BY", .drop_order = 1},
                 {}});
    use.elements.reset();
    for (const int threads : sizes) {
        use.threads = threads;
        const Tuning each = tune(device, use);
        const double share = each.occupancy.value_or(0);
        const Style style = threads == chosen ? Style::green : Style::plain;
        table.add({{std::to_string(threads), style},
                   {bar(out, share, bar_width), style},
                   {each.possible ? text::format("{:.0f}%", share * 100) : "none", style},
                   {each.limited_by.value_or("")},
                   {threads == chosen ? "<" : "", style}});
    }
    out.write("\n");
    table.print(out);
}

Exit run_tune(const Invocation& invocation) {
    const Inventory inventory = settings::discover_for_device(invocation);
    const Device device = find_device(inventory, invocation.device);
    const Tuning tuning = tune(device, invocation.kernel);
    if (invocation.json) {
        print_json(invocation, to_json(tuning));
        return tuning.possible ? Exit::yes : Exit::no;
    }
    invocation.out.paragraph("", device.description());
    if (tuning.possible) {
        print_summary(invocation.out, device, invocation.kernel, tuning);
    } else {
        invocation.out.paragraph("Impossible: ", tuning.reason, Style::red);
    }
    print_diagnostics(invocation, inventory.diagnostics);
    // If the launch is impossible, the chart still shows which block sizes would work.
    KernelUse any_size = invocation.kernel;
    any_size.threads.reset();
    if (tune(device, any_size).occupancy > 0.0) {
        print_chart(invocation.out, device, invocation.kernel, tuning.threads_per_block);
    }
    return tuning.possible ? Exit::yes : Exit::no;
}

}  // namespace

Command tune_command() {
    const std::vector<Flag> kernel = in_group(
        "The kernel",
        {setting_flag("--threads", "N",
                      "Threads per block. Default: the largest block with the highest occupancy."),
         setting_flag("--registers", "N",
                      "Registers per thread, as reported by `ptxas -v` or the HIP compiler. "
                      "Default: 0."),
         setting_flag("--shared-bytes", "N",
                      "Static plus dynamic shared memory per block, such as 4096 or 48KiB. "
                      "Default: 0."),
         setting_flag("--elements", "N",
                      "Number of elements that the grid must cover, with one thread per element. "
                      "Default: the grid fills the device once."),
         setting_flag("--data-bytes", "SIZE",
                      "Total size of the data, such as 100GiB. berth reports how many chunks are "
                      "needed to fit it in the device's memory.")});
    return {.name = "tune",
            .summary = "Choose the block size and grid size for a GPU kernel",
            .details = "Exits with 1 if the device cannot launch the kernel.",
            .examples =
                "berth tune --registers 64\n"
                "berth tune cuda:1 --threads 256 --shared-bytes 16384 --elements 1000000\n"
                "berth tune --assume \"RTX 4090\" --data-bytes 100GiB",
            .flags = joined_flags({{device_argument()}, kernel, source_flags()}),
            .run = run_tune};
}

}  // namespace berth::app
