#include "catalog/assume.hpp"

#include <berth/error.hpp>

#include "catalog/enrich.hpp"
#include "catalog/host.hpp"
#include "core/fields.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::catalog {
namespace {

constexpr std::size_t max_devices = 999;
constexpr std::string_view digits = "0123456789";

/// Bandwidths within this ratio give the same answer, to within the error of the speed estimate.
constexpr double max_bandwidth_ratio = 1.15;

[[noreturn]] void throw_error(std::string_view name, const std::string& problem,
                              const std::string& hint = "") {
    throw Error(ErrorCode::invalid_argument,
                text::format("--assume: '{}' {}", text::excerpt(name), problem), hint);
}

/// Removes a count from the name: a leading "2x " or "dual ", or a trailing " x2" or "*2".
std::size_t take_count(std::string& name) {
    if (constexpr std::string_view dual = "dual "; name.starts_with(dual)) {
        name.erase(0, dual.size());
        return 2;
    }
    for (const std::string_view times : {"x", "*", "\xC3\x97"}) {
        const std::string number = name.substr(0, name.find_first_not_of(digits));
        const std::string_view rest = text::trim(std::string_view(name).substr(number.size()));
        // "7900 XTX" and "7900xt" are product names, not counts.
        if (!number.empty() && number.size() <= 3 && rest.starts_with(times) &&
            !rest.starts_with("xt")) {
            name = std::string(rest.substr(times.size()));
            return text::integer<std::size_t>(number).value_or(0);
        }
        const std::string sign = text::concat(times == "x" ? " " : "", times);
        const std::size_t mark = name.rfind(sign);
        const auto count = mark == std::string::npos
                               ? std::nullopt
                               : text::integer<std::size_t>(name.substr(mark + sign.size()));
        if (count) {
            name.resize(mark);
            return *count;
        }
    }
    return 1;
}

double figure_of(const Row& row, std::string_view column) {
    return text::number(row.cell(column)).value_or(0);
}

/// The sort key that orders candidates from slowest to fastest.
auto speed_of(const Row& row) {
    return std::tuple(figure_of(row, "bandwidth_gbps"), figure_of(row, "compute_units"),
                      figure_of(row, "clock_mhz"));
}

/// Whether the same models fit on all candidates, and run at about the same speed.
bool are_alike(const Match& candidates) {
    const Row slowest = std::ranges::min(candidates.rows, {}, speed_of);
    const Row fastest = std::ranges::max(candidates.rows, {}, speed_of);
    const auto is_like_slowest = [&](const Row& row) {
        return row.cell("target") == slowest.cell("target") &&
               row.cell("memory_gib") == slowest.cell("memory_gib");
    };
    // Few people know their chip's core count, so the chip's name alone is accepted.
    const bool is_one_chip = candidates.text("name").has_value();
    return std::ranges::all_of(candidates.rows, is_like_slowest) &&
           (is_one_chip || figure_of(fastest, "bandwidth_gbps") <=
                               figure_of(slowest, "bandwidth_gbps") * max_bandwidth_ratio);
}

/// "NVIDIA H100 PCIe (80 GB, 2039 GB/s)".
std::string with_figures(const Row& row) {
    std::vector<std::string> figures;
    if (const double size = figure_of(row, "memory_gib"); size > 0) {
        figures.push_back(text::format("{:.0f} GB", size));
    }
    if (const double bandwidth = figure_of(row, "bandwidth_gbps"); bandwidth > 0) {
        figures.push_back(text::format("{:.0f} GB/s", bandwidth));
    }
    return figures.empty() ? spelling(row)
                           : text::format("{} ({})", spelling(row), text::join(figures, ", "));
}

std::string listed(const std::vector<Row>& rows, std::string (*word)(const Row&)) {
    std::vector<std::string> names;
    std::ranges::transform(rows, std::back_inserter(names), word);
    return text::excerpt(text::join(names, ", "), 1000);
}

/// Picks the slowest candidate, so that the answer holds for whichever one the user has.
Row choose(std::string_view written, std::string_view name, std::vector<Row> rows,
           std::vector<Diagnostic>& diagnostics) {
    if (rows.empty()) {
        const std::vector<Row> near_rows = near_misses(name);
        throw_error(written, "is not in the catalog",
                    near_rows.empty() ? "`berth catalog` lists the known devices"
                                      : "similar names are " + listed(near_rows, spelling));
    }
    if (!are_alike({rows})) {
        throw_error(written, "is ambiguous; it could be " + listed(rows, spelling),
                    text::format("they differ in memory, bandwidth or architecture; `berth catalog "
                                 "{}` compares them",
                                 text::shell_word(text::trim(name))));
    }
    std::ranges::stable_sort(rows, {}, speed_of);
    const Row slowest = rows.front();
    rows.erase(rows.begin());
    if (!rows.empty()) {
        const bool is_slower =
            figure_of(slowest, "bandwidth_gbps") < figure_of(rows.back(), "bandwidth_gbps");
        add_once(diagnostics, {"catalog", is_slower ? Level::warning : Level::info, "assumed",
                               text::format("'{}' is assumed to be {}", text::excerpt(written),
                                            with_figures(slowest)),
                               "it could also be " + listed(rows, with_figures)});
    }
    return slowest;
}

Device idle_device(const Row& row, std::optional<Bytes> system_memory) {
    Device device{.vendor = std::string(row.cell("vendor")),
                  .type = DeviceType::gpu,
                  .status = DeviceStatus::available};
    device.accelerators = {native_accelerator(row.cell("vendor"))};
    credit(device, Source::catalog);
    enrich_as(device, {{row}});
    if (system_memory) {
        fill_fact(device, device.memory.total_bytes, gpu_share(device, *system_memory),
                  Source::derived);
    }
    device.memory.free_bytes = device.memory.total_bytes;
    device.metrics.utilization_ratio = 0;
    device.processes.emplace();
    return device;
}

/// The host's memory size selects among an integrated GPU's variants, like a size in the name.
Candidates candidates_with(const std::string& name, std::optional<Bytes> ram) {
    Candidates candidates = candidates_for(name);
    if (ram && !candidates.memory_gib && Match{candidates.rows}.text("form") == "integrated") {
        const std::uint64_t gib = as_sold(*ram).count() / (1_GiB).count();
        const std::vector<Row> sized = candidates_for(text::format("{} {}gb", name, gib)).rows;
        candidates.rows = sized.empty() ? candidates.rows : sized;
    }
    return candidates;
}

/// The system memory that an integrated GPU shares. The catalog row, the name and `ram` must agree
/// on it.
std::optional<Bytes> system_memory_of(std::string_view written, const Row& row,
                                      std::optional<int> named_gib, std::size_t count,
                                      std::optional<Bytes> ram) {
    const auto built_in = text::integer<int>(row.cell("memory_gib"));
    const auto stated_gib = built_in ? built_in : named_gib;
    if (!stated_gib) {
        return ram;
    }
    const Bytes stated = 1_GiB * static_cast<std::uint64_t>(*stated_gib);
    if (ram && (ram->count() % count != 0 || ram->count() / count != stated.count())) {
        throw_error(written,
                    text::format("shares {} with its host, but --assume-ram gives {}",
                                 count > 1 ? text::format("{} x {}", count, to_string(stated))
                                           : to_string(stated),
                                 to_string(*ram)),
                    "an integrated GPU and its CPU share the same memory, so give the same size");
    }
    return stated;
}

}  // namespace

