// What the parts of the OpenCL back end share.
#pragma once

#include "compute/backend.hpp"
#include "drivers/opencl_compute.hpp"

#include <mutex>

namespace berth::compute::opencl {

namespace cl = drivers::opencl;

/// Releases one reference to an OpenCL object.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl::Result (*)(Handle)>;

/// One open device. OpenCL's objects keep their context alive themselves.
struct Driver {
    cl::ComputeApi api;
    cl::Handle device;
    Owned<cl::Context> context;
};

struct CompiledKernel : Program {
    explicit CompiledKernel(Owned<cl::Kernel> made) : kernel(std::move(made)) {}

    Owned<cl::Kernel> kernel;
    cl::Count argument_count = 0;
    Bytes room_for_shared{};

    /// A kernel object holds its arguments from when they are set until it is queued.
    std::mutex launching;
};

std::string describe(cl::Result result);
void check(cl::Result result, std::string_view action, ErrorCode code = ErrorCode::device_failed);

std::unique_ptr<Queue> create_queue(std::shared_ptr<const Driver> driver);

struct Found {
    cl::Handle device;
    int ordinal;  ///< Counted over all platforms.
};
std::optional<Found> find(const cl::Api& api, const Device& device);

}  // namespace berth::compute::opencl
