// The GPUs behind the resources of device plugins, which may offer each card several times.
#pragma once

#include "fleet/kubernetes_state.hpp"

namespace berth::remote {

/// Returns one entry for each card, MIG slice or partition. `claimed` is how many are held through
/// DRA.
std::vector<OfferedGpu> plugin_gpus(const KubernetesNode& node, const Amounts& held,
                                    const Tenants& tenants, int claimed);

}  // namespace berth::remote
