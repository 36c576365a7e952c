#include "leases/frameworks.hpp"

#include "core/device.hpp"
#include "os/system.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <cmath>

namespace berth::leases {
namespace {

/// A CUDA context and its libraries' workspaces are allocated outside a framework's own pool.
constexpr Bytes context_size = 512_MiB;

/// Lists the variables that berth has set, so that a nested lease does not mistake them for the
/// user's.
constexpr const char* own_variables = "BERTH_MEMORY_VARIABLES";

/// Sets the first of `names`, which are synonyms, unless the user has set any of them.
void set_unless_given(Variables& variables, std::initializer_list<const char*> names,
                      const std::string& value) {
    const std::string inherited = os::variable(own_variables).value_or("");
    const auto is_users = [&](const char* name) {
        return os::variable(name) && !holds(text::split(inherited, ','), name);
    };
    if (std::ranges::any_of(names, is_users)) {
        return;
    }
    const std::string name = *names.begin();
    variables[name] = value;
    std::string& own = variables.try_emplace(own_variables, inherited).first->second;
    if (!holds(text::split(own, ','), name)) {
        own += (own.empty() ? "" : ",") + name;
    }
}

std::string rounded_down(double share) {
    return text::format("{:.4f}", std::max(std::floor(share * 10'000), 1.0) / 10'000);
}

}  // namespace

std::optional<double> memory_share(const Parts& parts, const std::vector<Device>& devices) {
    std::optional<double> least;
    for (const Device& device : devices) {
        const auto part = std::ranges::find(parts, device.id, &LeasedDevice::id);
        if (!is_gpu(device) || part == parts.end() || part->exclusive ||
            device.memory.total_bytes.value_or(Bytes{}) == Bytes{}) {
            continue;
        }
        const Bytes promised = part->promised_bytes;
        const std::uint64_t pool =
            std::max((promised - context_size).count(), promised.count() / 2);
        const double share =
            static_cast<double>(pool) /
            static_cast<double>(device.memory.total_bytes.value_or(Bytes{}).count());
        least = std::min(least.value_or(share), share);
    }
    return least;
}

std::vector<std::string> inherited_limits() {
    const std::string inherited = os::variable(own_variables).value_or("");
    const auto listed = text::split(inherited, ',');
    std::vector<std::string> names(listed.begin(), listed.end());
    names.emplace_back(own_variables);
    return names;
}

void limit_frameworks(Variables& variables, std::optional<double> share) {
    if (share) {
        // JAX refuses to start if both of these variables are set.
        set_unless_given(variables, {"XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"},
                         rounded_down(*share));
        allocate_on_demand(variables);
    }
}

void allocate_on_demand(Variables& variables) {
    set_unless_given(variables, {"XLA_PYTHON_CLIENT_PREALLOCATE"}, "false");
    set_unless_given(variables, {"TF_FORCE_GPU_ALLOW_GROWTH"}, "true");
}

void limit_pytorch(Variables& variables, double share) {
    set_unless_given(variables,
                     {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF"},
                     "per_process_memory_fraction:" + rounded_down(share));
}

}  // namespace berth::leases
