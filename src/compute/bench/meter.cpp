#include "compute/bench/meter.hpp"

#include "os/deadline.hpp"
#include "support/format.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace berth::compute {
namespace {

constexpr Bytes word_size{sizeof(std::uint32_t)};
constexpr Bytes largest_tile = 128_MiB;

/// Long enough to hide launch overhead, and far too short to trigger a display's watchdog.
constexpr Seconds longest_sample{0.025};

Seconds sample_time(Seconds time) {
    return std::min(time / 8, longest_sample);
}

/// All words differ, so that a misplaced word is detected and memory compression cannot help.
std::vector<std::uint32_t> make_tile(Bytes buffer) {
    std::vector<std::uint32_t> tile(std::gcd(buffer.count(), largest_tile.count()) /
                                    word_size.count());
    std::uint32_t word = 1;
    for (std::uint32_t& each : tile) {
        word ^= word << 13U;
        word ^= word >> 17U;
        word ^= word << 5U;
        each = word;
    }
    return tile;
}

std::uint32_t sum_of(const std::vector<std::uint32_t>& words) {
    return std::accumulate(words.begin(), words.end(), std::uint32_t{0});
}

void expect(bool right, std::string_view what) {
    if (!right) {
        throw Error(ErrorCode::device_failed, text::format("{} gave a wrong result", what),
                    "the device or its driver is faulty, or overclocked");
    }
}

double per_second(Bytes size, Seconds time) {
    return static_cast<double>(size.count()) / time.count();
}

}  // namespace

Meter::Meter(Context& context, Bytes size)
    : context_(context),
      size_(size),
      tile_(make_tile(size)),
      pinned_(context.pin(std::as_writable_bytes(std::span(tile_)))),
      source_(context.allocate(size)),
      target_(context.allocate(size)),
      stream_(context.create_stream()) {
    // On a CPU this also puts each page on the NUMA node of the thread that will use it.
    stream_.fill(source_, 0);
    stream_.fill(target_, 0);
    stream_.synchronize();
}

Seconds Meter::time_of(const Task& task, std::size_t times) {
    const auto start = os::Clock::now();
    for (std::size_t done = 0; done < times; ++done) {
        task();
    }
    stream_.synchronize();
    return std::max<Seconds>(os::Clock::now() - start, std::chrono::nanoseconds(1)) /
           static_cast<double>(times);
}

/// The variants take turns, so that a burst of other load cannot favour one of them.
Seconds Meter::least_time(const std::vector<Task>& variants, Seconds time) {
    const auto start = os::Clock::now();
    Seconds least = Seconds::max();
    do {
        for (const Task& task : variants) {
            const double times = std::clamp(std::floor(sample_time(time) / least), 1.0, 1000.0);
            least = std::min(least, time_of(task, static_cast<std::size_t>(times)));
        }
    } while (os::Clock::now() - start < time);
    return least;
}

std::vector<std::uint32_t> Meter::words_of(const Buffer& buffer, Bytes size, Bytes offset) {
    std::vector<std::uint32_t> words(size.count() / word_size.count());
    stream_.download(std::as_writable_bytes(std::span(words)), buffer, offset);
    stream_.synchronize();
    return words;
}

/// Checks both ends and the middle. Downloading everything would take longer than the measurement.
void Meter::check_tiles(const Buffer& buffer, std::string_view what) {
    const std::uint64_t granules = size_.count() / buffer_granule.count();
    for (const std::uint64_t granule : {std::uint64_t{0}, granules / 2, granules - 1}) {
        const Bytes offset = buffer_granule * granule;
        const std::vector<std::uint32_t> words = words_of(buffer, buffer_granule, offset);
        const std::size_t first = offset.count() / word_size.count() % tile_.size();
        expect(std::ranges::equal(words, std::span(tile_).subspan(first, words.size())), what);
    }
}

Grid Meter::grid_of(const MemoryKernel& kernel) const {
    return {static_cast<std::uint32_t>(size_.count() / kernel.per_block.count()),
            kernel.threads_per_block};
}

double Meter::upload(Seconds time) {
    const auto tile = std::as_bytes(std::span(tile_));
    const Task upload_all = [&] {
        for (Bytes offset; offset < size_; offset = offset + Bytes{tile.size()}) {
            stream_.upload(source_, tile, offset);
        }
    };
    const Seconds least = least_time({upload_all}, time);
    check_tiles(source_, "the upload");
    return per_second(size_, least);
}

double Meter::read(const std::vector<MemoryKernel>& kernels, Seconds time) {
    const auto tiles = static_cast<std::uint32_t>(size_.count() / word_size.count() / tile_.size());
    const std::uint32_t expected = sum_of(tile_) * tiles;
    std::vector<Task> variants;
    for (const MemoryKernel& each : kernels) {
        const Grid grid = grid_of(each);
        const Bytes sums = word_size * grid.blocks * grid.threads_per_block;
        variants.emplace_back([&, grid] { stream_.launch(each.kernel, grid, {source_, target_}); });
        stream_.fill(target_, 0, sums);
        variants.back()();
        expect(sum_of(words_of(target_, sums)) == expected, "the read kernel");
    }
    return per_second(size_, least_time(variants, time));
}

double Meter::copy(const std::vector<MemoryKernel>& kernels, Seconds time) {
    std::vector<Task> variants{[&] { stream_.copy(target_, source_, size_); }};
    for (const MemoryKernel& each : kernels) {
        variants.emplace_back(
            [&] { stream_.launch(each.kernel, grid_of(each), {source_, target_}); });
    }
    for (const Task& task : variants) {
        stream_.fill(target_, 0);
        task();
        check_tiles(target_, "the copy");
    }
    return per_second(size_ * 2, least_time(variants, time));
}

template <class Real>
double Meter::arithmetic(const ArithmeticKernel& kernel, Seconds time) {
    const std::uint64_t threads = std::uint64_t{kernel.grid.blocks} * kernel.grid.threads_per_block;
    const Buffer counts = context_.allocate(word_size * threads);
    std::uint32_t rounds = 1;
    const Task run = [&] { stream_.launch(kernel.kernel, kernel.grid, {counts, rounds, Real{1}}); };

    // The first launch may include compilation, so two long launches in a row are needed to show
    // that there are enough rounds.
    time_of(run);
    for (int long_ones = 0; long_ones < 2 && rounds < max_rounds;) {
        if (time_of(run) > sample_time(time)) {
            ++long_ones;
        } else {
            long_ones = 0;
            rounds *= 2;
        }
    }
    stream_.fill(counts, 0);
    const Seconds least = least_time({run}, time);
    const std::uint32_t expected = rounds * kernel.per_round;
    expect(std::ranges::all_of(words_of(counts, counts.size()),
                               [&](std::uint32_t count) { return count == expected; }),
           text::format("the FP{} kernel", sizeof(Real) * 8));
    return 2.0 * static_cast<double>(threads) * rounds * kernel.per_round / least.count();
}

template double Meter::arithmetic<float>(const ArithmeticKernel&, Seconds);
template double Meter::arithmetic<double>(const ArithmeticKernel&, Seconds);

Seconds Meter::latency(const Kernel& nothing, Seconds time) {
    const Task launch = [&] { stream_.launch(nothing, {}); };
    time_of(launch);
    const auto start = os::Clock::now();
    std::vector<Seconds> samples;
    do {
        samples.push_back(time_of(launch));
    } while (os::Clock::now() - start < time);
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
}

}  // namespace berth::compute
