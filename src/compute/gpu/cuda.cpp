// CUDA through the driver API. It uses the primary context, which the CUDA runtime shares.
#include "drivers/cuda.hpp"

#include "compute/gpu/backend.hpp"
#include "probes/probe.hpp"
#include "support/format.hpp"

#include <mutex>

namespace berth::compute {
namespace {

namespace cuda = drivers::cuda;
namespace streams = drivers::streams;

/// A kernel must opt in to use more shared memory than this.
constexpr Bytes shared_without_opt_in = 48_KiB;

class Cuda : public gpu::Driver {
public:
    Cuda(cuda::ComputeApi loaded, int number, cuda::Handle device)
        : api(std::move(loaded)), device_(device) {
        check(api.retain_context(&context_, device), "open the device");
        ordinal = number;
        handle = context_;
    }
    ~Cuda() override { api.release_context(device_); }

    [[nodiscard]] std::optional<int> enter() const noexcept override {
        return api.push_context(context_) == cuda::success ? std::optional(0) : std::nullopt;
    }

    void leave(int /*entered*/) const noexcept override {
        cuda::Context left = nullptr;
        api.pop_context(&left);
    }

    [[nodiscard]] std::string describe(cuda::Result result) const final {
        const char* words = nullptr;
        const bool given = api.error_text(result, &words) == cuda::success && words != nullptr;
        return given ? text::format("{} (CUDA error {})", words, result) : cuda::describe(result);
    }

    static std::uint64_t address(Place place) {
        return std::bit_cast<std::uint64_t>(place.buffer.handle) + place.offset;
    }

    cuda::Result call_host(streams::Stream stream, std::function<void()>& callback) const {
        return api.call_host(
            stream, [](void* given) { (*static_cast<std::function<void()>*>(given))(); },
            &callback);
    }

    void prepare_launch(const Program& program, const Grid& grid,
                        const std::vector<Parameter>& parameters) const {
        const auto function = static_cast<streams::Function>(program.handle);
        check_parameters(function, parameters);
        if (grid.shared_bytes + program.info.shared_bytes.value_or(Bytes{}) >
            shared_without_opt_in) {
            allow_shared(function, grid.shared_bytes);
        }
    }

    const cuda::ComputeApi api;

private:
    /// The driver would read out of bounds if arguments were missing or too short. It reports a
    /// kernel's parameters only from CUDA 12.4 on.
    void check_parameters(streams::Function function, const std::vector<Parameter>& given) const {
        for (std::size_t index = 0; api.parameter_info != nullptr && index <= given.size();
             ++index) {
            std::size_t offset = 0;
            std::size_t size = 0;
            const cuda::Result result = api.parameter_info(function, index, &offset, &size);
            if (result != cuda::success && result != streams::invalid_value) {
                return;
            }
            const std::size_t wanted = result == cuda::success ? size : 0;
            const std::size_t passed = index < given.size() ? given[index].value.size() : 0;
            if (wanted != passed) {
                throw Error(ErrorCode::invalid_argument,
                            text::format("the kernel takes {} bytes as argument {}, not {}", wanted,
                                         index, passed));
            }
        }
    }

    /// The limit is only ever raised, since another stream may be about to launch with more.
    void allow_shared(streams::Function function, Bytes size) const {
        constexpr auto limit = streams::FunctionAttribute::max_dynamic_shared_bytes;
        const auto wanted = static_cast<int>(size.count());
        const std::lock_guard lock(raising_limit_);
        int allowed = 0;
        if (api.function_attribute(&allowed, limit, function) != cuda::success ||
            allowed < wanted) {
            check(api.set_function_attribute(function, limit, wanted),
                  "give the kernel " + to_string(size) + " of shared memory",
                  ErrorCode::invalid_argument);
        }
    }

    cuda::Handle device_;
    cuda::Context context_ = nullptr;
    mutable std::mutex raising_limit_;
};

/// Does not use discovery's ordinal, because this process may have a different mask or order.
bool is_same(const cuda::Api& api, cuda::Handle handle, const Device& device) {
    cuda::Uuid bytes{};
    if (device.uuid && api.uuid != nullptr && api.uuid(&bytes, handle) == cuda::success) {
        if (const auto uuid = probes::format_uuid(bytes)) {
            return text::lower(*device.uuid).ends_with(*uuid);
        }
    }
    const auto address = parse_pci_address(device.pci.value_or(""));
    return address && !device.parent && gpu::is_at<cuda::Attribute>(api, handle, *address);
}

}  // namespace

std::shared_ptr<Backend> open_cuda(const Device& device) {
    const cuda::Api api = cuda::load();
    cuda::ComputeApi compute = cuda::load_compute();
    require_library("CUDA", api.problem.empty() ? compute.problem : api.problem);
    const cuda::Result started = api.init(0);
    if (started != cuda::success && started != cuda::no_device) {
        throw Error(ErrorCode::device_failed, "cannot start CUDA: " + cuda::describe(started));
    }
    int count = 0;
    if (started == cuda::success && api.device_count(&count) == cuda::success) {
        for (int ordinal = 0; ordinal < count; ++ordinal) {
            cuda::Handle handle = 0;
            if (api.device(&handle, ordinal) == cuda::success && is_same(api, handle, device)) {
                return std::make_shared<gpu::GpuBackend<Cuda>>(
                    std::make_shared<Cuda>(std::move(compute), ordinal, handle));
            }
        }
    }
    refuse_unseen(device, "CUDA");
}

}  // namespace berth::compute
