// A Jetson's GPU, which is not on PCI, and which older releases show to neither NVML nor
// nvidia-smi.
#include "core/fields.hpp"
#include "probes/nvidia/nvidia.hpp"

#include <array>

namespace berth::probes::nvidia {
namespace {

struct Chip {
    std::string_view compatible;
    std::string_view name;
    ComputeCapability capability;
};

constexpr auto chips = std::to_array<Chip>({
    {"nvidia,tegra210", "NVIDIA Tegra X1", {5, 3}},
    {"nvidia,tegra186", "NVIDIA Tegra X2", {6, 2}},
    {"nvidia,tegra194", "Xavier", {7, 2}},
    {"nvidia,tegra234", "Orin", {8, 7}},
});

std::optional<std::string> gpu_folder(const os::Machine& machine) {
    for (const char* folder : {"/sys/devices/platform/gpu.0", "/sys/devices/gpu.0",
                               "/sys/devices/platform/bus@0/17000000.gpu"}) {
        if (machine.exists(folder)) {
            return folder;
        }
    }
    return std::nullopt;
}

void read_metrics(const os::Machine& machine, const std::string& folder, Device& device) {
    device.metrics.utilization_ratio = percent(divided(machine.integer<int>(folder + "/load"), 10));
    for (const std::string& entry : machine.list(folder + "/devfreq")) {
        const auto megahertz = [&](const char* file) {
            return positive(divided(
                machine.integer<std::uint64_t>(text::concat(folder, "/devfreq/", entry, file)),
                1e6));
        };
        device.clock_mhz = megahertz("/max_freq");
        device.metrics.clock_mhz = megahertz("/cur_freq");
    }
}

}  // namespace

void read_tegra(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    auto compatible = machine.read("/sys/firmware/devicetree/base/compatible");
    compatible = compatible ? compatible : machine.read("/proc/device-tree/compatible");
    const auto chip = std::ranges::find_if(chips, [&](const Chip& each) {
        return text::contains(compatible.value_or(""), each.compatible);
    });
    if (chip == chips.end()) {
        return;
    }
    Device device{.name = std::string(chip->name), .vendor = "nvidia", .type = DeviceType::gpu};
    device.compute_capability = chip->capability;
    device.memory.unified = true;
    const auto folder = gpu_folder(machine);
    if (folder || machine.exists("/etc/nv_tegra_release")) {
        device.driver = "nvgpu";
        device.status_reason = why_cannot_open(machine, "/dev/nvmap");
    }
    if (device.driver && !device.status_reason) {
        device.accelerators = {Accelerator::cuda};
    }
    credit(device, Source::derived);
    if (folder) {
        read_metrics(machine, *folder, device);
    }
    context.report(std::move(device), Source::sysfs);
}

}  // namespace berth::probes::nvidia
