#include "probes/nvidia/smi.hpp"

#include "core/pci_address.hpp"
#include "os/process.hpp"
#include "probes/nvidia/common.hpp"
#include "probes/nvidia/nvidia.hpp"
#include "support/format.hpp"

namespace berth::probes::nvidia {
namespace {

namespace nvml = drivers::nvml;

using ProcessesByCard = std::map<std::string, std::vector<Process>>;

constexpr std::string_view csv = "--format=csv,noheader,nounits";
constexpr std::string_view ecc_column = "ecc.errors.uncorrected.volatile.total";
constexpr std::string_view lifetime_ecc_column = "ecc.errors.uncorrected.aggregate.total";

/// One CSV line, indexed by column name. Values such as "[N/A]" are unknown.
class Row {
public:
    Row(std::string_view line, const std::vector<std::string_view>& columns) {
        for (const std::string_view column : columns) {
            const auto [cell, rest] = text::cut(line, ',');
            cells_[column] = text::trim(column == columns.back() ? line : cell);
            line = rest;
        }
    }

    [[nodiscard]] std::optional<std::string> text(std::string_view column) const {
        const auto cell = cells_.find(column);
        if (cell == cells_.end() || cell->second.starts_with('[') || cell->second == "N/A") {
            return std::nullopt;
        }
        return non_empty(cell->second);
    }

    [[nodiscard]] std::optional<double> number(std::string_view column) const {
        return text::number(text(column).value_or(""));
    }

    /// Drivers write these as "Yes" and "No", or as numbers.
    [[nodiscard]] std::optional<bool> flag(std::string_view column) const {
        if (text(column) == "Yes" || text(column) == "No") {
            return text(column) == "Yes";
        }
        const auto count = text::integer<unsigned>(text(column));
        return count ? std::optional(*count != 0) : std::nullopt;
    }

    [[nodiscard]] std::optional<Bytes> mebibytes(std::string_view column) const {
        return as_bytes(text::integer<std::uint32_t>(text(column)), 1_MiB);
    }

private:
    std::map<std::string_view, std::string_view> cells_;
};

int compute_mode_of(const Row& row) {
    if (row.text("compute_mode") == "Prohibited") {
        return nvml::compute_mode_prohibited;
    }
    return row.text("compute_mode") == "Exclusive_Process" ? nvml::compute_mode_exclusive : 0;
}

class Smi {
public:
    Smi(const ProbeContext& context, std::string program)
        : context_(context), program_(std::move(program)) {}

    void report_cards() const {
        auto columns = smi_columns(true);
        os::ProcessResult answer = query("--query-gpu=" + text::join(columns, ","));
        // Drivers before 510 reject the whole query because of this column.
        if (text::contains(answer.output + answer.errors, "compute_cap")) {
            columns = smi_columns(false);
            answer = query("--query-gpu=" + text::join(columns, ","));
        }
        const auto processes = answer.status == 0 ? read_processes() : std::nullopt;
        std::optional<std::string> rows;
        bool explained = false;
        for (const std::string_view line : text::lines(answer.output)) {
            if (auto card = parse_smi_card(line, columns, processes ? &*processes : nullptr)) {
                if (remaps_rows(*card) ||
                    (card->memory.ecc.has_value() && !card->compute_capability)) {
                    rows = rows ? rows : query(std::string(smi_rows_query)).output;
                    parse_smi_rows(*rows, *card);
                }
                report_with_slices(*card, Row(line, columns).text("mig.mode.current") == "Enabled");
            } else {
                explained = report_if_lost(line) || explained;
            }
        }
        if (!explained) {
            diagnose(answer);
        }
    }

private:
    [[nodiscard]] os::ProcessResult run(std::vector<std::string> arguments) const {
        return os::run({program_, std::move(arguments), context_.machine.variables()},
                       context_.deadline);
    }

    [[nodiscard]] os::ProcessResult query(const std::string& what) const {
        return run({what, std::string(csv)});
    }

