// The parts of COM that DXGI and DXCore need, so that their callers build on every system. Valid
// for 64-bit Windows, which has a single calling convention.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

namespace berth::drivers::com {

/// An HRESULT: negative on failure.
using Result = std::int32_t;

struct Guid {
    std::uint32_t first;
    std::uint16_t second;
    std::uint16_t third;
    std::array<std::uint8_t, 8> rest;
};

struct alignas(4) Luid {
    std::array<std::uint8_t, 8> bytes;

    friend bool operator==(const Luid&, const Luid&) = default;
};

/// Padding for methods that berth does not call.
template <std::size_t count>
using Skipped = std::array<void (*)(), count>;

/// What every table of methods starts with.
struct Unknown {
    Skipped<2> query_interface_and_add_reference;
    std::uint32_t (*release)(void* self);
};

template <class Methods>
struct Object {
    const Methods* methods;
};

struct Release {
    template <class Methods>
    void operator()(Object<Methods>* object) const {
        object->methods->unknown.release(object);
    }
};

template <class Methods>
using Owned = std::unique_ptr<Object<Methods>, Release>;

}  // namespace berth::drivers::com
