// Opens a device and runs work on it. See docs/compute.md.
//
// Buffer, Event, Kernel and Stream are move-only, and each keeps its context alive. Member
// functions may be called from several threads at once, but not from a host callback or a CPU
// kernel. Failures throw Error.
//
// - Queued work keeps its buffers and kernel alive. A later synchronize() or metrics() frees them.
// - A failure of queued work is thrown once, by the next synchronize(), and later work still runs.
//   The future of synchronize_async() throws it too, but does not clear it. After a kernel faults,
//   CUDA and HIP refuse all later work in the whole process.
// - Callbacks of different streams may run one at a time, so a callback must not wait for other
//   work on the device.
// - berth's calls leave the thread's current CUDA context or HIP device unchanged.
// - metrics() does not count work that was queued through a native handle.
// - An impossible launch, or an object of another context, throws `invalid_argument`. So do wrong
//   kernel arguments, under OpenCL and from CUDA 12.4 on.
// - OpenCL may report `out_of_memory` only when a buffer is first used. It reports free memory only
//   if that memory is the host's.
#pragma once

#include <berth/device.hpp>
#include <berth/error.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace berth {

namespace compute {

class Resource;
class Session;

/// Internal: the reference to a context's resource that each class below holds.
class Claim {
public:
    Claim(std::shared_ptr<Session> session, std::shared_ptr<Resource> resource);
    Claim(Claim&& other) noexcept;
    Claim& operator=(Claim&& other) noexcept;
    ~Claim();

    [[nodiscard]] Session& session() const;
    [[nodiscard]] std::shared_ptr<Resource> resource() const;

private:
    std::shared_ptr<Session> session_;
    const Resource* key_ = nullptr;
};

}  // namespace compute

/// Memory on the device. A Buffer may be destroyed at any time: the memory stays allocated until
/// the queued work that uses it is done.
class Buffer {
public:
    [[nodiscard]] Bytes size() const;

    /// The host address, CUdeviceptr, hipDeviceptr_t or cl_mem.
    [[nodiscard]] void* native_handle() const;

private:
    friend class Context;
    friend class Stream;
    explicit Buffer(compute::Claim claim) : claim_(std::move(claim)) {}
    compute::Claim claim_;
};

/// A point in a stream.
class Event {
public:
    /// Whether the stream has reached this event.
    [[nodiscard]] bool is_done() const;

    /// Blocks until is_done(). If earlier work failed, the stream reports the failure, not this
    /// call.
    void wait() const;

private:
    friend class Stream;
    explicit Event(compute::Claim claim) : claim_(std::move(claim)) {}
    compute::Claim claim_;
};

/// What the driver reports about a compiled kernel.
struct KernelInfo {
    std::optional<int> registers_per_thread{};
    std::optional<Bytes> shared_bytes{};  ///< Static shared memory per block.
    std::optional<int> max_threads_per_block{};
};

class Kernel {
public:
    [[nodiscard]] KernelInfo info() const;

    /// The CUfunction, hipFunction_t or cl_kernel. Null on the CPU.
    [[nodiscard]] void* native_handle() const;

private:
    friend class Context;
    friend class Stream;
    explicit Kernel(compute::Claim claim) : claim_(std::move(claim)) {}
    compute::Claim claim_;
};

/// The shape of a launch, in one dimension. OpenCL calls a block a work-group.
struct Grid {
    std::uint32_t blocks = 1;
    std::uint32_t threads_per_block = 1;

    /// Dynamic shared memory. An OpenCL kernel receives it as a final `local` parameter.
    Bytes shared_bytes{};
};

/// A kernel's argument: a buffer, or a copy of a value of exactly the parameter's type.
class Argument {
public:
    Argument(const Buffer& buffer) : buffer_(&buffer) {}

    template <class Value>
        requires(std::is_trivially_copyable_v<Value> && !std::is_pointer_v<Value>)
    Argument(const Value& value)
        : value_(reinterpret_cast<const std::byte*>(&value),
                 reinterpret_cast<const std::byte*>(&value + 1)) {}

private:
    friend class Stream;
    const Buffer* buffer_ = nullptr;
    std::vector<std::byte> value_;
};

/// The argument of a CPU kernel. The kernel is called once per block, and loops over the block's
/// threads itself.
struct Block {
    std::uint32_t index{};
    Grid grid{};
    std::span<const std::span<std::byte>> arguments{};

    /// The buffer that was passed at `position`.
    template <class Item>
    [[nodiscard]] std::span<Item> buffer(std::size_t position) const {
        if (position >= arguments.size()) {
            throw Error(ErrorCode::invalid_argument, "the kernel was given too few arguments");
        }
        return {reinterpret_cast<Item*>(arguments[position].data()),
                arguments[position].size() / sizeof(Item)};
    }

    /// The value that was passed at `position`.
    template <class Value>
    [[nodiscard]] Value value(std::size_t position) const {
        if (buffer<std::byte>(position).size() != sizeof(Value)) {
            throw Error(ErrorCode::invalid_argument, "a kernel argument has the wrong size");
        }
        return buffer<Value>(position).front();
    }
};

