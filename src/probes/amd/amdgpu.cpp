#include "core/fields.hpp"
#include "probes/amd/amd.hpp"
#include "probes/amd/topology.hpp"
#include "probes/pci/hwmon.hpp"
#include "probes/pci/sysfs.hpp"

namespace berth::probes::amd {
namespace {

struct Pool {
    std::optional<Bytes> total;
    std::optional<Bytes> used;
};

Pool read_pool(const os::Machine& machine, const std::string& prefix) {
    const auto total = as_bytes(machine.integer<std::uint64_t>(prefix + "_total"));
    const auto used = as_bytes(machine.integer<std::uint64_t>(prefix + "_used"));
    return {total > Bytes{} ? total : std::nullopt, used <= total ? used : std::nullopt};
}

/// Without KFD: only an APU has a northbridge voltage, or a metrics table of format 2 or 3.
bool looks_like_apu(const os::Machine& machine, const pci::Function& card) {
    const auto hwmon = pci::hwmon_folder(machine, card.folder);
    if (hwmon && machine.line(*hwmon + "/in1_label") == "vddnb") {
        return true;
    }
    const std::string header =
        card.asleep ? "" : machine.read(card.folder + "/gpu_metrics", 4).value_or("");
    return header.size() == 4 && (header[2] == 2 || header[2] == 3);
}

/// An APU's memory is the larger of its carve-out and the system memory that it may map (GTT), not
/// their sum. A discrete card's GTT does not count.
void read_memory(const os::Machine& machine, const pci::Function& card, bool apu, Device& device) {
    Pool pool = read_pool(machine, card.folder + "/mem_info_vram");
    Memory& memory = device.memory;
    if (apu) {
        set_fact(device, memory.unified, true, Source::derived);
        memory.dedicated_bytes = pool.total;
        const Pool mapped = read_pool(machine, card.folder + "/mem_info_gtt");
        pool = mapped.total > pool.total ? mapped : pool;
    }
    memory.total_bytes = pool.total;
    memory.used_bytes = pool.used;
    if (pool.total && pool.used) {
        memory.free_bytes = *pool.total - *pool.used;
    }
}

/// The highest level of a table such as "0: 500Mhz *", "1: 2660Mhz".
std::optional<int> highest_level(const os::Machine& machine, const std::string& path) {
    std::optional<int> highest;
    const std::string table = text::lower(machine.read(path).value_or(""));
    for (const std::string_view level : text::lines(table)) {
        const std::string_view megahertz = text::cut(text::cut(level, ':').second, 'm').first;
        highest = std::max(highest, positive(text::integer<int>(megahertz)));
    }
    return highest;
}

/// The memory controller's error count. Newer cards use a different file name.
std::optional<std::uint64_t> uncorrected_errors(const os::Machine& machine,
                                                const pci::Function& card) {
    for (const char* file : {"/ras/umc_err_count", "/ras/aca_umc"}) {
        if (const auto counts = machine.read(card.folder + file)) {
            return text::integer<std::uint64_t>(text::value_of(*counts, "ue"));
        }
    }
    return std::nullopt;
}

void read_sensors(const os::Machine& machine, const pci::Function& card, Device& device) {
    Metrics& metrics = device.metrics;
    metrics.utilization_ratio = percent(machine.integer<int>(card.folder + "/gpu_busy_percent"));
    metrics.memory_utilization_ratio =
        percent(machine.integer<int>(card.folder + "/mem_busy_percent"));
    pci::read_hwmon(machine, card.folder, metrics);
    device.errors.uncorrected_ecc = uncorrected_errors(machine, card);
    device.clock_mhz = highest_level(machine, card.folder + "/pp_dpm_sclk");
    device.memory.clock_mhz = highest_level(machine, card.folder + "/pp_dpm_mclk");
}

void read_card(const ProbeContext& context, const pci::Function& card,
               const std::vector<KfdNode>& nodes) {
    const os::Machine& machine = context.machine;
    Device device{.vendor = "amd", .type = DeviceType::gpu, .pci = card.address};
    const auto node = std::ranges::find(nodes, parse_pci_address(card.address), &KfdNode::card);
    const bool apu = (node != nodes.end() && node->is_apu()) || looks_like_apu(machine, card);
    read_memory(machine, card, apu, device);
    if (!card.asleep) {
        device.name = machine.line(card.folder + "/product_name").value_or("");
        read_sensors(machine, card, device);
    }

    pci::read_status(machine, card, device);
    if (!device.status_reason && node == nodes.end()) {
        context.diagnose(Level::warning, "no_kfd",
                         card.address + " is not in the KFD topology, so ROCm cannot use it",
                         "ROCm needs a card that it supports and a kernel built with HSA_AMD");
    }
    context.report(std::move(device), Source::sysfs);
}

}  // namespace

ProbePlan plan_amdgpu(const ProbeContext& context) {
    return {.wanted = !pci::functions_of_driver(context.machine, "amdgpu").empty()};
}

void read_amdgpu(const ProbeContext& context) {
    const auto cards = pci::functions_of_driver(context.machine, "amdgpu");
    const auto nodes = gpu_nodes(context.machine);
    side_by_side(cards.size(), [&](std::size_t index) { read_card(context, cards[index], nodes); });
}

}  // namespace berth::probes::amd
