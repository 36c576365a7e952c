#include "fleet/kubernetes_labels.hpp"

#include "catalog/lookup.hpp"
#include "fleet/kubernetes_state.hpp"
#include "probes/probe.hpp"
#include "support/text.hpp"

namespace berth::remote {
namespace {

using LabelNames = std::initializer_list<std::string>;

/// The value of the first of these labels that the node has.
std::string label_of(const Node& node, LabelNames names) {
    for (const std::string& name : names) {
        const auto found = node.labels.find(name);
        if (found != node.labels.end() && !found->second.empty()) {
            return found->second;
        }
    }
    return {};
}

/// The number before `unit`. A label of 0 means that the labeller could not read the value.
std::optional<int> positive_number(std::string_view label, std::string_view unit = "") {
    label.remove_suffix(label.ends_with(unit) ? unit.size() : label.size());
    const auto number = text::integer<int>(label);
    return number > 0 ? number : std::nullopt;
}

/// Labels such as "gpu.intel.com/device-id.0300-56c0.count" count the cards of each PCI id.
std::optional<int> sum_of_labels(const Node& node, std::string_view start, std::string_view end) {
    int sum = 0;
    for (const auto& [name, value] : node.labels) {
        if (name.starts_with(start) && name.ends_with(end) && sum < UINT16_MAX) {
            sum += text::integer<std::uint16_t>(value).value_or(0);
        }
    }
    return sum > 0 ? std::optional(sum) : std::nullopt;
}

const catalog::Row* instance_of(const Node& node) {
    const std::string type =
        label_of(node, {"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"});
    // SageMaker adds this prefix to EC2 instance types.
    constexpr std::string_view start = "ml.";
    return catalog::find_instance(type.starts_with(start) ? type.substr(start.size()) : type);
}

/// Prefer the instance type, because Azure's own list counts 12 GPUs in a machine with 8 H100s.
std::optional<int> cloud_card_count(const Node& node) {
    if (const catalog::Row* instance = instance_of(node)) {
        return instance->cell("gpus") == "part" ? 1 : positive_number(instance->cell("gpus"));
    }
    return positive_number(
        label_of(node, {"eks.amazonaws.com/instance-gpu-count",
                        "karpenter.k8s.aws/instance-gpu-count", "karpenter.azure.com/sku-gpu-count",
                        "aliyun.accelerator/nvidia_count", "gpu.nvidia.com/count"}));
}

/// From the labels of Google, Amazon, Azure, Alibaba, CoreWeave and DigitalOcean.
GpuKind cloud_kind(const Node& node, std::string_view vendor) {
    const std::string google = label_of(node, {"cloud.google.com/gke-accelerator"});
    GpuKind kind{
        .name = label_of(
            node, {"cloud.google.com/gke-accelerator", "eks.amazonaws.com/instance-gpu-name",
                   "karpenter.k8s.aws/instance-gpu-name", "karpenter.azure.com/sku-gpu-name",
                   "aliyun.accelerator/nvidia_name", "gpu.nvidia.com/model", "gpu.nvidia.com/class",
                   "doks.digitalocean.com/gpu-model"}),
        .vendor = std::string(vendor),
        .memory_is_nominal = true};
    const auto amazon = positive_number(label_of(
        node, {"eks.amazonaws.com/instance-gpu-memory", "karpenter.k8s.aws/instance-gpu-memory"}));
    const auto alibaba = positive_number(label_of(node, {"aliyun.accelerator/nvidia_mem"}), "MiB");
    kind.memory = probes::as_bytes(amazon ? amazon : alibaba, 1_MiB);

    const catalog::Row* instance = instance_of(node);
    if (const auto* row = instance != nullptr ? instance : catalog::find_instance(google)) {
        kind.model = row->cell("product");
        kind.whole = row->cell("gpus") != "part";
        kind.name = kind.name.empty() ? kind.model : kind.name;
    }
    return kind;
}

bool is_mig(const Node& node, const std::string& prefix) {
    return text::contains(prefix, "/mig-") ||
           text::contains(label_of(node, {prefix + ".product"}), "-MIG-") ||
           node.labels.contains("cloud.google.com/gke-gpu-partition-size");
}

/// `prefix` is the prefix of NVIDIA's GPU Feature Discovery labels, which override a cloud's
/// labels.
GpuKind nvidia_kind(const Node& node, const std::string& prefix) {
    GpuKind kind = cloud_kind(node, "nvidia");
    if (const std::string product = label_of(node, {prefix + ".product"}); !product.empty()) {
        kind.name = product;
        kind.model = product.substr(0, std::min(product.find("-MIG-"), product.find("-SHARED")));
    } else if (text::contains(prefix, "/mig-")) {
        kind.model = kind.model.empty() ? kind.name : kind.model;
        kind.name = os::name_of(prefix);
    }
    if (is_mig(node, prefix)) {
        kind.whole = false;
        kind.memory.reset();
    }
    if (const auto mebibytes = positive_number(label_of(node, {prefix + ".memory"}))) {
        kind.memory = probes::as_bytes(mebibytes, 1_MiB);
        kind.memory_is_nominal = false;
    }
    const auto major = positive_number(label_of(node, {"nvidia.com/gpu.compute.major"}));
    const auto minor =
        text::integer<std::uint8_t>(label_of(node, {"nvidia.com/gpu.compute.minor"}));
    if (major && minor) {
        kind.compute_capability = ComputeCapability{*major, *minor};
    }
    return kind;
}

/// With time-slicing, every pod sees all of the card's memory, but none is guaranteed any.
void make_shared(GpuKind& kind) {
    kind.whole = false;
    kind.memory.reset();
}

int divided_up(int amount, int divisor) {
    return (amount / divisor) + (amount % divisor == 0 ? 0 : 1);
}

/// If a plugin offers more GPUs than the node has cards, the cards are shared, whatever the labels
/// say.
LabelledGpu with_card_count(GpuKind kind, int offered, std::optional<int> cards) {
    if (!cards || offered <= *cards) {
        return {std::move(kind)};
    }
    make_shared(kind);
    return {std::move(kind), divided_up(offered, *cards)};
}

LabelledGpu nvidia_gpu(const Node& node, const std::string& resource, int offered) {
    const std::string prefix = resource.substr(0, resource.rfind(".shared"));
    GpuKind kind = nvidia_kind(node, prefix);
    const auto replicas = std::max(
        positive_number(label_of(node, {prefix + ".replicas"})),
        positive_number(label_of(node, {"cloud.google.com/gke-max-shared-clients-per-gpu"})));
    const std::string google = label_of(node, {"cloud.google.com/gke-gpu-sharing-strategy"});
    std::optional<int> cards = positive_number(label_of(node, {prefix + ".count"}));
    if (!cards && !is_mig(node, prefix)) {
        cards = cloud_card_count(node);
    }
    if (replicas > 1) {
        // On a node with several products, the labels describe only one of them.
        const bool labels_cover_all = !cards || divided_up(offered, *replicas) <= *cards;
        // MPS limits each client to an equal part of the memory.
        const bool has_size = labels_cover_all && (kind.whole || kind.memory);
        if (has_size &&
            (google == "mps" || label_of(node, {prefix + ".sharing-strategy"}) == "mps")) {
            kind.whole = false;
            kind.parts = *replicas;
        } else {
            make_shared(kind);
        }
        return {std::move(kind), *replicas};
    }
    if (prefix != resource || kind.name.ends_with("-SHARED") || !google.empty()) {
        make_shared(kind);
    }
    return with_card_count(std::move(kind), offered, cards);
}

/// The number of partitions per card in a mode such as "cpx_nps4".
std::optional<int> amd_partitions(std::string_view mode, std::string_view product) {
    // CPX mode makes each compute die a partition.
    int dies = 8;
    if (text::contains_ignoring_case(product, "MI300A")) {
        dies = 6;
    } else if (text::contains_ignoring_case(product, "MI308") ||
               text::contains_ignoring_case(product, "MI350P")) {
        dies = 4;
    }
    for (const auto& [name, count] :
         {std::pair("spx", 1), {"dpx", 2}, {"tpx", 3}, {"qpx", 4}, {"cpx", dies}}) {
        if (text::contains(mode, name)) {
            return count;
        }
    }
    return std::nullopt;
}

LabelledGpu amd_gpu(const Node& node, const std::string& resource, int offered) {
    GpuKind kind = cloud_kind(node, "amd");
    std::string product = label_of(node, {"amd.com/gpu.product-name"});
    // A resource such as "amd.com/gpu-mi300x-cpx-nps4" names its product. A node may have several.
    if (constexpr std::string_view start = "amd.com/gpu-"; resource.starts_with(start)) {
        const std::size_t mode = resource.find("px-nps");
        const std::size_t end = mode == std::string::npos ? resource.size() : mode - 2;
        product = end > start.size() ? resource.substr(start.size(), end - start.size()) : product;
    }
    if (!product.empty()) {
        kind.name = kind.model = product;
    }
    const std::string_view card = kind.model.empty() ? kind.name : kind.model;
    auto partitions = amd_partitions(resource, card);
    if (!partitions) {
        partitions = amd_partitions(label_of(node, {"amd.com/gpu.compute-memory-partition"}), card);
    }
    // Ignore the size label: depending on the labeller's version, it describes the card or the
    // partition.
    if (partitions > 1) {
        kind.whole = false;
        kind.parts = *partitions;
        return {std::move(kind)};
    }
    if (const auto gibibytes = positive_number(label_of(node, {"amd.com/gpu.vram"}), "G")) {
        kind.memory = probes::as_bytes(gibibytes, 1_GiB);
    }
    // If more GPUs are offered than there are cards, they are partitions in a mode that no label
    // names.
    const auto cards =
        std::max(sum_of_labels(node, "beta.amd.com/gpu.device-id.", ""), cloud_card_count(node));
    if (cards && offered > *cards) {
        make_shared(kind);
    }
    return {std::move(kind)};
}

LabelledGpu intel_gpu(const Node& node, int offered) {
    std::optional<int> cards =
        std::max(positive_number(label_of(node, {"gpu.intel.com/device.count"})),
                 sum_of_labels(node, "gpu.intel.com/device-id.", ".count"));
    if (const std::string list =
            label_of(node, {"gpu.intel.com/gpu-numbers", "gpu.intel.com/cards"});
        !cards && !list.empty()) {
        cards = static_cast<int>(text::split(list, '.').size());
    }
    return with_card_count({.name = label_of(node, {"gpu.intel.com/product"}), .vendor = "intel"},
                           offered, cards);
}

}  // namespace

GpuKind labelled_nvidia_card(const Node& node) {
    return nvidia_kind(node, "nvidia.com/gpu");
}

LabelledGpu read_labels(const Node& node, const std::string& resource, int offered) {
    if (gpu_vendor(resource) == "nvidia") {
        return nvidia_gpu(node, resource, offered);
    }
    return gpu_vendor(resource) == "amd" ? amd_gpu(node, resource, offered)
                                         : intel_gpu(node, offered);
}

}  // namespace berth::remote