    [[nodiscard]] std::optional<ProcessesByCard> read_processes() const {
        const os::ProcessResult answer = query("--query-compute-apps=gpu_uuid,pid,used_memory");
        if (answer.end != os::ProcessResult::End::exited || answer.status != 0) {
            return std::nullopt;
        }
        ProcessesByCard processes;
        for (const std::string_view line : text::lines(answer.output)) {
            const Row row(line, {"uuid", "pid", "used"});
            if (const auto pid = positive(row.number("pid"))) {
                processes[row.text("uuid").value_or("")].push_back(
                    {.pid = *pid, .used_bytes = row.mebibytes("used"), .compute = true});
            }
        }
        return processes;
    }

    void report_with_slices(Device card, bool in_mig_mode) const {
        if (in_mig_mode) {
            mark_sliced(card);
            for (Device& slice : parse_smi_slices(run({"-L"}).output, card)) {
                context_.report(std::move(slice), Source::nvidia_smi);
            }
        }
        name_processes(context_.machine, card, card);
        context_.report(std::move(card), Source::nvidia_smi);
    }

    /// "Unable to determine the device handle for GPU0000:02:00.0: GPU is lost."
    [[nodiscard]] bool report_if_lost(std::string_view line) const {
        constexpr std::string_view address_shape = "0000:00:00.0";
        if (!line.starts_with("Unable to determine the device handle")) {
            return false;
        }
        for (std::size_t at = 0; at + address_shape.size() <= line.size(); ++at) {
            const std::string_view candidate = line.substr(at, address_shape.size());
            const auto address = parse_pci_address(candidate);
            if (address && candidate[4] == ':') {
                Device card = driven_card();
                card.pci = to_string(*address);
                const bool lost = text::contains(line, "is lost");
                report_broken_card(context_, std::move(card),
                                   lost ? nvml::gpu_is_lost : nvml::unknown, Source::nvidia_smi);
                return true;
            }
        }
        return false;
    }

    void diagnose(const os::ProcessResult& answer) const {
        const std::string said = answer.output + answer.errors;
        if (answer.end != os::ProcessResult::End::exited) {
            const bool late = answer.end == os::ProcessResult::End::timed_out;
            context_.fail(late ? "timed_out" : "crashed",
                          late ? "nvidia-smi timed out" : "nvidia-smi failed: " + answer.cause,
                          std::string(hint));
        } else if (text::contains(said, "version mismatch")) {
            diagnose_driver(context_, nvml::version_mismatch);
        } else if (answer.status == nvml::driver_not_loaded) {
            diagnose_driver(context_, nvml::driver_not_loaded);
        } else if (text::contains(said, "NVML: Unknown Error")) {
            diagnose_driver(context_, nvml::unknown);
        } else if (answer.status != 0 && !text::contains(said, "No devices were found")) {
            context_.diagnose(Level::error, "driver_error",
                              text::format("nvidia-smi exited with status {}: {}", answer.status,
                                           text::excerpt(text::trim(said), 200)),
                              "run nvidia-smi to see more, and reinstall the driver if it fails");
        }
    }

