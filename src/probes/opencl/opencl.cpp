#include "probes/opencl/opencl.hpp"

#include "drivers/opencl.hpp"
#include "probes/driver_key.hpp"
#include "probes/pci/sysfs.hpp"
#include "probes/portable_apis.hpp"
#include "support/lists.hpp"

namespace berth::probes::opencl {
namespace {

namespace cl = drivers::opencl;
using cl::Info;

class OpenclDevice {
public:
    OpenclDevice(const cl::Api& api, cl::Handle handle)
        : api_(api), handle_(handle), extensions_(cl::info_text(api, handle, Info::extensions)) {}

    [[nodiscard]] std::uint64_t type() const { return get<std::uint64_t>(Info::type).value_or(0); }

    /// Reads little, because the kernel is a better source for the other facts.
    [[nodiscard]] Device read_cpu(int ordinal) const {
        Device device = as_cpu_accelerator(Accelerator::opencl, ordinal);
        device.max_threads_per_block = positive(get<std::size_t>(Info::max_work_group_size));
        device.preferred_block_multiple =
            positive(get<std::size_t>(Info::preferred_work_group_multiple));
        return device;
    }

    [[nodiscard]] Device read_gpu(int ordinal) const {
        Device device{.type = DeviceType::gpu,
                      .accelerators = {Accelerator::opencl},
                      .ordinals = {{Accelerator::opencl, ordinal}}};
        read_identity(device);
        read_design(device);
        return device;
    }

private:
    template <class Value>
    [[nodiscard]] std::optional<Value> get(Info key) const {
        return cl::info<Value>(api_, handle_, key);
    }

    [[nodiscard]] std::optional<Bytes> size(Info key) const {
        const auto count = get<std::uint64_t>(key);
        return count > 0U ? as_bytes(count) : std::nullopt;
    }

    [[nodiscard]] bool has(std::string_view extension) const {
        return holds(text::words(extensions_), extension);
    }

    void read_identity(Device& device) const {
        // AMD's driver gives the instruction set as the name.
        const bool has_board = has("cl_amd_device_attribute_query");
        device.name = product_name(
            cl::info_text(api_, handle_, has_board ? Info::amd_board_name : Info::name));
        // Apple's vendor id is not a PCI one.
        if (device.name.starts_with("Apple ")) {
            device.vendor = "apple";
        } else if (const auto vendor = get<std::uint32_t>(Info::vendor_id);
                   vendor <= 0xFFFFU && vendor) {
            device.vendor = pci::vendor_name(*vendor);
        }
        if (const auto found = cl::pci_address(api_, handle_)) {
            device.pci = to_string(*found);
        }
        if (!has("cl_khr_device_uuid")) {
            return;
        }
        using Luid = std::array<std::uint8_t, 8>;
        using Uuid = std::array<std::uint8_t, 16>;
        device.uuid = format_uuid(get<Uuid>(Info::uuid).value_or(Uuid{}));
        if (get<std::uint32_t>(Info::luid_is_valid).value_or(0) != 0) {
            device.luid = format_luid(get<Luid>(Info::luid).value_or(Luid{}));
        }
    }

    void read_design(Device& device) const {
        // To Intel a compute unit is a vector engine, and to AMD sometimes a pair of CUs.
        if (device.vendor != "intel" && device.vendor != "amd") {
            device.compute_units = positive(get<std::uint32_t>(Info::compute_units));
        }
        // Apple's driver reports 1000 MHz for every chip.
        if (device.vendor != "apple") {
            device.clock_mhz = positive(get<std::uint32_t>(Info::clock_mhz));
        }
        // AMD's driver reports its preferred size of 256, though 1024 can be launched.
        if (device.vendor != "amd") {
            device.max_threads_per_block = positive(get<std::size_t>(Info::max_work_group_size));
        }
        device.preferred_block_multiple =
            positive(get<std::size_t>(Info::preferred_work_group_multiple));
        if (get<std::uint32_t>(Info::local_memory_type) == cl::local_memory_is_dedicated) {
            device.shared_memory_per_block_bytes = size(Info::local_memory_size);
        }
        device.memory.total_bytes = size(Info::memory_size);
        device.memory.max_allocation_bytes = size(Info::max_allocation);
        if (const auto unified = get<std::uint32_t>(Info::unified_memory)) {
            device.memory.unified = *unified != 0;
        }
        if (const auto corrected = get<std::uint32_t>(Info::error_correction)) {
            device.memory.ecc = *corrected != 0;
        }
        // A driver may omit a feature that the hardware has, so only a yes is recorded.
        if (get<std::uint64_t>(Info::double_config).value_or(0) != 0) {
            device.features[Feature::fp64] = true;
        }
        if (has("cl_khr_fp16")) {
            device.features[Feature::fp16] = true;
        }
        if (has("cl_khr_global_int32_base_atomics")) {
            device.features[Feature::atomics] = true;
        }
    }

    const cl::Api& api_;
    cl::Handle handle_;
    std::string extensions_;
};

std::string library_in(std::string_view manifest) {
    return std::string(text::trim(text::cut(manifest, '\n').first));
}

std::vector<Device> list_devices(const cl::Api& api) {
    std::vector<DriverDevice> driver_devices;
    int platform = 0;
    int ordinal = 0;
    for (const std::vector<cl::Handle>& handles : cl::devices_by_platform(api)) {
        for (const cl::Handle handle : handles) {
            const OpenclDevice device(api, handle);
            // Mesa's drivers can offer its software renderer as a GPU.
            const bool is_software = cl::info_text(api, handle, Info::name).starts_with("llvmpipe");
            if ((device.type() & cl::type_cpu) != 0 || is_software) {
                driver_devices.push_back({platform, device.read_cpu(ordinal)});
            } else if ((device.type() & cl::type_gpu) != 0) {
                driver_devices.push_back({platform, device.read_gpu(ordinal)});
            }
            ++ordinal;
        }
        ++platform;
    }
    return deduplicate(std::move(driver_devices));
}

}  // namespace

ProbePlan plan_opencl(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    ProbePlan plan = plan_for_loader(machine, os::KnownLibrary::opencl,
                                     {"OCL_", "OPENCL_", "POCL_", "RUSTICL_"});
    if (!plan.cache_key) {
        return plan;
    }
    // conda's loader keeps its list under its own prefix.
    const std::string libraries =
        os::folder_of(machine.find_library(os::KnownLibrary::opencl).value_or(""));
    for (const std::string& place :
         {std::string("/etc/OpenCL/vendors"), libraries + "/../etc/OpenCL/vendors",
          machine.variable("OCL_ICD_VENDORS").value_or(""),
          machine.variable("OPENCL_VENDOR_PATH").value_or("")}) {
        *plan.cache_key += place.empty() ? "" : stamp_manifests(machine, place, library_in);
    }
    return plan;
}

void read_opencl(const ProbeContext& context) {
    const cl::Api api = cl::load();
    if (!api.problem.empty()) {
        context.diagnose(Level::warning, "library_unloadable",
                         "OpenCL cannot be loaded: " + api.problem, "reinstall its loader");
        return;
    }
    for (Device& device : list_devices(api)) {
        context.report(std::move(device), Source::opencl);
    }
}

}  // namespace berth::probes::opencl
