#include "drivers/cuda.hpp"

#include "core/pci_address.hpp"
#include "probes/nvidia/common.hpp"
#include "probes/nvidia/driver_state.hpp"
#include "probes/nvidia/nvidia.hpp"
#include "probes/pci/sysfs.hpp"
#include "support/format.hpp"

namespace berth::probes::nvidia {
namespace {

namespace cuda = drivers::cuda;
using cuda::Attribute;

constexpr int max_devices = 1024;

class CudaDevice {
public:
    CudaDevice(const cuda::Api& api, cuda::Handle handle) : api_(api), handle_(handle) {}

    [[nodiscard]] Device read(int ordinal) const {
        Device device{.vendor = "nvidia",
                      .type = DeviceType::gpu,
                      .accelerators = {Accelerator::cuda},
                      .ordinals = {{Accelerator::cuda, ordinal}}};
        read_identity(device);
        read_design(device);
        read_memory(device);
        return device;
    }

private:
    [[nodiscard]] std::optional<int> get(Attribute attribute) const {
        int value = 0;
        const bool given = api_.attribute(&value, attribute, handle_) == cuda::success;
        return given ? std::optional(value) : std::nullopt;
    }

    [[nodiscard]] std::optional<bool> flag(Attribute attribute) const {
        const auto value = get(attribute);
        return value ? std::optional(*value != 0) : std::nullopt;
    }

    [[nodiscard]] std::optional<Bytes> size(Attribute attribute) const {
        return as_bytes(positive(get(attribute)));
    }

    [[nodiscard]] std::optional<std::string> luid() const {
        std::array<std::uint8_t, 8> bytes{};
        unsigned node_mask = 0;
        const bool given = api_.luid != nullptr && api_.luid(reinterpret_cast<char*>(bytes.data()),
                                                             &node_mask, handle_) == cuda::success;
        return given ? format_luid(bytes) : std::nullopt;
    }

    void read_identity(Device& device) const {
        std::array<char, 257> name{};
        if (api_.name(name.data(), name.size() - 1, handle_) == cuda::success) {
            device.name = text::trim(name.data());
        }
        cuda::Uuid bytes{};
        if (api_.uuid != nullptr && api_.uuid(&bytes, handle_) == cuda::success) {
            if (const auto uuid = format_uuid(bytes)) {
                device.uuid = (text::contains(device.name, " MIG ") ? "MIG-" : "GPU-") + *uuid;
            }
        }
        device.luid = luid();
        const auto domain = get(Attribute::pci_domain);
        const auto bus = get(Attribute::pci_bus);
        const auto slot = get(Attribute::pci_slot);
        // A GPU that is not on PCI, such as a Jetson's, gives zeros: the host bridge's address.
        if (domain && bus && slot && (*domain | *bus | *slot) != 0) {
            device.pci = to_string(PciAddress{static_cast<std::uint32_t>(*domain),
                                              static_cast<std::uint32_t>(*bus),
                                              static_cast<std::uint32_t>(*slot), 0});
        }
        int version = 0;
        if (api_.driver_version != nullptr && api_.driver_version(&version) == cuda::success) {
            device.cuda_version = format_cuda_version(version);
        }
    }

    void read_design(Device& device) const {
        const auto major_part = positive(get(Attribute::capability_major));
        const auto minor_part = get(Attribute::capability_minor);
        if (major_part && minor_part >= 0) {
            device.compute_capability = {*major_part, *minor_part};
        }
        device.compute_units = positive(get(Attribute::multiprocessors));
        device.clock_mhz = positive(divided(get(Attribute::clock_khz), 1000));
        device.warp_size = positive(get(Attribute::warp_size));
        device.max_threads_per_block = positive(get(Attribute::max_threads_per_block));
        device.max_threads_per_unit = positive(get(Attribute::max_threads_per_multiprocessor));
        device.max_blocks_per_unit = positive(get(Attribute::max_blocks_per_multiprocessor));
        device.registers_per_unit = positive(get(Attribute::registers_per_multiprocessor));
        device.shared_memory_per_block_bytes = size(Attribute::shared_memory_per_block);
        device.shared_memory_per_block_opt_in_bytes =
            size(Attribute::shared_memory_per_block_optin);
        device.shared_memory_per_unit_bytes = size(Attribute::shared_memory_per_multiprocessor);
        device.l2_cache_bytes = size(Attribute::l2_cache_size);
        device.features[Feature::concurrent_kernels] = flag(Attribute::concurrent_kernels);
        device.features[Feature::managed_memory] = flag(Attribute::managed_memory);
        if (const auto ratio = positive(get(Attribute::fp32_to_fp64_ratio))) {
            device.features[Feature::full_rate_fp64] = *ratio <= 4;
        }
    }

    void read_memory(Device& device) const {
        Memory& memory = device.memory;
        std::size_t total = 0;
        if (api_.total_memory(&total, handle_) == cuda::success && total != 0) {
            memory.total_bytes = Bytes{total};
        }
        memory.unified = flag(Attribute::integrated);
        memory.ecc = flag(Attribute::ecc_enabled);
        memory.bus_width_bits = positive(get(Attribute::bus_width));
        memory.clock_mhz = positive(divided(get(Attribute::memory_clock_khz), 1000));
    }

    const cuda::Api& api_;
    cuda::Handle handle_;
};

std::string_view hint_for(cuda::Result result) {
    switch (result) {
        case cuda::stub_library:
            return "take the CUDA toolkit's stubs folder out of LD_LIBRARY_PATH";
        case cuda::driver_mismatch:
            return mismatch_hint;
        case cuda::compatibility_unsupported:
            return "remove the cuda-compat package, or take it out of LD_LIBRARY_PATH";
        case cuda::system_not_ready:
            return "start the nvidia-fabricmanager service, of the same version as the driver";
        default:
            return "reload the nvidia_uvm module or reboot; in a container, restart it";
    }
}

}  // namespace

ProbePlan plan_cuda(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    const auto library = machine.find_library(os::KnownLibrary::cuda);
    if (!library) {
        return {};
    }
    const std::string key = os::stamp(*library) + driver_state(machine);
    return {.wanted = true,
            .would_wake = pci::any_asleep(pci::functions_of_driver(machine, "nvidia")),
            .cache_key = key};
}

void read_cuda(const ProbeContext& context) {
    const cuda::Api api = cuda::load();
    if (!api.problem.empty()) {
        context.diagnose(Level::error, "cuda_unusable", "CUDA cannot be loaded: " + api.problem,
                         "reinstall the NVIDIA driver's libraries");
        return;
    }
    int count = 0;
    cuda::Result result = api.init(0);
    if (result == cuda::success) {
        result = api.device_count(&count);
    }
    // With no card, "no device" is a valid answer and may be cached. With a card it is an error.
    const auto opens = [&](int card) {
        return !why_cannot_open(context.machine, text::format("/dev/nvidia{}", card));
    };
    const bool has_cards =
        std::ranges::any_of(context.machine.list_numbered("/dev", "nvidia"), opens);
    if (result != cuda::success && (result != cuda::no_device || has_cards)) {
        context.diagnose(Level::error, "cuda_unusable",
                         "CUDA cannot be used: " + cuda::describe(result),
                         std::string(hint_for(result)));
    }
    for (int ordinal = 0; ordinal < std::min(count, max_devices); ++ordinal) {
        cuda::Handle handle = 0;
        if (api.device(&handle, ordinal) == cuda::success) {
            context.report(CudaDevice(api, handle).read(ordinal), Source::cuda);
        }
    }
}

}  // namespace berth::probes::nvidia