/// Runs queued work in order, asynchronously. The destructor waits for that work.
class Stream {
public:
    /// The host memory must stay valid and untouched until the copy is done. With CUDA and HIP, the
    /// call may block unless that memory is pinned: see Context::pin().
    void upload(const Buffer& target, std::span<const std::byte> source, Bytes offset = {});
    void download(std::span<std::byte> target, const Buffer& source, Bytes offset = {});

    /// The two ranges must not overlap.
    void copy(const Buffer& target, const Buffer& source, Bytes size, Bytes target_offset = {},
              Bytes source_offset = {});

    /// Fills with a 32-bit word. The size and offset must be multiples of 4. The size defaults to
    /// the rest of the buffer.
    void fill(const Buffer& target, std::uint32_t word, std::optional<Bytes> size = {},
              Bytes offset = {});

    void launch(const Kernel& kernel, const Grid& grid,
                const std::vector<Argument>& arguments = {});

    /// Runs the callback on another thread. Later work waits until it returns. The callback must
    /// not use this context's objects or the driver.
    void call(std::function<void()> callback);

    [[nodiscard]] Event record();

    /// Makes later work wait for the event, which may be from any stream of this context.
    void wait(const Event& event);

    /// Waits for all queued work. Throws the first failure since the last call, as `device_failed`.
    void synchronize();
    [[nodiscard]] std::future<void> synchronize_async();

    /// The CUstream (a cudaStream_t), hipStream_t or cl_command_queue. Null on the CPU.
    [[nodiscard]] void* native_handle() const;

private:
    friend class Context;
    explicit Stream(compute::Claim claim) : claim_(std::move(claim)) {}
    compute::Claim claim_;
};

/// Totals for the work that completed successfully on all streams of a context.
struct ContextMetrics {
    std::uint64_t kernels_run{};
    std::uint64_t transfers{};  ///< Uploads, downloads and copies.
    Bytes bytes_transferred{};
    std::chrono::nanoseconds total_kernel_time{};  ///< Measured with the device's own clock.

    [[nodiscard]] std::optional<std::chrono::nanoseconds> average_kernel_time() const;
};

/// Undoes Context::activate() or Context::pin() when it is destroyed.
class [[nodiscard]] Guard {
public:
    Guard(Guard&&) noexcept = default;
    Guard& operator=(Guard&&) = delete;
    ~Guard() = default;

private:
    friend class Context;
    explicit Guard(std::shared_ptr<void> undo) : undo_(std::move(undo)) {}
    std::shared_ptr<void> undo_;
};

/// An open device.
class Context {
public:
    Context(Context&&) noexcept = default;
    Context& operator=(Context&&) noexcept = default;
    ~Context() = default;

    [[nodiscard]] bool is_open() const noexcept;

    /// Waits for all streams, and frees everything the context created. Any later use throws
    /// `closed`.
    void close();

    [[nodiscard]] const Device& device() const;
    [[nodiscard]] Accelerator accelerator() const;

    /// The device's index in this process, as passed to cudaSetDevice(). 0 for the CPU.
    [[nodiscard]] int ordinal() const;

    /// The current total, used and free memory. Figures that the driver does not report are empty.
    [[nodiscard]] Memory memory() const;
    [[nodiscard]] std::future<Memory> memory_async() const;

    [[nodiscard]] ContextMetrics metrics() const;

    [[nodiscard]] Stream create_stream();

    /// The new buffer's contents are undefined.
    [[nodiscard]] Buffer allocate(Bytes size);

    /// Loads a kernel from PTX for CUDA, a code object for HIP, or source for OpenCL.
    [[nodiscard]] Kernel load(std::string_view code, std::string_view name);

    /// Loads a kernel for the CPU. Several threads call `body` at once.
    [[nodiscard]] Kernel load(const std::function<void(const Block&)>& body);

    /// Makes the device current on this thread, for other CUDA or HIP libraries. berth's own calls
    /// do not need this. The guard must be destroyed on the same thread.
    Guard activate() const;

    /// Page-locks host memory, so that CUDA and HIP copy it at full speed and asynchronously.
    Guard pin(std::span<std::byte> memory) const;

    /// The CUcontext or cl_context. Null for HIP and the CPU.
    [[nodiscard]] void* native_handle() const;

private:
    friend Context open(const Device& device, Accelerator accelerator);
    explicit Context(std::shared_ptr<compute::Session> session) : session_(std::move(session)) {}
    [[nodiscard]] compute::Session& session() const;
    std::shared_ptr<compute::Session> session_;
};

/// Opens a local device through `none` (the CPU), `cuda`, `rocm` or `opencl`. Any other accelerator
/// throws `unsupported`. Unlike discovery, this initialises the driver in the calling process.
[[nodiscard]] Context open(const Device& device, Accelerator accelerator);

/// Opens a local device through the first of its accelerators that works.
[[nodiscard]] Context open(const Device& device);

}  // namespace berth
