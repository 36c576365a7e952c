// What Metal reports about a GPU, and its conversion to a Device.
#pragma once

#include <berth/device.hpp>

namespace berth::probes::apple {

/// A count or size that Metal did not give is zero.
struct Gpu {
    std::string name{};
    int index = 0;
    std::optional<bool> has_unified_memory{};
    Bytes working_set{};  ///< recommendedMaxWorkingSetSize
    Bytes max_buffer{};
    Bytes threadgroup_memory{};
    std::uint64_t threadgroup_threads = 0;
    int core_count = 0;
};

Device to_device(const Gpu& gpu);

}  // namespace berth::probes::apple
