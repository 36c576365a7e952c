// The part of Vulkan's ABI that berth uses. tests/abi checks it against Khronos's header.
// Members that berth does not read are kept as padding.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace berth::drivers::vulkan {

using Result = int;
inline constexpr Result success = 0;
inline constexpr Result incomplete = 5;
inline constexpr Result initialization_failed = -3;
inline constexpr Result incompatible_driver = -9;

inline constexpr std::uint32_t version_1_1 = (1U << 22U) | (1U << 12U);
inline constexpr std::uint32_t version_1_2 = (1U << 22U) | (2U << 12U);
inline constexpr std::uint32_t enumerate_portability = 1;
inline constexpr std::uint32_t heap_is_device_local = 1;
inline constexpr int type_integrated = 1;
inline constexpr int type_discrete = 2;
inline constexpr int type_cpu = 4;

using Instance = struct OpaqueInstance*;
using Handle = struct OpaquePhysicalDevice*;

struct ApplicationInfo {
    int type = 0;
    const void* next{};
    const char* name{};
    std::uint32_t version{};
    const char* engine{};
    std::uint32_t engine_version{};
    std::uint32_t api_version{};
};

struct InstanceInfo {
    int type = 1;
    const void* next{};
    std::uint32_t flags{};
    const ApplicationInfo* application{};
    std::uint32_t layer_count{};
    const char* const* layers{};
    std::uint32_t extension_count{};
    const char* const* extensions{};
};

struct Extension {
    std::array<char, 256> name;
    std::uint32_t version;
};

struct Properties {
    std::uint32_t api_version;
    std::uint32_t driver_version;
    std::uint32_t vendor_id;
    std::uint32_t device_id;
    int device_type;
    std::array<char, 256> name;
    std::array<std::uint8_t, 236> before_compute_limits;
    std::uint32_t shared_memory_size;
    std::array<std::uint32_t, 3> work_group_count;
    std::uint32_t work_group_invocations;
    std::array<std::uint64_t, 36> other_limits;
};

struct Properties2 {
    int type = 1000059001;
    void* next{};
    Properties properties{};
};

struct IdProperties {
    int type = 1000071004;
    void* next{};
    std::array<std::uint8_t, 16> uuid{};
    std::array<std::uint8_t, 16> driver_uuid{};
    std::array<std::uint8_t, 8> luid{};
    std::uint32_t node_mask{};
    std::uint32_t luid_is_valid{};
};

struct SubgroupProperties {
    int type = 1000094000;
    void* next{};
    std::uint32_t size{};
    std::array<std::uint32_t, 3> operations{};
};

struct DriverProperties {
    int type = 1000196000;
    void* next{};
    int driver_id{};
    std::array<char, 256> name{};
    std::array<char, 256> info{};
    std::array<std::uint8_t, 4> conformance{};
};

struct PciProperties {
    int type = 1000212000;
    void* next{};
    std::uint32_t domain{};
    std::uint32_t bus{};
    std::uint32_t device{};
    std::uint32_t function{};
};

struct Features {
    std::array<std::uint32_t, 39> before;
    std::uint32_t float64;
    std::array<std::uint32_t, 15> after;
};

struct Heap {
    std::uint64_t size;
    std::uint32_t flags;
};

struct MemoryProperties {
    std::array<std::uint32_t, 65> types;
    std::uint32_t heap_count;
    std::array<Heap, 16> heaps;
};

struct MemoryProperties2 {
    int type = 1000059006;
    void* next{};
    MemoryProperties memory{};
};

struct MemoryBudget {
    int type = 1000237000;
    void* next{};
    std::array<std::uint64_t, 16> budget{};
    std::array<std::uint64_t, 16> usage{};
};

struct Api {
    Result (*instance_extensions)(const char*, std::uint32_t*, Extension*);
    Result (*create_instance)(const InstanceInfo*, const void*, Instance*);
    Result (*devices)(Instance, std::uint32_t*, Handle*);
    Result (*device_extensions)(Handle, const char*, std::uint32_t*, Extension*);
    void (*features)(Handle, Features*);
    void (*properties)(Handle, Properties2*);
    void (*memory)(Handle, MemoryProperties2*);

    std::string problem;  ///< Why the library cannot be used, or empty.
};

Api load();

}  // namespace berth::drivers::vulkan
