// The CPU back end: one thread per stream, and one shared pool for large work.
#include "compute/backend.hpp"

#include "compute/cpu/pool.hpp"
#include "os/deadline.hpp"
#include "os/hardware.hpp"
#include "support/format.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <new>

namespace berth::compute {
namespace {

using cpu::Pool;
using Failure = std::optional<std::string>;

constexpr std::size_t huge_page = std::size_t{2} << 20U;
constexpr std::size_t cache_line = 128;

class HostAllocation : public Allocation {
public:
    explicit HostAllocation(std::size_t bytes)
        : alignment_{bytes >= huge_page ? huge_page : cache_line} {
        size = bytes;
        // The library rounds the size up to the alignment, which must not wrap around.
        handle = bytes < SIZE_MAX / 2 ? ::operator new(bytes, alignment_, std::nothrow) : nullptr;
        if (handle == nullptr) {
            throw Error(ErrorCode::out_of_memory,
                        "the system refused " + to_string(Bytes{bytes}) + " of memory");
        }
        if (bytes >= huge_page) {
            os::prefer_huge_pages(handle, bytes);
        }
    }
    ~HostAllocation() override { ::operator delete(handle, alignment_); }

private:
    std::align_val_t alignment_;
};

struct Callable : Program {
    std::function<void(const Block&)> body;
};

class Signal : public Marker {
public:
    void set(WorkResult outcome) {
        {
            const std::lock_guard lock(mutex_);
            outcome_ = std::move(outcome);
        }
        ended_.notify_all();
    }

    std::optional<WorkResult> poll() override {
        const std::lock_guard lock(mutex_);
        return outcome_;
    }

    void wait() override {
        std::unique_lock lock(mutex_);
        ended_.wait(lock, [this] { return outcome_.has_value(); });
    }

private:
    std::mutex mutex_;
    std::condition_variable ended_;
    std::optional<WorkResult> outcome_;
};

std::byte* address_of(Place place) {
    return static_cast<std::byte*>(place.buffer.handle) + place.offset;
}

class CpuQueue : public Queue {
public:
    explicit CpuQueue(std::shared_ptr<Pool> pool) : pool_(std::move(pool)) {}

    Done upload(Place target, std::span<const std::byte> source) override {
        return move_bytes(address_of(target), source.data(), source.size());
    }

    Done download(std::span<std::byte> target, Place source) override {
        return move_bytes(target.data(), address_of(source), target.size());
    }

    Done copy(Place target, Place source, std::size_t size) override {
        return move_bytes(address_of(target), address_of(source), size);
    }

    Done fill(Place target, std::uint32_t word, std::size_t size) override {
        return in_parts(size, [to = address_of(target), word](std::size_t at, std::size_t length) {
            std::fill_n(reinterpret_cast<std::uint32_t*>(to + at), length / sizeof word, word);
        });
    }

    Done launch(Program& program, const Grid& grid, std::vector<Parameter> parameters) override {
        const auto* body = &static_cast<Callable&>(program).body;
        return post([this, body, grid, parameters = std::move(parameters)]() mutable {
            std::vector<std::span<std::byte>> arguments;
            arguments.reserve(parameters.size());
            for (Parameter& each : parameters) {
                arguments.push_back(
                    each.buffer != nullptr
                        ? std::span(address_of({*each.buffer, 0}), each.buffer->size)
                        : std::span(each.value));
            }
            const Failure failure = pool_->run(grid.blocks, [&](std::size_t index) {
                (*body)({static_cast<std::uint32_t>(index), grid, arguments});
            });
            return failure ? "a kernel threw: " + *failure : failure;
        });
    }

    Done call(std::function<void()>& callback) override {
        return post([&callback] {
            callback();
            return Failure{};
        });
    }

    Done mark() override {
        return post([] { return Failure{}; });
    }

    Done wait(const Done& marker) override {
        return post([marker] {
            marker->wait();
            return Failure{};
        });
    }

private:
    Done post(std::function<Failure()> task) {
        auto signal = std::make_shared<Signal>();
        thread_.post([signal, task = std::move(task)] {
            const auto start = os::Clock::now();
            Failure failure = task();
            signal->set({std::move(failure), os::Clock::now() - start});
        });
        return signal;
    }

    Done in_parts(std::size_t size, std::function<void(std::size_t, std::size_t)> part) {
        return post([this, size, part = std::move(part)] {
            return pool_->run((size + huge_page - 1) / huge_page, [&](std::size_t index) {
                part(index * huge_page, std::min(huge_page, size - (index * huge_page)));
            });
        });
    }

    Done move_bytes(std::byte* to, const std::byte* from, std::size_t size) {
        return in_parts(size, [to, from](std::size_t at, std::size_t length) {
            std::memcpy(to + at, from + at, length);
        });
    }

    std::shared_ptr<Pool> pool_;
    Worker thread_;
};

class CpuBackend : public Backend {
public:
    explicit CpuBackend(const Device& device)
        : pool_(std::make_shared<Pool>(device.compute_units)) {}

    [[nodiscard]] int ordinal() const override { return 0; }
    Memory memory() override { return host_memory(); }
    std::unique_ptr<Queue> create_queue() override { return std::make_unique<CpuQueue>(pool_); }

    std::shared_ptr<Allocation> allocate(std::size_t size) override {
        // Check first: the OS would overcommit, and then kill the process when the memory is
        // touched.
        const auto free = size >= huge_page ? host_memory().free_bytes : std::nullopt;
        if (free && Bytes{size} > *free) {
            throw Error(ErrorCode::out_of_memory,
                        text::format("cannot allocate {}: {} are free", to_string(Bytes{size}),
                                     to_string(*free)));
        }
        return std::make_shared<HostAllocation>(size);
    }

    std::shared_ptr<Program> adopt(const std::function<void(const Block&)>& body) override {
        auto callable = std::make_shared<Callable>();
        callable->body = body;
        return callable;
    }

private:
    std::shared_ptr<Pool> pool_;
};

}  // namespace

std::shared_ptr<Backend> open_cpu(const Device& device) {
    return std::make_shared<CpuBackend>(device);
}

}  // namespace berth::compute
