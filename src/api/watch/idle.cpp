#include "api/watch/idle.hpp"

#include "core/device.hpp"

namespace berth {

Bytes idle_memory(const Device& device) {
    if (!is_gpu(device) || device.metrics.utilization_ratio != 0.0) {
        return {};
    }
    Bytes held;
    for (const Process& process : device.processes.value_or(std::vector<Process>{})) {
        held = held + (process.compute ? process.used_bytes.value_or(Bytes{}) : Bytes{});
    }
    const auto used = device.memory.used_bytes;
    return held == Bytes{} && is_largely_used(device, used) ? used.value_or(Bytes{}) : held;
}

void note_idle(std::span<Sample> samples, const Device& device) {
    Sample& now = samples.back();
    now.idle_bytes = idle_memory(device);
    if (samples.size() < 2 || now.idle_bytes == Bytes{}) {
        return;
    }
    // If the amount changed, a program is still loading or another one has started.
    const Sample& before = samples[samples.size() - 2];
    if (before.idle_bytes == now.idle_bytes) {
        now.idle_seconds =
            before.idle_seconds + std::chrono::duration<double>(now.time - before.time).count();
    }
}

std::optional<double> Watcher::idle_seconds(const Device& device) const {
    constexpr std::ptrdiff_t fewest_readings = 5;
    const Bytes held = idle_memory(device);
    const std::vector<Sample> samples =
        held != Bytes{} ? history(device.key()) : std::vector<Sample>{};
    const auto other = std::find_if(samples.rbegin(), samples.rend(),
                                    [&](const Sample& each) { return each.idle_bytes != held; });
    if (other - samples.rbegin() < fewest_readings) {
        return std::nullopt;
    }
    return samples.back().idle_seconds;
}

}  // namespace berth
