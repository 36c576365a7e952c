#include "compute/session.hpp"
#include "compute/threads.hpp"
#include "support/format.hpp"

namespace berth {
namespace {

using namespace compute;

template <class Kind>
std::shared_ptr<Kind> of_same_context(const Claim& claim, const Claim& stream, const char* what) {
    auto resource = resource_of<Kind>(claim);
    if (&claim.session() != &stream.session()) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("the {} belongs to another context than the stream", what));
    }
    return resource;
}

std::shared_ptr<Allocation> buffer_holding(const Claim& claim, const Claim& stream, Bytes offset,
                                           Bytes size) {
    auto buffer = of_same_context<Allocation>(claim, stream, "buffer");
    if (offset + size > Bytes{buffer->size}) {
        throw Error(ErrorCode::out_of_range,
                    text::format("{} bytes at offset {} do not fit a buffer of {} bytes",
                                 size.count(), offset.count(), buffer->size));
    }
    return buffer;
}

void submit(const Claim& stream, Work work, const std::function<Queue::Done(Queue&)>& enqueue) {
    // OpenCL rejects zero-length transfers.
    if (work.transferred != Bytes{}) {
        resource_of<Ledger>(stream)->submit(std::move(work), enqueue);
    }
}

void check_grid(const Grid& grid, const KernelInfo& info) {
    if (grid.blocks == 0 || grid.threads_per_block == 0) {
        throw Error(ErrorCode::invalid_argument, "a launch needs at least one block and thread");
    }
    if (info.max_threads_per_block &&
        grid.threads_per_block > static_cast<std::uint32_t>(*info.max_threads_per_block)) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("the kernel takes {} threads in a block at most, not {}",
                                 *info.max_threads_per_block, grid.threads_per_block));
    }
    if (grid.shared_bytes >= 2_GiB) {
        throw Error(ErrorCode::invalid_argument,
                    "no device has " + to_string(grid.shared_bytes) + " of shared memory");
    }
}

}  // namespace

bool Event::is_done() const {
    return resource_of<Marker>(claim_)->poll().has_value();
}

void Event::wait() const {
    resource_of<Marker>(claim_)->wait();
}

void Stream::upload(const Buffer& target, std::span<const std::byte> source, Bytes offset) {
    const Bytes size{source.size()};
    const auto buffer = buffer_holding(target.claim_, claim_, offset, size);
    submit(claim_, {.uses = {buffer}, .transferred = size},
           [&](Queue& queue) { return queue.upload({*buffer, offset.count()}, source); });
}

void Stream::download(std::span<std::byte> target, const Buffer& source, Bytes offset) {
    const Bytes size{target.size()};
    const auto buffer = buffer_holding(source.claim_, claim_, offset, size);
    submit(claim_, {.uses = {buffer}, .transferred = size},
           [&](Queue& queue) { return queue.download(target, {*buffer, offset.count()}); });
}

void Stream::copy(const Buffer& target, const Buffer& source, Bytes size, Bytes target_offset,
                  Bytes source_offset) {
    const auto to = buffer_holding(target.claim_, claim_, target_offset, size);
    const auto from = buffer_holding(source.claim_, claim_, source_offset, size);
    if (to == from && target_offset < source_offset + size &&
        source_offset < target_offset + size) {
        throw Error(ErrorCode::invalid_argument, "the two ranges of the copy overlap");
    }
    submit(claim_, {.uses = {to, from}, .transferred = size}, [&](Queue& queue) {
        return queue.copy({*to, target_offset.count()}, {*from, source_offset.count()},
                          size.count());
    });
}

void Stream::fill(const Buffer& target, std::uint32_t word, std::optional<Bytes> size,
                  Bytes offset) {
    const Bytes length = size.value_or(target.size() - offset);
    const auto buffer = buffer_holding(target.claim_, claim_, offset, length);
    if (length.count() % sizeof word != 0 || offset.count() % sizeof word != 0) {
        throw Error(ErrorCode::invalid_argument, "a fill's size and offset must be multiples of 4");
    }
    if (length != Bytes{}) {
        submit(claim_, {.uses = {buffer}}, [&](Queue& queue) {
            return queue.fill({*buffer, offset.count()}, word, length.count());
        });
    }
}

void Stream::launch(const Kernel& kernel, const Grid& grid,
                    const std::vector<Argument>& arguments) {
    const auto program = of_same_context<Program>(kernel.claim_, claim_, "kernel");
    check_grid(grid, program->info);
    Work work{.uses = {program}, .is_kernel = true};
    std::vector<Parameter> parameters;
    parameters.reserve(arguments.size());
    for (const Argument& argument : arguments) {
        if (argument.buffer_ == nullptr) {
            parameters.push_back({.value = argument.value_});
            continue;
        }
        auto buffer = of_same_context<Allocation>(argument.buffer_->claim_, claim_, "buffer");
        parameters.push_back({.buffer = buffer.get()});
        work.uses.push_back(std::move(buffer));
    }
    submit(claim_, std::move(work),
           [&](Queue& queue) { return queue.launch(*program, grid, std::move(parameters)); });
}

void Stream::call(std::function<void()> callback) {
    if (!callback) {
        throw Error(ErrorCode::invalid_argument, "the callback is an empty function");
    }
    const auto call = std::make_shared<HostCall>();
    call->run = [self = call.get(), callback = std::move(callback)] {
        const std::lock_guard lock(self->mutex);
        if (const auto failure = run_user_code(callback)) {
            self->failure = "a host callback threw: " + *failure;
        }
    };
    submit(claim_, {.call = call}, [&](Queue& queue) { return queue.call(call->run); });
}

Event Stream::record() {
    const auto marker = resource_of<Ledger>(claim_)->mark();
    return Event(Claim(claim_.session().shared_from_this(), marker));
}

void Stream::wait(const Event& event) {
    const auto marker = of_same_context<Marker>(event.claim_, claim_, "event");
    submit(claim_, {.uses = {marker}}, [&](Queue& queue) { return queue.wait(marker); });
}

void Stream::synchronize() {
    const auto ledger = resource_of<Ledger>(claim_);
    ledger->synchronize(*ledger->mark());
}

std::future<void> Stream::synchronize_async() {
    const auto ledger = resource_of<Ledger>(claim_);
    return in_background<void>([ledger, end = ledger->mark()] { ledger->synchronize(*end, true); });
}

void* Stream::native_handle() const {
    return resource_of<Ledger>(claim_)->handle();
}

}  // namespace berth
