#include "compute/opencl/driver.hpp"
#include "compute/threads.hpp"
#include "support/format.hpp"

namespace berth::compute::opencl {
namespace {

constexpr std::uint32_t without_blocking = 0;

class EventMarker : public Marker {
public:
    EventMarker(std::shared_ptr<const Driver> driver, cl::Event made, bool timed)
        : driver_(std::move(driver)), event_(made, driver_->api.release_event), timed_(timed) {}

    std::optional<WorkResult> poll() override {
        cl::Result status = cl::complete;
        const cl::Result asked =
            driver_->api.event_info(event(), cl::event_status, sizeof status, &status, nullptr);
        if (asked != cl::success || status < cl::complete) {
            return WorkResult{.failure = "the device failed: " +
                                         describe(asked != cl::success ? asked : status)};
        }
        if (status != cl::complete) {
            return std::nullopt;
        }
        const std::uint64_t elapsed =
            timed_ ? time(cl::profiling_end) - time(cl::profiling_start) : 0;
        return WorkResult{.duration = std::chrono::nanoseconds(elapsed)};
    }

    void wait() override {
        const cl::Event awaited = event();
        driver_->api.wait_for_events(1, &awaited);
    }

    [[nodiscard]] cl::Event event() const { return event_.get(); }

private:
    [[nodiscard]] std::uint64_t time(cl::Key moment) const {
        std::uint64_t nanoseconds = 0;
        driver_->api.profiling_info(event(), moment, sizeof nanoseconds, &nanoseconds, nullptr);
        return nanoseconds;
    }

    std::shared_ptr<const Driver> driver_;
    Owned<cl::Event> event_;
    bool timed_;
};

cl::Buffer buffer_of(Place place) {
    return static_cast<cl::Buffer>(place.buffer.handle);
}

class CommandQueue : public Queue {
public:
    CommandQueue(std::shared_ptr<const Driver> driver, cl::Queue made)
        : driver_(std::move(driver)), queue_(made, driver_->api.release_queue) {}

    Done upload(Place target, std::span<const std::byte> source) override {
        return enqueue("upload", api().write, buffer_of(target), without_blocking, target.offset,
                       source.size(), source.data());
    }

    Done download(std::span<std::byte> target, Place source) override {
        return enqueue("download", api().read, buffer_of(source), without_blocking, source.offset,
                       target.size(), target.data());
    }

    Done copy(Place target, Place source, std::size_t size) override {
        return enqueue("copy", api().copy, buffer_of(source), buffer_of(target), source.offset,
                       target.offset, size);
    }

    Done fill(Place target, std::uint32_t word, std::size_t size) override {
        return enqueue("fill", api().fill, buffer_of(target), &word, sizeof word, target.offset,
                       size);
    }

    Done launch(Program& program, const Grid& grid, std::vector<Parameter> parameters) override {
        auto& compiled = static_cast<CompiledKernel&>(program);
        const std::lock_guard lock(compiled.launching);
        set_arguments(compiled, parameters, grid.shared_bytes);
        const std::size_t group = grid.threads_per_block;
        const std::size_t items = group * grid.blocks;
        cl::Event event = nullptr;
        const cl::Result result = api().launch(queue_.get(), compiled.kernel.get(), 1, nullptr,
                                               &items, &group, 0, nullptr, &event);
        check(result, "launch the kernel",
              result <= cl::invalid_value ? ErrorCode::invalid_argument : ErrorCode::device_failed);
        return submitted(event, true);
    }

    /// An OpenCL event callback must not block, and may run on the caller's thread. So our own
    /// thread waits for the earlier work, while a user event holds back the later work.
    Done call(std::function<void()>& callback) override {
        if (!callbacks_) {
            callbacks_.emplace();
        }
        const Done before = mark();
        cl::Result result = cl::success;
        const cl::Event made = api().create_user_event(driver_->context.get(), &result);
        check(result, "queue a callback");
        const auto gate = std::make_shared<EventMarker>(driver_, made, false);
        Done end = wait(gate);
        callbacks_->post([this, before, gate, &callback] {
            before->wait();
            callback();
            api().set_user_event(gate->event(), cl::complete);
        });
        return end;
    }

    Done mark() override { return enqueue("record an event", api().marker); }

    Done wait(const Done& marker) override {
        const cl::Event awaited = static_cast<EventMarker&>(*marker).event();
        cl::Event event = nullptr;
        check(api().barrier(queue_.get(), 1, &awaited, &event), "wait for an event");
        return submitted(event, false);
    }

    [[nodiscard]] void* handle() const override { return queue_.get(); }

private:
    [[nodiscard]] const cl::ComputeApi& api() const { return driver_->api; }

    template <class Function, class... Arguments>
    Done enqueue(std::string_view action, Function function, Arguments... arguments) {
        cl::Event event = nullptr;
        check(function(queue_.get(), arguments..., 0, nullptr, &event), action);
        return submitted(event, false);
    }

    /// A driver may hold work back until it is flushed.
    Done submitted(cl::Event event, bool timed) {
        api().flush(queue_.get());
        return std::make_shared<EventMarker>(driver_, event, timed);
    }

    void set_arguments(const CompiledKernel& compiled, const std::vector<Parameter>& parameters,
                       Bytes shared) const {
        const std::size_t given = parameters.size() + (shared == Bytes{} ? 0 : 1);
        if (given != compiled.argument_count) {
            throw Error(ErrorCode::invalid_argument,
                        text::format("the kernel takes {} arguments, not {}",
                                     compiled.argument_count, given));
        }
        // Not every driver checks this.
        if (shared > compiled.room_for_shared) {
            throw Error(ErrorCode::invalid_argument,
                        text::format("the kernel has room for {} of shared memory, not {}",
                                     to_string(compiled.room_for_shared), to_string(shared)));
        }
        cl::Count index = 0;
        const auto set = [&](std::size_t size, const void* value) {
            const cl::Result result = api().set_argument(compiled.kernel.get(), index, size, value);
            if (result != cl::success) {
                check(result, text::format("pass argument {}", index), ErrorCode::invalid_argument);
            }
            ++index;
        };
        for (const Parameter& each : parameters) {
            if (each.buffer != nullptr) {
                set(sizeof(void*), static_cast<const void*>(&each.buffer->handle));
            } else {
                set(each.value.size(), each.value.data());
            }
        }
        if (shared != Bytes{}) {
            set(shared.count(), nullptr);
        }
    }

    std::shared_ptr<const Driver> driver_;
    Owned<cl::Queue> queue_;
    std::optional<Worker> callbacks_;
};

}  // namespace

std::unique_ptr<Queue> create_queue(std::shared_ptr<const Driver> driver) {
    cl::Result result = cl::success;
    const cl::Queue queue = driver->api.create_queue(driver->context.get(), driver->device,
                                                     cl::queue_profiling, &result);
    check(result, "create a stream");
    return std::make_unique<CommandQueue>(std::move(driver), queue);
}

}  // namespace berth::compute::opencl