Accelerator native_accelerator(std::string_view vendor) {
    if (vendor == "nvidia" || vendor == "amd") {
        return vendor == "nvidia" ? Accelerator::cuda : Accelerator::rocm;
    }
    return vendor == "apple" ? Accelerator::metal : Accelerator::oneapi;
}

Inventory assume(const std::vector<std::string>& names, std::optional<Bytes> ram) {
    Inventory machine;
    std::map<Accelerator, int> counts;
    for (const std::string& written : names) {
        std::string name = text::lower(text::trim(written).substr(0, max_name_size));
        const std::size_t count = take_count(name);
        if (count == 0 || count > max_devices - machine.devices.size()) {
            throw_error(written,
                        text::format("must keep the total number of devices between 1 and {}",
                                     max_devices));
        }
        const Candidates candidates = candidates_with(name, ram);
        const Row row = choose(written, name, candidates.rows, machine.diagnostics);
        std::optional<Bytes> system_memory;
        if (row.cell("form") == "integrated") {
            // Here `ram` replaces a size in the device's name, so GB means GiB, as it does there.
            ram = ram ? std::optional(as_sold(*ram)) : std::nullopt;
            system_memory = system_memory_of(written, row, candidates.memory_gib, count, ram);
        }
        Device device = idle_device(row, system_memory);
        if (system_memory && device.memory.total_bytes == system_memory) {
            add_once(machine.diagnostics,
                     {"catalog", Level::warning, "assumed",
                      device.name + " is assumed to be able to use all of its system's memory",
                      "leave a few GiB of it for the operating system"});
        }
        for (std::size_t copy = 0; copy < count; ++copy) {
            device.id = text::format("assumed-{:03}", machine.devices.size());
            device.driver_index = counts[device.accelerators.front()]++;
            device.ordinals[device.accelerators.front()] = *device.driver_index;
            machine.devices.push_back(device);
        }
    }
    if (ram) {
        add_assumed_host(machine, *ram);
    }
    return machine;
}

std::vector<Device> assumable(std::string_view part) {
    if (part.size() > max_name_size) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("the search text is longer than {} bytes", max_name_size));
    }
    std::vector<Device> found;
    for (const Row& row : rows_holding(part)) {
        found.push_back(idle_device(row, std::nullopt));
        found.back().id = spelling(row);
    }
    return found;
}

std::vector<ProductName> assumable_names() {
    std::vector<ProductName> names;
    for (const Row& row : rows_holding("")) {
        names.push_back({spelling(row), memory_of({{row}})});
    }
    return names;
}

}  // namespace berth::catalog
