// Finds a discovered device among this process's OpenCL devices.
#include "compute/opencl/driver.hpp"
#include "core/device.hpp"
#include "probes/portable_apis.hpp"

namespace berth::compute::opencl {
namespace {

bool is_same(const cl::Api& api, cl::Handle handle, const Device& device) {
    const std::string name = cl::info_text(api, handle, cl::Info::name);
    const std::uint64_t type = cl::info<std::uint64_t>(api, handle, cl::Info::type).value_or(0);
    const bool on_cpu = (type & cl::type_cpu) != 0 || name.starts_with("llvmpipe");
    if (is_cpu(device) || on_cpu) {
        return is_cpu(device) && on_cpu;
    }
    const auto bytes = cl::info<std::array<std::uint8_t, 16>>(api, handle, cl::Info::uuid);
    const auto uuid = bytes ? probes::format_uuid(*bytes) : std::nullopt;
    const bool same_uuid = uuid && text::lower(device.uuid.value_or("")).ends_with(*uuid);
    // AMD's drivers disagree about UUIDs, so the UUID is used only if the address cannot decide.
    const auto ours = parse_pci_address(device.pci.value_or(""));
    const auto theirs = cl::pci_address(api, handle);
    if (ours && theirs && !is_mig_slice(device)) {
        return ours == theirs || (same_uuid && ours->bus == theirs->bus);
    }
    return uuid && device.uuid ? same_uuid : probes::product_name(name) == device.name;
}

}  // namespace

std::optional<Found> find(const cl::Api& api, const Device& device) {
    std::vector<cl::Handle> all;
    std::vector<int> alike;
    for (const auto& platform : cl::devices_by_platform(api)) {
        for (const cl::Handle handle : platform) {
            if (is_same(api, handle, device)) {
                alike.push_back(static_cast<int>(all.size()));
            }
            all.push_back(handle);
        }
    }
    const auto ordinal = choose_ordinal(alike, device, Accelerator::opencl);
    if (!ordinal) {
        return std::nullopt;
    }
    return Found{all[static_cast<std::size_t>(*ordinal)], *ordinal};
}

}  // namespace berth::compute::opencl
