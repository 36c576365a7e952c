// The pinned threads that run a CPU kernel's blocks.
#pragma once

#include "compute/threads.hpp"

#include <vector>

namespace berth::compute::cpu {

class Pool {
public:
    explicit Pool(std::optional<int> usable_threads);

    /// Calls `body` for each index below `count`, and returns the first exception's message. Each
    /// thread starts on the same range every time, so that its memory is on its own NUMA node. It
    /// then helps the slower threads.
    std::optional<std::string> run(std::size_t count, const std::function<void(std::size_t)>& body);

private:
    std::vector<Worker> workers_;
};

}  // namespace berth::compute::cpu
