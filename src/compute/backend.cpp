#include "compute/backend.hpp"

#include "core/device.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

namespace berth::compute {

std::shared_ptr<Program> Backend::compile(const std::string& /*code*/,
                                          const std::string& /*name*/) {
    throw Error(ErrorCode::unsupported, "the CPU back end cannot compile code",
                "load a C++ callable, or open the CPU with Accelerator::opencl");
}

std::shared_ptr<Program> Backend::adopt(const std::function<void(const Block&)>& /*body*/) {
    throw Error(ErrorCode::unsupported, "only the CPU back end runs a C++ callable");
}

Memory memory_of(std::optional<Bytes> total, std::optional<Bytes> free) {
    Memory memory{.total_bytes = total, .free_bytes = free, .available_bytes = free};
    if (total && free) {
        memory.used_bytes = *total - *free;
    }
    return memory;
}

std::optional<int> choose_ordinal(const std::vector<int>& alike, const Device& device,
                                  Accelerator accelerator) {
    const auto numbered = device.ordinals.find(accelerator);
    if (numbered != device.ordinals.end() && holds(alike, numbered->second)) {
        return numbered->second;
    }
    return alike.empty() || device.partition ? std::nullopt : std::optional(alike.front());
}

void require_library(std::string_view driver, const std::string& problem) {
    if (!problem.empty()) {
        throw Error(ErrorCode::unsupported, text::format("cannot use {}: {}", driver, problem));
    }
}

void refuse_unseen(const Device& device, std::string_view driver) {
    throw Error(ErrorCode::unsupported,
                text::format("{} does not show {} to this process", driver, label(device)),
                "a driver reads its visibility variables once, when the process first uses it");
}

}  // namespace berth::compute
