// CUDA finds a device by its UUID, and uses its primary context. HIP finds it by its PCI address.
// OpenCL finds a GPU by its PCI address, UUID or name, and the CPU by its type.
#include "compute/session.hpp"
#include "core/device.hpp"
#include "os/system.hpp"
#include "support/format.hpp"

namespace berth {
namespace {

using Opener = std::shared_ptr<compute::Backend> (*)(const Device&);

Opener opener_for(Accelerator accelerator) {
    switch (accelerator) {
        case Accelerator::none:
            return compute::open_cpu;
        case Accelerator::cuda:
            return compute::open_cuda;
        case Accelerator::rocm:
            return compute::open_hip;
        case Accelerator::opencl:
            return compute::open_opencl;
        default:
            return nullptr;
    }
}

[[noreturn]] void throw_error(const Device& device, std::string_view why,
                              const std::string& hint = {}) {
    throw Error(ErrorCode::unsupported, text::format("cannot open {}: {}", label(device), why),
                hint);
}

void check_reachable(const Device& device) {
    if (device.location == Location::network || device.node != os::host_name()) {
        throw_error(device, "it is not a device of this machine");
    }
    // This process itself may be what makes the device busy, so let the driver decide.
    if (!device.usable() && device.status != DeviceStatus::busy) {
        throw_error(device, device.status_reason.value_or("it cannot take work"));
    }
}

constexpr const char* back_ends = "berth can open the CPU, and CUDA, HIP and OpenCL devices";

}  // namespace

Context open(const Device& device, Accelerator accelerator) {
    check_reachable(device);
    const Opener opener = opener_for(accelerator);
    if (opener == nullptr) {
        throw_error(device, text::format("berth has no {} back end", to_string(accelerator)),
                    back_ends);
    }
    if (!device.reachable_by(accelerator)) {
        throw_error(device,
                    text::format("accelerator '{}' does not support it", to_string(accelerator)));
    }
    return Context(std::make_shared<compute::Session>(device, accelerator, opener(device)));
}

Context open(const Device& device) {
    check_reachable(device);
    std::exception_ptr first_refusal;
    for (const Accelerator accelerator : device.accelerators) {
        try {
            if (opener_for(accelerator) != nullptr) {
                return open(device, accelerator);
            }
        } catch (const Error& error) {
            // The kernel's driver may be there without the library: amdgpu without ROCm.
            if (error.code() != ErrorCode::unsupported) {
                throw;
            }
            first_refusal = first_refusal ? first_refusal : std::current_exception();
        }
    }
    if (first_refusal) {
        std::rethrow_exception(first_refusal);
    }
    throw_error(device, "none of berth's back ends supports it", back_ends);
}

}  // namespace berth
