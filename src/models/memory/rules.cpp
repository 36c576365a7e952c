#include "models/memory/rules.hpp"

#include "core/device.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::models {
namespace {

std::string name_gpus(const Devices& gpus) {
    std::vector<std::string> names;
    for (auto run = gpus.begin(); run != gpus.end();) {
        const std::string& name = label(**run);
        const auto end =
            std::find_if(run, gpus.end(), [&](const Device* gpu) { return label(*gpu) != name; });
        names.push_back(end - run > 1 ? text::format("{}x {}", end - run, name) : name);
        run = end;
    }
    return text::join(names, " and ");
}

}  // namespace

std::string describe(const Plan& plan) {
    if (plan.gpus.empty()) {
        return "on the CPU";
    }
    std::string words = "on " + name_gpus(plan.gpus);
    int layers = plan.host_part.layers;
    for (const Part& part : plan.parts) {
        layers += part.layers;
    }
    if (plan.strategy == Strategy::experts_on_cpu) {
        words += text::format(", with the experts of {} of {} layers on the CPU",
                              plan.cpu_expert_layers, layers);
    } else if (plan.strategy == Strategy::layers_on_cpu) {
        words += text::format(", with {} of {} layers on the CPU", plan.host_part.layers, layers);
    }
    return words;
}

std::optional<Bytes> memory_of(const Device& device, When when) {
    const Memory& memory = device.memory;
    if (when == When::now) {
        return device.usable() ? memory.available_bytes : Bytes{};
    }
    if (!memory.total_bytes) {
        return memory.available_bytes;
    }
    return std::max(*memory.total_bytes - memory.reserved_bytes.value_or(Bytes{}),
                    memory.available_bytes.value_or(Bytes{}));
}

ModelMemory Rules::memory() const {
    const Part part = whole();
    ModelMemory sizes{to_bytes(part.weights), to_bytes(part.cache), to_bytes(part.compute)};
    sizes.total_bytes = sizes.weights_bytes + *sizes.kv_cache_bytes + *sizes.compute_bytes;
    return sizes;
}

std::optional<double> Rules::room(const Device& device, When when) const {
    const auto bytes = memory_of(device, when);
    return bytes ? std::optional(to_double(*bytes)) : std::nullopt;
}

std::optional<double> Rules::shortfall(const Plan& plan, When when) const {
    double lacking = 0;
    double shared = 0;
    for (std::size_t index = 0; index < plan.gpus.size(); ++index) {
        const auto has = room(*plan.gpus[index], when);
        if (!has) {
            return std::nullopt;
        }
        const double needs = plan.parts[index].total();
        lacking += std::max(needs - *has, 0.0);
        shared += draws_on_host(*plan.gpus[index]) ? std::min(needs, *has) : 0;
    }
    // A CPU that is leased exclusively can still provide memory to a job that runs on GPUs.
    std::optional<double> host_has;
    if (plan.host != nullptr && (plan.runs_on_cpu() || plan.host->usable() || when == When::idle)) {
        host_has = room(*plan.host, when);
    }
    if (!host_has) {
        return plan.runs_on_cpu() ? std::nullopt : std::optional(lacking);
    }
    return lacking + std::max(plan.host_part.total() + shared - *host_has, 0.0);
}

}  // namespace berth::models