    const ProbeContext& context_;
    std::string program_;
};

}  // namespace

std::optional<std::string> find_smi(const os::Machine& machine) {
    // Under WSL it is in a folder that is not on root's PATH.
    const std::string of_wsl = "/usr/lib/wsl/lib/nvidia-smi";
    const auto found = machine.find_program("nvidia-smi");
    return found || !os::is_program(of_wsl) ? found : of_wsl;
}

std::vector<std::string_view> smi_columns(bool with_compute_capability) {
    std::vector<std::string_view> columns{
        "uuid",         "pci.bus_id",       "driver_version",  "memory.total",
        "memory.used",  "memory.free",      "utilization.gpu", "temperature.gpu",
        "power.draw",   "power.limit",      "clocks.max.sm",   "clocks.max.memory",
        "compute_mode", "ecc.mode.current", "mig.mode.current"};
    columns.insert(columns.end(), {ecc_column, lifetime_ecc_column, "retired_pages.pending"});
    if (with_compute_capability) {
        columns.emplace_back("compute_cap");
    }
    columns.emplace_back("name");
    return columns;
}

std::optional<Device> parse_smi_card(std::string_view line,
                                     const std::vector<std::string_view>& columns,
                                     const ProcessesByCard* processes) {
    if (text::split(line, ',').size() < columns.size()) {
        return std::nullopt;
    }
    const Row row(line, columns);
    Device card = driven_card();
    card.name = row.text("name").value_or("");
    card.uuid = row.text("uuid");
    if (const auto address = parse_pci_address(row.text("pci.bus_id").value_or(""))) {
        card.pci = to_string(*address);
    }
    card.driver_version = row.text("driver_version");
    card.memory.total_bytes = row.mebibytes("memory.total");
    card.memory.used_bytes = row.mebibytes("memory.used");
    card.memory.free_bytes = row.mebibytes("memory.free");
    card.memory.clock_mhz = positive(row.number("clocks.max.memory"));
    if (const auto ecc = row.text("ecc.mode.current")) {
        card.memory.ecc = ecc == "Enabled";
    }
    card.clock_mhz = positive(row.number("clocks.max.sm"));
    card.metrics.utilization_ratio = percent(row.number("utilization.gpu"));
    card.metrics.temperature_c = row.number("temperature.gpu");
    card.metrics.power_w = row.number("power.draw");
    card.metrics.power_limit_w = row.number("power.limit");
    card.errors.uncorrected_ecc = text::integer<std::uint64_t>(row.text(ecc_column));
    card.errors.lifetime_uncorrected_ecc =
        text::integer<std::uint64_t>(row.text(lifetime_ecc_column));
    card.errors.row_remap_pending = row.flag("retired_pages.pending");

    const std::string capability = row.text("compute_cap").value_or("");
    const auto major_part = text::integer<std::uint8_t>(text::cut(capability, '.').first);
    const auto minor_part = text::integer<std::uint8_t>(text::cut(capability, '.').second);
    if (major_part && minor_part) {
        card.compute_capability = {*major_part, *minor_part};
    }
    if (processes != nullptr) {
        const auto found = processes->find(card.uuid.value_or(""));
        card.processes = found != processes->end() ? found->second : std::vector<Process>{};
    }
    apply_compute_mode(card, compute_mode_of(row));
    return card;
}

void parse_smi_rows(std::string_view answer, Device& card) {
    for (const std::string_view line : text::lines(answer)) {
        const Row row(line, {"uuid", "pending", "failed"});
        if (card.uuid && row.text("uuid") == card.uuid && row.flag("pending").has_value()) {
            card.errors.row_remap_pending = row.flag("pending");
            card.errors.row_remap_failed = row.flag("failed");
        }
    }
}

std::vector<Device> parse_smi_slices(std::string_view listing, const Device& card) {
    std::vector<Device> slices;
    bool under_card = false;
    // "GPU 0: NAME (UUID: GPU-...)", then "MIG 1g.5gb Device 0: (UUID: MIG-...)" for each slice.
    for (const std::string_view line : text::lines(listing)) {
        const auto words = text::words(line);
        const std::string_view uuid = text::cut(words.back(), ')').first;
        if (words.front() == "GPU") {
            under_card = uuid == card.uuid;
        } else if (under_card && words.front() == "MIG" && uuid.starts_with("MIG-")) {
            Device slice = driven_card();
            slice.name = text::format("{} MIG {}", card.name, words[1]);
            slice.uuid = uuid;
            slice.pci = card.pci;
            slice.parent = card.uuid;
            slices.push_back(std::move(slice));
        }
    }
    return slices;
}

void read_smi(const ProbeContext& context, const std::string& nvml_problem) {
    if (const auto program = find_smi(context.machine)) {
        context.diagnose(Level::info, "nvml_unavailable",
                         "NVML cannot be loaded, so berth used nvidia-smi: " + nvml_problem, "");
        Smi(context, *program).report_cards();
    } else {
        context.diagnose(Level::error, "library_unloadable",
                         "NVML cannot be loaded: " + nvml_problem,
                         "reinstall the NVIDIA driver's libraries");
    }
}

}  // namespace berth::probes::nvidia
