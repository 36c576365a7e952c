#include "drivers/hip.hpp"

#include "core/fields.hpp"
#include "core/pci_address.hpp"
#include "probes/amd/amd.hpp"
#include "probes/driver_key.hpp"
#include "probes/pci/sysfs.hpp"
#include "probes/portable_apis.hpp"
#include "support/format.hpp"

namespace berth::probes::amd {
namespace {

namespace hip = drivers::hip;
using hip::Attribute;

constexpr int max_devices = 1024;

Device read_device(const hip::Api& api, int index) {
    const auto get = [&](Attribute attribute) {
        int value = 0;
        return api.attribute(&value, attribute, index) == hip::success ? std::optional(value)
                                                                       : std::nullopt;
    };
    const auto flag = [&](Attribute attribute) {
        return get(attribute) ? std::optional(get(attribute) != 0) : std::nullopt;
    };

    Device device{.vendor = "amd",
                  .type = DeviceType::gpu,
                  .accelerators = {Accelerator::rocm},
                  .driver_index = index};
    std::array<char, 256> name{};
    if (api.name(name.data(), name.size() - 1, index) == hip::success) {
        device.name = product_name(text_in(name));
    }
    const auto number = [&](Attribute part) {
        return static_cast<std::uint32_t>(get(part).value_or(0));
    };
    const PciAddress address{number(Attribute::pci_domain), number(Attribute::pci_bus),
                             number(Attribute::pci_slot), 0};
    if (address != PciAddress{}) {
        device.pci = to_string(address);
    }

    device.warp_size = positive(get(Attribute::warp_size));
    if (const auto units = positive(get(Attribute::multiprocessors)); units && device.warp_size) {
        // On RDNA, whose waves are 32 wide, HIP counts pairs of compute units.
        const bool in_pairs = device.warp_size == 32;
        set_fact(device, device.compute_units, positive(divided(units, in_pairs ? 0.5 : 1)),
                 in_pairs ? Source::derived : Source::hip);
    }
    device.clock_mhz = positive(divided(get(Attribute::clock_khz), 1000));
    device.max_threads_per_block = positive(get(Attribute::max_threads_per_block));
    device.shared_memory_per_block_bytes =
        as_bytes(positive(get(Attribute::shared_memory_per_block)));
    device.l2_cache_bytes = as_bytes(positive(get(Attribute::l2_cache_size)));
    device.features[Feature::concurrent_kernels] = flag(Attribute::concurrent_kernels);
    device.features[Feature::managed_memory] = flag(Attribute::managed_memory);

    Memory& memory = device.memory;
    std::size_t total = 0;
    if (api.total_memory(&total, index) == hip::success && total != 0) {
        memory.total_bytes = Bytes{total};
    }
    memory.unified = flag(Attribute::integrated);
    memory.ecc = flag(Attribute::ecc_enabled);
    memory.bus_width_bits = positive(get(Attribute::bus_width));
    memory.clock_mhz = positive(divided(get(Attribute::memory_clock_khz), 1000));
    return device;
}

}  // namespace

ProbePlan plan_hip(const ProbeContext& context) {
    ProbePlan plan = plan_for_loader(context.machine, os::KnownLibrary::hip, {"HSA_", "GPU_"});
    if (plan.cache_key) {
        plan.wakes_every_gpu = false;
        plan.would_wake = pci::any_asleep(pci::functions_of_driver(context.machine, "amdgpu"));
        *plan.cache_key +=
            context.machine.line("/sys/class/kfd/kfd/topology/generation_id").value_or("");
    }
    return plan;
}

void read_hip(const ProbeContext& context) {
    const hip::Api api = hip::load();
    if (!api.problem.empty()) {
        context.diagnose(Level::warning, "library_unloadable",
                         "HIP cannot be loaded: " + api.problem, "reinstall ROCm");
        return;
    }
    int count = 0;
    if (const hip::Result result = api.device_count(&count); result != hip::success) {
        if (result != hip::no_device) {
            context.diagnose(Level::warning, "driver_error",
                             text::format("HIP gave error {}", result),
                             "see whether `rocminfo` fails too");
        }
        return;
    }
    for (int index = 0; index < std::min(count, max_devices); ++index) {
        context.report(read_device(api, index), Source::hip);
    }
}

}  // namespace berth::probes::amd
