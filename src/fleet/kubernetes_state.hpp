// What berth keeps of a cluster's nodes and pods.
#pragma once

#include "fleet/cluster.hpp"
#include "fleet/kubectl.hpp"

#include <set>

namespace berth::remote {

/// By resource: "cpu", "memory", "nvidia.com/gpu".
using Amounts = std::map<std::string, double>;

/// Reads an object of quantities.
Amounts amounts_in(json::Value list);
void add_amounts(Amounts& sum, const Amounts& more);

/// 0 where the resource is not listed.
double amount_of(const Amounts& amounts, const std::string& resource);

struct KubernetesNode {
    Node node{};
    std::string problem{};  ///< Why the node cannot take berth's jobs, or empty.
    Amounts allocatable{};
    std::string hami_cards{};     ///< The annotation in which HAMi lists the node's cards.
    std::string volcano_cards{};  ///< Volcano's equivalent annotation.
};

/// The pods of one node.
struct Tenants {
    int pods = 0;

    /// The cards of which HAMi or a similar scheduler has given a pod a share.
    std::set<std::string> cards{};
    bool has_unnamed_gpus = false;  ///< Whether a pod holds a GPU without naming it.
};

/// A GPU, as one job would get it.
struct OfferedGpu {
    GpuKind kind{};
    Resource resource{};
    Availability availability{};
    std::string uuid{};
};

/// The two readers use different members, so they can run in parallel.
struct KubernetesState {
    std::vector<KubernetesNode> nodes{};
    std::map<std::string, Amounts> held{};     ///< By node.
    std::map<std::string, Tenants> tenants{};  ///< By node.

    void read_node(json::Value item, const std::vector<std::string>& tolerations);
    void read_pod(json::Value item);
};

inline constexpr const char* volcano_resource = "volcano.sh/vgpu-number";
inline constexpr const char* aliyun_resource = "aliyun.com/gpu-mem";

/// The GPU vendor of a device plugin's resource, or an empty string if it is not a GPU.
std::string_view gpu_vendor(std::string_view resource);

}  // namespace berth::remote
