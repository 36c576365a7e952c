// Metal, reached through the Objective-C runtime, so that no SDK is needed to build.
#pragma once

#include <cstdint>
#include <string>

namespace berth::drivers::metal {

using Object = void*;
using Selector = const void*;

/// MTLSize
struct Size {
    std::uint64_t width;
    std::uint64_t height;
    std::uint64_t depth;
};

/// An optional function is null where the system lacks it.
struct Api {
    // Required
    Object (*copy_all_devices)();
    Object (*find_class)(const char*);
    Selector (*selector)(const char*);
    void (*send)();  ///< It must be cast to the type of the method.

    // Optional
    void (*send_for_struct)();  ///< x86 only, for results too large for registers.
    Object (*match_registry_id)(std::uint64_t);
    std::uint32_t (*matching_service)(std::uint32_t port, Object match);
    Object (*copy_property)(std::uint32_t service, Object key, Object allocator, std::uint32_t);

    std::string problem;  ///< Why the library cannot be used, or empty.
};

Api load();

}  // namespace berth::drivers::metal
