#include "compute/opencl/driver.hpp"
#include "core/device.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace berth::compute {
namespace opencl {
namespace {

struct MemoryObject : Allocation {
    explicit MemoryObject(Owned<cl::Buffer> made) : buffer(std::move(made)) {}
    Owned<cl::Buffer> buffer;
};

class OpenClBackend : public Backend {
public:
    OpenClBackend(const cl::Api& queries, std::shared_ptr<const Driver> driver, int ordinal,
                  bool on_host)
        : driver_(std::move(driver)),
          ordinal_(ordinal),
          on_host_(on_host),
          total_(size_of(queries, cl::Info::memory_size)),
          largest_(size_of(queries, cl::Info::max_allocation)),
          local_memory_(size_of(queries, cl::Info::local_memory_size)) {}

    [[nodiscard]] int ordinal() const override { return ordinal_; }
    [[nodiscard]] void* handle() const override { return driver_->context.get(); }

    /// OpenCL does not report free memory. A device that uses host memory gets the host's figure.
    Memory memory() override {
        std::optional<Bytes> free = on_host_ ? host_memory().free_bytes : std::nullopt;
        if (free && total_) {
            free = std::min(*free, *total_);
        }
        return {.total_bytes = total_,
                .free_bytes = free,
                .available_bytes = free,
                .max_allocation_bytes = largest_};
    }

    std::unique_ptr<Queue> create_queue() override { return opencl::create_queue(driver_); }

    std::shared_ptr<Allocation> allocate(std::size_t size) override {
        cl::Result result = cl::success;
        Owned<cl::Buffer> buffer(api().create_buffer(driver_->context.get(), cl::memory_read_write,
                                                     size, nullptr, &result),
                                 api().release_buffer);
        const bool no_room = result == cl::invalid_buffer_size || result == cl::out_of_resources;
        check(result, "allocate " + to_string(Bytes{size}),
              no_room ? ErrorCode::out_of_memory : ErrorCode::device_failed);
        auto allocation = std::make_shared<MemoryObject>(std::move(buffer));
        allocation->handle = allocation->buffer.get();
        allocation->size = size;
        return allocation;
    }

    std::shared_ptr<Program> compile(const std::string& code, const std::string& name) override {
        const Owned<cl::Program> program = build(code);
        cl::Result result = cl::success;
        auto compiled = std::make_shared<CompiledKernel>(Owned<cl::Kernel>(
            api().create_kernel(program.get(), name.c_str(), &result), api().release_kernel));
        check(result, "find the kernel '" + name + "'", ErrorCode::compile_failed);
        compiled->handle = compiled->kernel.get();
        read_limits(*compiled);
        return compiled;
    }

private:
    [[nodiscard]] const cl::ComputeApi& api() const { return driver_->api; }

    [[nodiscard]] std::optional<Bytes> size_of(const cl::Api& queries, cl::Info key) const {
        const auto size = cl::info<std::uint64_t>(queries, driver_->device, key);
        return size > 0U ? std::optional(Bytes{*size}) : std::nullopt;
    }

    [[nodiscard]] Owned<cl::Program> build(const std::string& code) const {
        cl::Result result = cl::success;
        const char* source = code.c_str();
        Owned<cl::Program> program(
            api().create_program(driver_->context.get(), 1, &source, nullptr, &result),
            api().release_program);
        check(result, "compile the kernel", ErrorCode::compile_failed);
        result = api().build_program(program.get(), 1, &driver_->device, "", nullptr, nullptr);
        if (result != cl::success) {
            std::size_t size = 0;
            api().build_info(program.get(), driver_->device, cl::build_log, 0, nullptr, &size);
            std::string log(size, '\0');
            api().build_info(program.get(), driver_->device, cl::build_log, size, log.data(),
                             nullptr);
            throw Error(ErrorCode::compile_failed, text::format("cannot compile the kernel: {}\n{}",
                                                                describe(result), text::trim(log)));
        }
        return program;
    }

    void read_limits(CompiledKernel& compiled) const {
        const cl::Kernel kernel = compiled.kernel.get();
        const auto read = [&](cl::Key key, auto& value) {
            return api().work_group_info(kernel, driver_->device, key, sizeof value, &value,
                                         nullptr) == cl::success;
        };
        check(api().kernel_info(kernel, cl::kernel_argument_count, sizeof compiled.argument_count,
                                &compiled.argument_count, nullptr),
              "count the kernel's arguments");
        if (std::size_t threads = 0; read(cl::kernel_work_group_size, threads)) {
            compiled.info.max_threads_per_block = static_cast<int>(threads);
        }
        std::uint64_t shared = 0;
        if (read(cl::kernel_local_memory, shared)) {
            compiled.info.shared_bytes = Bytes{shared};
        }
        compiled.room_for_shared = local_memory_.value_or(Bytes{}) - Bytes{shared};
    }

    std::shared_ptr<const Driver> driver_;
    int ordinal_;
    bool on_host_;
    std::optional<Bytes> total_;
    std::optional<Bytes> largest_;
    std::optional<Bytes> local_memory_;
};

Owned<cl::Context> create_context(const cl::Api& queries, const cl::ComputeApi& api,
                                  cl::Handle device) {
    const auto platform = cl::info<std::intptr_t>(queries, device, cl::device_platform);
    const std::array<std::intptr_t, 3> properties{cl::context_platform, platform.value_or(0), 0};
    cl::Result result = cl::success;
    Owned<cl::Context> context(
        api.create_context(properties.data(), 1, &device, nullptr, nullptr, &result),
        api.release_context);
    check(result, "open the device");
    return context;
}

}  // namespace

std::string describe(cl::Result result) {
    return text::format("{} (OpenCL error {})", cl::error_name(result), result);
}

void check(cl::Result result, std::string_view action, ErrorCode code) {
    if (result != cl::success) {
        const bool no_memory = result == cl::allocation_failure || result == cl::out_of_host_memory;
        throw Error(no_memory ? ErrorCode::out_of_memory : code,
                    text::format("cannot {}: {}", action, describe(result)));
    }
}

}  // namespace opencl

std::shared_ptr<Backend> open_opencl(const Device& device) {
    using namespace opencl;
    const cl::Api queries = cl::load();
    const cl::ComputeApi api = cl::load_compute();
    require_library("OpenCL", queries.problem.empty() ? api.problem : queries.problem);
    const auto found = find(queries, device);
    if (!found) {
        refuse_unseen(device, "OpenCL");
    }
    auto driver = std::make_shared<Driver>(
        Driver{api, found->device, create_context(queries, api, found->device)});
    return std::make_shared<OpenClBackend>(queries, std::move(driver), found->ordinal,
                                           is_cpu(device) || draws_on_host(device));
}

}  // namespace berth::compute
