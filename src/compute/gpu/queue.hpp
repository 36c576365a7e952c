// A stream of CUDA or HIP.
#pragma once

#include "compute/gpu/driver.hpp"

namespace berth::compute::gpu {

template <class Vendor>
class GpuMarker : public Marker {
public:
    GpuMarker(const std::shared_ptr<const Vendor>& vendor, bool timed)
        : start(vendor, vendor->api.destroy_event),
          end(vendor, vendor->api.destroy_event),
          vendor_(vendor) {
        const unsigned flags = timed ? 0 : streams::event_without_timing;
        status = vendor->api.create_event(&end.handle, flags);
        if (timed && status == streams::success) {
            status = vendor->api.create_event(&start.handle, flags);
        }
    }

    std::optional<WorkResult> poll() override {
        const Current current(*vendor_);
        auto result = status == streams::success ? vendor_->api.query_event(end.handle) : status;
        if (result == streams::not_ready) {
            return std::nullopt;
        }
        float milliseconds = 0;
        if (result == streams::success && start.handle != nullptr) {
            result = vendor_->api.elapsed_milliseconds(&milliseconds, start.handle, end.handle);
        }
        if (result != streams::success) {
            return WorkResult{.failure = "the device failed: " + vendor_->describe(result)};
        }
        return WorkResult{.duration = std::chrono::round<std::chrono::nanoseconds>(
                              std::chrono::duration<double, std::milli>(milliseconds))};
    }

    void wait() override {
        if (status == streams::success) {
            const Current current(*vendor_);
            vendor_->api.synchronize_event(end.handle);
        }
    }

    Owned<streams::Event> start;
    Owned<streams::Event> end;

    /// The result of creating and recording the events. Both fail after a kernel fault.
    streams::Result status = streams::success;

private:
    std::shared_ptr<const Vendor> vendor_;
};

template <class Vendor>
class GpuQueue : public Queue {
public:
    explicit GpuQueue(const std::shared_ptr<const Vendor>& vendor)
        : vendor_(vendor), stream_(vendor, vendor->api.destroy_stream) {
        const Current current(*vendor_);
        vendor_->check(api().create_stream(&stream_.handle, streams::stream_non_blocking),
                       "create a stream");
    }

    Done upload(Place target, std::span<const std::byte> source) override {
        return enqueue("upload", [&] {
            return api().upload(Vendor::address(target), source.data(), source.size(), stream());
        });
    }

    Done download(std::span<std::byte> target, Place source) override {
        return enqueue("download", [&] {
            return api().download(target.data(), Vendor::address(source), target.size(), stream());
        });
    }

    Done copy(Place target, Place source, std::size_t size) override {
        return enqueue("copy", [&] {
            return api().copy(Vendor::address(target), Vendor::address(source), size, stream());
        });
    }

    Done fill(Place target, std::uint32_t word, std::size_t size) override {
        return enqueue("fill", [&] {
            return api().fill(Vendor::address(target), word, size / sizeof word, stream());
        });
    }

    Done launch(Program& program, const Grid& grid, std::vector<Parameter> parameters) override {
        std::vector<void*> values;
        values.reserve(parameters.size());
        for (Parameter& each : parameters) {
            if (each.buffer != nullptr) {
                const auto address = std::as_bytes(std::span(&each.buffer->handle, 1));
                each.value.assign(address.begin(), address.end());
            }
            values.push_back(each.value.data());
        }
        const Current current(*vendor_);
        vendor_->prepare_launch(program, grid, parameters);
        const auto marker = std::make_shared<GpuMarker<Vendor>>(vendor_, true);
        vendor_->check(marker->status, "launch the kernel");
        vendor_->check(api().record_event(marker->start.handle, stream()), "launch the kernel");
        const streams::Result result = api().launch(
            static_cast<streams::Function>(program.handle), grid.blocks, 1, 1,
            grid.threads_per_block, 1, 1, static_cast<unsigned>(grid.shared_bytes.count()),
            stream(), values.empty() ? nullptr : values.data(), nullptr);
        const bool refused =
            result == streams::invalid_value || result == streams::launch_out_of_resources;
        vendor_->check(result, "launch the kernel",
                       refused ? ErrorCode::invalid_argument : ErrorCode::device_failed);
        return finish(marker);
    }

    Done call(std::function<void()>& callback) override {
        return enqueue("queue a callback", [&] { return vendor_->call_host(stream(), callback); });
    }

    Done mark() override {
        const Current current(*vendor_);
        return finish(std::make_shared<GpuMarker<Vendor>>(vendor_, false));
    }

    Done wait(const Done& marker) override {
        const auto& awaited = static_cast<GpuMarker<Vendor>&>(*marker);
        vendor_->check(awaited.status, "wait for an event");
        const streams::Event event = awaited.end.handle;
        return enqueue("wait for an event",
                       [&] { return api().wait_for_event(stream(), event, 0); });
    }

    [[nodiscard]] void* handle() const override { return stream(); }

private:
    [[nodiscard]] const auto& api() const { return vendor_->api; }
    [[nodiscard]] streams::Stream stream() const { return stream_.handle; }

    template <class Call>
    Done enqueue(std::string_view action, const Call& call) {
        const Current current(*vendor_);
        const auto marker = std::make_shared<GpuMarker<Vendor>>(vendor_, false);
        vendor_->check(marker->status, action);
        vendor_->check(call(), action);
        return finish(marker);
    }

    /// The work is already queued, so the next synchronize() reports any failure here.
    Done finish(const std::shared_ptr<GpuMarker<Vendor>>& marker) {
        if (marker->status == streams::success) {
            marker->status = api().record_event(marker->end.handle, stream());
        }
        if (marker->status != streams::success) {
            api().synchronize_stream(stream());
        }
        return marker;
    }

    std::shared_ptr<const Vendor> vendor_;
    Owned<streams::Stream> stream_;
};

}  // namespace berth::compute::gpu
