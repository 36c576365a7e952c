#include "fleet/kubernetes_state.hpp"

#include "discovery/discovery.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::remote {
namespace {

using json::Value;

void raise(Amounts& peak, const Amounts& other) {
    for (const auto& [resource, amount] : other) {
        peak[resource] = std::max(peak[resource], amount);
    }
}

/// The resources that the kubelet has granted each container. They differ from the spec during a
/// resize.
std::map<std::string, Amounts> granted_to(Value pod) {
    std::map<std::string, Amounts> granted;
    for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
        for (const Value status : pod["status"][list].items()) {
            Amounts& amounts = granted[text_of(status["name"])];
            raise(amounts, amounts_in(status["resources"]["requests"]));
            raise(amounts, amounts_in(status["allocatedResources"]));
        }
    }
    return granted;
}

/// Counts as the scheduler does: init containers run one at a time, alongside the sidecars that
/// started before them.
Amounts requests_of(Value pod) {
    const Value spec = pod["spec"];
    std::map<std::string, Amounts> granted = granted_to(pod);
    const auto needs_of = [&](Value container) {
        Amounts requests = amounts_in(container["resources"]["requests"]);
        raise(requests, granted[text_of(container["name"])]);
        return requests;
    };
    Amounts running;
    Amounts peak;
    for (const Value container : spec["initContainers"].items()) {
        Amounts together = running;
        add_amounts(together, needs_of(container));
        raise(peak, together);
        if (container["restartPolicy"].text() == "Always") {
            running = together;
        }
    }
    for (const Value container : spec["containers"].items()) {
        add_amounts(running, needs_of(container));
    }
    raise(peak, running);
    raise(peak, amounts_in(spec["resources"]["requests"]));
    add_amounts(peak, amounts_in(spec["overhead"]));
    return peak;
}

/// The cards that HAMi, Volcano or Alibaba's scheduler has assigned to a pod. HAMi and Volcano
/// write "ID,VENDOR,MEMORY,CORES:" for each card, with a semicolon after each container. A MIG
/// slice's id is its card's id plus a position in brackets.
std::vector<std::string> cards_of(Value annotations) {
    std::vector<std::string> cards;
    for (const char* key :
         {"hami.io/vgpu-devices-allocated", "volcano.sh/vgpu-ids-new", "ALIYUN_COM_GPU_MEM_IDX"}) {
        std::string records = text_of(annotations[key]);
        std::ranges::replace(records, ';', ':');
        for (const std::string_view record : text::split(records, ':')) {
            if (const std::string_view id = record.substr(0, record.find_first_of(",["));
                !id.empty()) {
                cards.emplace_back(id);
            }
        }
    }
    return cards;
}

std::string problem_of(Value node, const std::vector<std::string>& tolerations) {
    const auto is_ready = [](Value condition) {
        return condition["type"].text() == "Ready" && condition["status"].text() == "True";
    };
    if (std::ranges::none_of(node["status"]["conditions"].items(), is_ready)) {
        return "Kubernetes reports it as not ready";
    }
    if (node["spec"]["unschedulable"].as_bool() == true) {
        return "it is cordoned";
    }
    for (const Value taint : node["spec"]["taints"].items()) {
        const std::string key = text_of(taint["key"]);
        if (taint["effect"].text() != "PreferNoSchedule" && gpu_vendor(key).empty() &&
            !holds(tolerations, key)) {
            return text::format("its taint '{}' is not among `tolerations` in berth/config.toml",
                                text::excerpt(key));
        }
    }
    return {};
}

/// Selects the labels worth keeping, because feature discovery gives a node hundreds.
bool is_gpu_label(std::string_view label) {
    return (text::contains(label, "gpu") && !text::contains(label, ".deploy.")) ||
           text::contains(label, "accelerator") || label.starts_with("nvidia.com/mig") ||
           label.ends_with("/instance-type");
}

}  // namespace

Amounts amounts_in(Value list) {
    Amounts amounts;
    for (const Value member : list.members()) {
        amounts[std::string(member.key())] = parse_quantity(text_of(member));
    }
    return amounts;
}

void add_amounts(Amounts& sum, const Amounts& more) {
    for (const auto& [resource, amount] : more) {
        sum[resource] += amount;
    }
}

double amount_of(const Amounts& amounts, const std::string& resource) {
    const auto found = amounts.find(resource);
    return found == amounts.end() ? 0 : found->second;
}

std::string_view gpu_vendor(std::string_view resource) {
    if (resource == "nvidia.com/gpu" || resource == "nvidia.com/gpu.shared" ||
        resource.starts_with("nvidia.com/mig-")) {
        return "nvidia";
    }
    if (resource == "gpu.intel.com/i915" || resource == "gpu.intel.com/xe") {
        return "intel";
    }
    // Depending on its naming strategy, AMD's plugin also offers "amd.com/cpx_nps4" and
    // "amd.com/gpu-mi300x".
    const bool is_amd = resource == "amd.com/gpu" || resource.starts_with("amd.com/gpu-") ||
                        (resource.starts_with("amd.com/") && text::contains(resource, "px_nps"));
    return is_amd ? "amd" : "";
}

void KubernetesState::read_node(Value item, const std::vector<std::string>& tolerations) {
    const Value about = item["status"]["nodeInfo"];
    const std::string boot = text_of(about["bootID"]);
    Node node{
        .name = text_of(item["metadata"]["name"]),
        .machine = discovery::machine_of(boot.empty() ? text_of(item["metadata"]["uid"]) : boot)};
    if (const std::string version = text_of(about["kubeletVersion"]); !version.empty()) {
        node.version = version;
    }
    for (const Value label : item["metadata"]["labels"].members()) {
        if (is_gpu_label(label.key())) {
            node.labels[std::string(label.key())] = text_of(label);
        }
    }
    const Value annotations = item["metadata"]["annotations"];
    nodes.push_back({.node = std::move(node),
                     .problem = problem_of(item, tolerations),
                     .allocatable = amounts_in(item["status"]["allocatable"]),
                     .hami_cards = text_of(annotations["hami.io/node-nvidia-register"]),
                     .volcano_cards = text_of(annotations["volcano.sh/node-vgpu-register"])});
}

void KubernetesState::read_pod(Value item) {
    const std::string node = text_of(item["spec"]["nodeName"]);
    const Amounts requests = requests_of(item);
    add_amounts(held[node], requests);

    Tenants& others = tenants[node];
    ++others.pods;
    const std::vector<std::string> cards = cards_of(item["metadata"]["annotations"]);
    others.cards.insert(cards.begin(), cards.end());
    for (const char* resource : {"nvidia.com/gpu", volcano_resource, aliyun_resource}) {
        if (cards.empty() && amount_of(requests, resource) > 0) {
            others.has_unnamed_gpus = true;
        }
    }
}

}  // namespace berth::remote
