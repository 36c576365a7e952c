// Times work on one stream, and checks its results.
#pragma once

#include "compute/bench/kit.hpp"

namespace berth::compute {

using Seconds = std::chrono::duration<double>;

/// Each member function runs for about `time`, returns the best rate seen, and throws if the result
/// is wrong. Call upload() first: it fills the buffer that the others read.
class Meter {
public:
    /// Allocates two buffers of `size`, which must be a multiple of `buffer_granule`.
    Meter(Context& context, Bytes size);

    double upload(Seconds time);
    double read(const std::vector<MemoryKernel>& kernels, Seconds time);

    /// Also tries the driver's own copy.
    double copy(const std::vector<MemoryKernel>& kernels, Seconds time);

    template <class Real>
    double arithmetic(const ArithmeticKernel& kernel, Seconds time);

    /// The median, since a launch varies more than a long run.
    Seconds latency(const Kernel& nothing, Seconds time);

private:
    using Task = std::function<void()>;

    Seconds time_of(const Task& task, std::size_t times = 1);
    Seconds least_time(const std::vector<Task>& variants, Seconds time);
    std::vector<std::uint32_t> words_of(const Buffer& buffer, Bytes size, Bytes offset = {});
    void check_tiles(const Buffer& buffer, std::string_view what);
    [[nodiscard]] Grid grid_of(const MemoryKernel& kernel) const;

    Context& context_;
    Bytes size_;
    std::vector<std::uint32_t> tile_;  ///< The source buffer repeats this pattern.
    Guard pinned_;
    Buffer source_;
    Buffer target_;
    Stream stream_;  // last, so that it waits for its work before the tile is freed
};

}  // namespace berth::compute
