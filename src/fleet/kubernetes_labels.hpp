// Reads a node's GPUs from the labels that vendors and clouds set.
//
// The model comes from the first of these that names it: the vendor's own label; the machine type
// at Amazon, Azure, Google or Oracle; the GPU labels of GKE, EKS, Karpenter, AKS, Alibaba,
// CoreWeave and DigitalOcean.
#pragma once

#include "fleet/cluster.hpp"

namespace berth::remote {

struct LabelledGpu {
    GpuKind kind{};
    int replicas = 1;  ///< How many times the plugin offers each GPU.
};

/// Describes a resource whose vendor gpu_vendor() knows. `offered` is the node's count of it.
LabelledGpu read_labels(const Node& node, const std::string& resource, int offered);

/// Describes the node's physical NVIDIA cards, regardless of how they are shared.
GpuKind labelled_nvidia_card(const Node& node);

}  // namespace berth::remote
