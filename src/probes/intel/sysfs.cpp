#include "probes/pci/sysfs.hpp"

#include "core/fields.hpp"
#include "probes/intel/intel.hpp"
#include "probes/pci/hwmon.hpp"
#include "support/format.hpp"

namespace berth::probes::intel {
namespace {

/// The two drivers have the same files under different names.
struct Files {
    std::string highest_clock;
    std::string allowed_clock;
    std::string clock;
    std::string thermal_throttle;
};

Files files_of(const os::Machine& machine, const pci::Function& card) {
    if (card.driver == "xe") {
        const std::string folder = card.folder + "/tile0/gt0/freq0/";
        return {folder + "rp0_freq", folder + "max_freq", folder + "cur_freq",
                folder + "throttle/reason_thermal"};
    }
    const std::vector<int> minors = machine.list_numbered(card.folder + "/drm", "card");
    const std::string folder =
        text::format("{}/drm/card{}/", card.folder, minors.empty() ? 0 : minors.front());
    return {folder + "gt_RP0_freq_mhz", folder + "gt_max_freq_mhz", folder + "gt_cur_freq_mhz",
            folder + "gt/gt0/throttle_reason_thermal"};
}

void read_sensors(const os::Machine& machine, const pci::Function& card, Device& device) {
    pci::read_hwmon(machine, card.folder, device.metrics);
    const Files files = files_of(machine, card);
    const auto highest = positive(machine.integer<int>(files.highest_clock));
    device.clock_mhz = highest ? highest : positive(machine.integer<int>(files.allowed_clock));
    device.metrics.clock_mhz = positive(machine.integer<int>(files.clock));
    if (const auto hot = machine.integer<int>(files.thermal_throttle)) {
        device.metrics.throttling = *hot != 0;
        device.metrics.throttle_reason = non_empty(*hot != 0 ? "temperature" : "");
    }
}

}  // namespace

std::vector<pci::Function> cards_of(const os::Machine& machine) {
    std::vector<pci::Function> cards = pci::functions_of_driver(machine, "i915");
    std::ranges::move(pci::functions_of_driver(machine, "xe"), std::back_inserter(cards));
    return cards;
}

ProbePlan plan_sysfs(const ProbeContext& context) {
    return {.wanted = !cards_of(context.machine).empty()};
}

void read_sysfs(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    for (const pci::Function& card : cards_of(machine)) {
        Device device{.vendor = "intel", .type = DeviceType::gpu, .pci = card.address};
        // Intel's integrated graphics always sit at this address.
        if (card.address == "0000:00:02.0") {
            set_fact(device, device.memory.unified, true, Source::derived);
        }
        if (!card.asleep) {
            read_sensors(machine, card, device);
        }
        pci::read_status(machine, card, device);
        context.report(std::move(device), Source::sysfs);
    }
}

}  // namespace berth::probes::intel
