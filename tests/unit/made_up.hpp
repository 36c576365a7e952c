// Made-up devices for tests.
#pragma once

#include <berth/berth.hpp>

#include <gmock/gmock.h>

namespace berth::test {

inline Device gpu(const std::string& id, Bytes available, const std::string& node = "box") {
    return {.id = id,
            .node = node,
            .location = Location::local,
            .name = "Made-up " + id,
            .vendor = "nvidia",
            .type = DeviceType::gpu,
            .accelerators = {Accelerator::cuda},
            .status = DeviceStatus::available,
            .memory = {.total_bytes = available, .available_bytes = available}};
}

inline Device cpu(Bytes available, const std::string& node = "box") {
    Device device = gpu("cpu", available, node);
    device.type = DeviceType::cpu;
    device.accelerators = {Accelerator::none};
    return device;
}

inline Device with_speed(Device device, std::uint64_t gigabytes, std::uint64_t teraflops) {
    device.memory.bandwidth_bytes_per_second = gigabytes * 1'000'000'000;
    device.fp32_flops = teraflops * 1'000'000'000'000;
    return device;
}

inline void join(Device& one, Device& other, LinkKind kind, std::optional<int> count = {}) {
    for (const auto& [from, to] : {std::pair(&one, &other), std::pair(&other, &one)}) {
        from->links = from->links.value_or(std::vector<Link>{});
        from->links->push_back({to->id, kind, count});
    }
}

inline Device assumed(const std::string& name) {
    return discover({.assume = {name}}).devices.at(0);
}

inline Inventory holding(std::vector<Device> devices) {
    return {.devices = std::move(devices)};
}

inline std::vector<std::string> ids(const std::vector<Device>& devices) {
    std::vector<std::string> found;
    found.reserve(devices.size());
    for (const Device& device : devices) {
        found.push_back(device.id);
    }
    return found;
}

/// The message and the hint of the Error that `action` throws, or "no error".
template <class Action>
std::string error_of(const Action& action) {
    try {
        static_cast<void>(action());
    } catch (const Error& error) {
        return std::string(error.what()) + " | " + error.hint();
    }
    return "no error";
}

}  // namespace berth::test
