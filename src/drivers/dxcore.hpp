// The part of DXCore's ABI that berth uses. tests/cross calls it on a stand-in that is compiled
// against Microsoft's dxcore_interface.h.
#pragma once

#include "drivers/com.hpp"

namespace berth::drivers::dxcore {

inline constexpr const char* entry_point = "DXCoreCreateAdapterFactory";

enum class Property : std::uint32_t {  // NOLINT(performance-enum-size): the ABI's size
    luid = 0,
    driver_version = 1,
    description = 2,
    hardware_id = 3,
    dedicated_adapter_memory = 7,
    dedicated_system_memory = 8,
    shared_system_memory = 9,
    is_hardware = 11,
    is_integrated = 12,
};

enum class State : std::uint32_t {  // NOLINT(performance-enum-size): the ABI's size
    memory_usage = 2,               ///< Covers all processes, unlike the budget.
};

enum class MemoryType : std::uint32_t {  // NOLINT(performance-enum-size): the ABI's size
    dedicated = 0,
    shared = 1,
};

struct HardwareId {
    std::uint32_t vendor;
    std::uint32_t device;
    std::uint32_t subsystem;
    std::uint32_t revision;
};

struct MemoryQuery {
    std::uint32_t physical_adapter;
    MemoryType type;
};

struct MemoryUsage {
    std::uint64_t committed;
    std::uint64_t resident;
};

/// IDXCoreAdapter
struct Adapter {
    com::Unknown unknown;
    com::Skipped<1> is_valid;
    bool (*has_attribute)(void* self, const com::Guid*);
    bool (*has_property)(void* self, Property);
    com::Result (*property)(void* self, Property, std::size_t size, void* value);
    com::Result (*property_size)(void* self, Property, std::size_t* size);
    bool (*has_state)(void* self, State);
    com::Result (*state)(void* self, State, std::size_t query_size, const void* query,
                         std::size_t size, void* value);
};

/// IDXCoreAdapterList
struct List {
    com::Unknown unknown;
    com::Result (*adapter)(void* self, std::uint32_t index, const com::Guid*,
                           com::Object<Adapter>**);
    std::uint32_t (*count)(void* self);
};

/// IDXCoreAdapterFactory
struct Factory {
    com::Unknown unknown;
    com::Result (*list)(void* self, std::uint32_t attribute_count, const com::Guid* attributes,
                        const com::Guid*, com::Object<List>**);
};

inline constexpr com::Guid factory_id{
    0x78ee5945, 0xc36e, 0x4b13, {0xa6, 0x69, 0x00, 0x5d, 0xd1, 0x1c, 0x0f, 0x06}};
inline constexpr com::Guid list_id{
    0x526c7776, 0x40e9, 0x459b, {0xb7, 0x11, 0xf3, 0x2a, 0xd7, 0x6d, 0xfc, 0x28}};
inline constexpr com::Guid adapter_id{
    0xf0db4c7f, 0xfe5a, 0x42a2, {0xbd, 0x62, 0xf2, 0xa6, 0xcf, 0x6f, 0xc8, 0x3e}};

// Attributes
inline constexpr com::Guid core_compute{
    0x248e2800, 0xa793, 0x4724, {0xab, 0xaa, 0x23, 0xa6, 0xde, 0x1b, 0xe0, 0x90}};
inline constexpr com::Guid generic_machine_learning{
    0xb71b0d41, 0x1088, 0x422f, {0xa2, 0x7c, 0x02, 0x50, 0xb7, 0xd3, 0xa9, 0x88}};
inline constexpr com::Guid npu{
    0xd46140c4, 0xadd7, 0x451b, {0x9e, 0x56, 0x06, 0xfe, 0x8c, 0x3b, 0x58, 0xed}};

using CreateFactory = com::Result(const com::Guid*, com::Object<Factory>**);

}  // namespace berth::drivers::dxcore
