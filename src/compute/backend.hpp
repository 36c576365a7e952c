// The interface of a back end. Arguments are already validated, and the caller keeps alive whatever
// queued work uses. Each object keeps its driver's context alive, and may be used from any thread.
#pragma once

#include <berth/compute.hpp>

#include <string>

namespace berth::compute {

/// Anything that a context creates, and frees when it is closed.
class Resource {
public:
    Resource() = default;
    Resource(const Resource&) = delete;
    Resource& operator=(const Resource&) = delete;
    virtual ~Resource() = default;

    /// Called when the owner is destroyed or the context is closed.
    virtual void retire() noexcept {}
};

struct Allocation : Resource {
    void* handle = nullptr;
    std::size_t size = 0;
};

struct Program : Resource {
    void* handle = nullptr;
    KernelInfo info{};
};

struct WorkResult {
    std::optional<std::string> failure{};
    std::chrono::nanoseconds duration{};  ///< Only for kernels.
};

/// The end of one piece of queued work.
class Marker : public Resource {
public:
    /// Empty until the work has finished.
    [[nodiscard]] virtual std::optional<WorkResult> poll() = 0;
    virtual void wait() = 0;
};

/// A place in a buffer.
struct Place {
    const Allocation& buffer;
    std::size_t offset;
};

/// A buffer, or else a value.
struct Parameter {
    const Allocation* buffer = nullptr;
    std::vector<std::byte> value{};
};

/// Work is added by one thread at a time. A call that throws has queued nothing.
class Queue : public Resource {
public:
    using Done = std::shared_ptr<Marker>;

    virtual Done upload(Place target, std::span<const std::byte> source) = 0;
    virtual Done download(std::span<std::byte> target, Place source) = 0;
    virtual Done copy(Place target, Place source, std::size_t size) = 0;
    virtual Done fill(Place target, std::uint32_t word, std::size_t size) = 0;
    virtual Done launch(Program& program, const Grid& grid, std::vector<Parameter> parameters) = 0;

    /// The callback never throws, and outlives the queued work.
    virtual Done call(std::function<void()>& callback) = 0;

    /// The marker also covers work that was queued through the native handle.
    virtual Done mark() = 0;
    virtual Done wait(const Done& marker) = 0;

    [[nodiscard]] virtual void* handle() const { return nullptr; }
};

class Backend : public Resource {
public:
    [[nodiscard]] virtual int ordinal() const = 0;
    [[nodiscard]] virtual Memory memory() = 0;
    [[nodiscard]] virtual std::unique_ptr<Queue> create_queue() = 0;
    [[nodiscard]] virtual std::shared_ptr<Allocation> allocate(std::size_t size) = 0;

    /// A back end overrides one of these two; the other throws `unsupported`.
    [[nodiscard]] virtual std::shared_ptr<Program> compile(const std::string& code,
                                                           const std::string& name);
    [[nodiscard]] virtual std::shared_ptr<Program> adopt(
        const std::function<void(const Block&)>& body);

    /// Destroying the result undoes the call. The result is null if there was nothing to do.
    [[nodiscard]] virtual std::shared_ptr<void> activate() { return nullptr; }
    [[nodiscard]] virtual std::shared_ptr<void> pin(std::span<std::byte> /*memory*/) {
        return nullptr;
    }

    [[nodiscard]] virtual void* handle() const { return nullptr; }
};

// Each throws `unsupported` if its driver is missing or does not list the device.
std::shared_ptr<Backend> open_cpu(const Device& device);
std::shared_ptr<Backend> open_cuda(const Device& device);
std::shared_ptr<Backend> open_hip(const Device& device);
std::shared_ptr<Backend> open_opencl(const Device& device);

Memory memory_of(std::optional<Bytes> total, std::optional<Bytes> free);

/// The host memory that this process may use now.
Memory host_memory();

/// Chooses among the driver's devices that look like `device`: the one with discovery's ordinal, or
/// else the first. Partitions of a card look identical, so they must match by ordinal.
std::optional<int> choose_ordinal(const std::vector<int>& alike, const Device& device,
                                  Accelerator accelerator);

void require_library(std::string_view driver, const std::string& problem);
[[noreturn]] void refuse_unseen(const Device& device, std::string_view driver);

}  // namespace berth::compute
