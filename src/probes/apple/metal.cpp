// The calls to Metal. Nothing is released, because the helper process exits right afterwards.
#include "drivers/metal.hpp"

#include "probes/apple/apple.hpp"
#include "probes/apple/gpu.hpp"

namespace berth::probes::apple {
namespace {

namespace metal = drivers::metal;
using metal::Object;

/// Objective-C's BOOL, which is one byte wide on every Mac.
using Flag = std::int8_t;

class Messenger {
public:
    explicit Messenger(const metal::Api& api) : api_(api) {}

    template <class Result, class... Arguments>
    Result send(Object receiver, const char* message, Arguments... arguments) const {
        const bool through_memory = sizeof(Result) > 16 && api_.send_for_struct != nullptr;
        const auto method = reinterpret_cast<Result (*)(Object, metal::Selector, Arguments...)>(
            through_memory ? api_.send_for_struct : api_.send);
        return method(receiver, api_.selector(message), arguments...);
    }

    /// Empty if the receiver is nil, or too old to support the message.
    template <class Result>
    std::optional<Result> ask(Object receiver, const char* message) const {
        if (send<Flag>(receiver, "respondsToSelector:", api_.selector(message)) == 0) {
            return std::nullopt;
        }
        return send<Result>(receiver, message);
    }

private:
    const metal::Api& api_;
};

/// Only the I/O registry knows this, under a key that Apple does not document.
int count_cores(const metal::Api& api, Object device) {
    const Messenger messenger(api);
    const auto id = messenger.ask<std::uint64_t>(device, "registryID");
    if (!id || api.match_registry_id == nullptr || api.matching_service == nullptr ||
        api.copy_property == nullptr) {
        return 0;
    }
    constexpr std::uint32_t default_port = 0;
    const std::uint32_t service = api.matching_service(default_port, api.match_registry_id(*id));
    auto* key = messenger.send<Object>(api.find_class("NSString"),
                                       "stringWithUTF8String:", "gpu-core-count");
    Object count = service != 0 ? api.copy_property(service, key, nullptr, 0) : nullptr;
    return messenger.ask<int>(count, "intValue").value_or(0);
}

Gpu read_gpu(const metal::Api& api, Object device, int index) {
    const Messenger messenger(api);
    const auto size = [&](const char* message) {
        return Bytes{messenger.ask<std::uint64_t>(device, message).value_or(0)};
    };
    const auto* name =
        messenger.send<const char*>(messenger.send<Object>(device, "name"), "UTF8String");
    const auto unified = messenger.ask<Flag>(device, "hasUnifiedMemory");
    const auto threads = messenger.ask<metal::Size>(device, "maxThreadsPerThreadgroup");
    return {.name = name != nullptr ? name : "",
            .index = index,
            .has_unified_memory = unified ? std::optional(*unified != 0) : std::nullopt,
            .working_set = size("recommendedMaxWorkingSetSize"),
            .max_buffer = size("maxBufferLength"),
            .threadgroup_memory = size("maxThreadgroupMemoryLength"),
            .threadgroup_threads = threads ? threads->width : 0,
            .core_count = count_cores(api, device)};
}

std::vector<Gpu> list_gpus(const metal::Api& api) {
    const Messenger messenger(api);
    // The default device, unlike this list, can be nil in a program that has no windows.
    Object devices = api.copy_all_devices();
    const auto count = messenger.send<std::uint64_t>(devices, "count");
    std::vector<Gpu> gpus;
    for (std::uint64_t index = 0; index < count; ++index) {
        auto* device = messenger.send<Object>(devices, "objectAtIndex:", index);
        gpus.push_back(read_gpu(api, device, static_cast<int>(index)));
    }
    return gpus;
}

}  // namespace

/// Never cached: the working set can change, and a GPU can be plugged in, at any time.
ProbePlan plan_metal(const ProbeContext& context) {
    return {.wanted = context.machine.find_library(os::KnownLibrary::metal).has_value()};
}

void read_metal(const ProbeContext& context) {
    const metal::Api api = metal::load();
    if (!api.problem.empty()) {
        context.diagnose(Level::error, "library_unloadable",
                         "Metal cannot be loaded: " + api.problem, "update macOS");
        return;
    }
    for (const Gpu& gpu : list_gpus(api)) {
        context.report(to_device(gpu), Source::metal);
    }
}

}  // namespace berth::probes::apple
