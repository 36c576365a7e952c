#include "discovery/node_rules.hpp"

#include "core/device.hpp"
#include "core/fields.hpp"
#include "support/lists.hpp"

namespace berth::discovery {
namespace {

/// A GPU that shares the host's memory cannot have more than the host.
void cap_by_host(Device& device, const Memory& host) {
    Memory& memory = device.memory;
    fill_fact(device, memory.total_bytes, host.total_bytes, Source::derived);
    if (host.total_bytes && host.total_bytes < memory.total_bytes) {
        set_fact(device, memory.total_bytes, host.total_bytes, Source::derived);
    }
    // NVIDIA's figure omits reclaimable page cache, so the host's replaces it. AMD's is an upper
    // limit.
    const bool own_figure_caps = device.vendor != "nvidia" && memory.free_bytes;
    if (!own_figure_caps || host.free_bytes < memory.free_bytes) {
        set_fact(device, memory.free_bytes, host.free_bytes, Source::derived);
    }
}

void settle_memory(Device& device, const Device* host) {
    Memory& memory = device.memory;
    if (host != nullptr && !is_cpu(device) && draws_on_host(device)) {
        cap_by_host(device, host->memory);
    }
    if (memory.total_bytes && memory.free_bytes > memory.total_bytes) {
        set_fact(device, memory.free_bytes, memory.total_bytes, Source::derived);
    }
    if (memory.total_bytes && memory.free_bytes) {
        fill_fact(device, memory.used_bytes, *memory.total_bytes - *memory.free_bytes,
                  Source::derived);
    }
    memory.leased_bytes = Bytes{};
    device.lease_count = 0;
    set_fact(device, memory.available_bytes, memory.free_bytes, Source::derived);
}

void judge_heat(Metrics& metrics) {
    constexpr double margin_c = 5;
    if (metrics.temperature_c && metrics.throttle_temperature_c) {
        metrics.near_thermal_limit =
            *metrics.temperature_c >= *metrics.throttle_temperature_c - margin_c;
        if (!metrics.throttling && metrics.temperature_c >= metrics.throttle_temperature_c) {
            metrics.throttling = true;
            metrics.throttle_reason = "temperature";
        }
    }
}

bool can_use(const Runtime& runtime, const Device& device) {
    const auto reaches = [&](Accelerator each) { return device.reachable_by(each); };
    // The files of a server in a container are not visible, but its process on the card shows that
    // it can use it.
    const auto is_its_process = [&](const Process& each) { return each.name == runtime.name; };
    return std::ranges::any_of(runtime.accelerators, reaches) ||
           (device.processes && runtime.url &&
            std::ranges::any_of(*device.processes, is_its_process));
}

std::vector<Capability> capabilities_of(std::string_view runtime, const Device& device) {
    using enum Capability;
    if (runtime == "torch" || runtime == "jax") {
        return {inference, training, conversion, evaluation};
    }
    // llama.cpp quantises on the CPU.
    if (runtime == "llama.cpp" && is_cpu(device)) {
        return {inference, conversion, evaluation};
    }
    if (runtime == "llama.cpp" || runtime == "onnx" || runtime == "vllm") {
        return {inference, evaluation};
    }
    return runtime == "ollama" ? std::vector{inference} : std::vector<Capability>{};
}

void attach_runtimes(Device& device, const std::vector<Runtime>& runtimes) {
    for (const Runtime& runtime : runtimes) {
        if (!can_use(runtime, device)) {
            continue;
        }
        device.runtimes.push_back(runtime.name);
        for (const Capability capability : capabilities_of(runtime.name, device)) {
            add_once(device.capabilities, capability);
        }
    }
    std::ranges::sort(device.capabilities);
}

void note_peers(Device& device, const std::vector<Device>& devices) {
    if (!is_gpu(device) || device.accelerators.empty()) {
        return;
    }
    const auto is_peer = [&](const Device& other) {
        return &other != &device && is_gpu(other) && other.usable() && !is_mig_slice(other) &&
               other.reachable_by(device.accelerators.front());
    };
    device.features[Feature::multi_gpu] =
        !is_mig_slice(device) && std::ranges::any_of(devices, is_peer);
}

}  // namespace

void apply_node_rules(Inventory& inventory, const std::string& node) {
    const auto cpu = std::ranges::find_if(inventory.devices, is_cpu);
    const Device* host = cpu != inventory.devices.end() ? &*cpu : nullptr;
    for (Device& device : inventory.devices) {
        settle_memory(device, host);
        judge_heat(device.metrics);
        attach_runtimes(device, inventory.runtimes);
        note_peers(device, inventory.devices);
        device.node = node;
        device.location = Location::local;
        credit(device, Source::derived);
    }
    for (Runtime& runtime : inventory.runtimes) {
        runtime.node = node;
    }
    inventory.nodes = {{.name = node, .status = DeviceStatus::available}};
}

}  // namespace berth::discovery
