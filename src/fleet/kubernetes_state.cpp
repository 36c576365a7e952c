#include "fleet/kubernetes_state.hpp"

#include "discovery/discovery.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::remote {
namespace {

using json::Value;

Amounts amounts_of(Value list) {
    Amounts amounts;
    for (const Value member : list.members()) {
        amounts[std::string(member.key())] = parse_quantity(text_of(member));
    }
    return amounts;
}

void add(Amounts& sum, const Amounts& more) {
    for (const auto& [resource, amount] : more) {
        sum[resource] += amount;
    }
}

void raise(Amounts& peak, const Amounts& other) {
    for (const auto& [resource, amount] : other) {
        peak[resource] = std::max(peak[resource], amount);
    }
}

/// As the scheduler counts: init containers run one at a time, beside the sidecars before them.
Amounts requests_of(Value pod) {
    Amounts running;
    Amounts peak;
    for (const Value container : pod["initContainers"].items()) {
        Amounts together = running;
        add(together, amounts_of(container["resources"]["requests"]));
        raise(peak, together);
        if (container["restartPolicy"].text() == "Always") {
            running = together;
        }
    }
    for (const Value container : pod["containers"].items()) {
        add(running, amounts_of(container["resources"]["requests"]));
    }
    raise(peak, running);
    raise(peak, amounts_of(pod["resources"]["requests"]));
    add(peak, amounts_of(pod["overhead"]));
    return peak;
}

std::string problem_of(Value node, const std::vector<std::string>& tolerations) {
    const auto is_ready = [](Value condition) {
        return condition["type"].text() == "Ready" && condition["status"].text() == "True";
    };
    if (std::ranges::none_of(node["status"]["conditions"].items(), is_ready)) {
        return "it is not ready, says Kubernetes";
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

/// Feature discovery gives a node hundreds of labels.
bool tells_of_gpus(std::string_view label) {
    return (text::contains(label, "gpu") && !text::contains(label, ".deploy.")) ||
           text::contains(label, "accelerator") || label.starts_with("nvidia.com/mig") ||
           label.ends_with("/instance-type");
}

std::string_view dra_vendor(std::string_view driver) {
    for (const std::string_view vendor : {"nvidia", "amd", "intel"}) {
        if (driver == text::concat("gpu.", vendor, ".com")) {
            return vendor;
        }
    }
    return {};
}

/// A name stands alone, or after its driver's domain.
Value entry_of(Value table, const std::string& driver, std::string_view name) {
    return table[name].is_null() ? table[text::concat(driver, "/", name)] : table[name];
}

/// Empty for what is no GPU to compute on, such as one that is set aside for a virtual machine.
std::optional<SliceDevice> read_device(Value device, const std::string& driver) {
    const auto attribute = [&](std::string_view name, std::string_view type = "string") {
        return text_of(entry_of(device["attributes"], driver, name)[type]);
    };
    const std::string type = attribute("type");
    if (type == "vfio") {
        return std::nullopt;
    }
    SliceDevice found{.kind = {.name = attribute("productName"),
                               .vendor = std::string(dra_vendor(driver)),
                               .whole = type != "mig" && !text::contains(type, "partition")},
                      .resource = {driver, driver, attribute("productName")},
                      .uuid = attribute("uuid")};
    if (type == "mig") {
        found.kind.name += " MIG " + attribute("profile");
        found.resource.name = "mig.nvidia.com";
    }
    const std::string memory = text_of(entry_of(device["capacity"], driver, "memory")["value"]);
    if (const double bytes = parse_quantity(memory); bytes > 0) {
        found.kind.memory = Bytes{static_cast<std::uint64_t>(bytes)};
    }
    const std::string version = attribute("cudaComputeCapability", "version");
    if (const auto parts = text::split(version, '.'); parts.size() == 3) {
        found.kind.compute_capability = {text::integer<std::uint8_t>(parts[0]).value_or(0),
                                         text::integer<std::uint8_t>(parts[1]).value_or(0)};
    }
    return found;
}

}  // namespace

std::string_view gpu_vendor(std::string_view resource) {
    if (resource == "nvidia.com/gpu" || resource == "nvidia.com/gpu.shared" ||
        resource.starts_with("nvidia.com/mig-")) {
        return "nvidia";
    }
    if (resource == "gpu.intel.com/i915" || resource == "gpu.intel.com/xe") {
        return "intel";
    }
    return resource == "amd.com/gpu" ? "amd" : "";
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
        if (tells_of_gpus(label.key())) {
            node.labels[std::string(label.key())] = text_of(label);
        }
    }
    nodes.push_back({std::move(node), problem_of(item, tolerations),
                     amounts_of(item["status"]["allocatable"])});
}

void KubernetesState::read_pod(Value item) {
    add(held[text_of(item["spec"]["nodeName"])], requests_of(item["spec"]));
}

void KubernetesState::read_slice(Value item) {
    const Value slice = item["spec"];
    const std::string driver = text_of(slice["driver"]);
    if (dra_vendor(driver).empty()) {
        return;
    }
    const std::string pool = text::concat(driver, "/", text_of(slice["pool"]["name"]));
    const std::uint64_t generation = slice["pool"]["generation"].as_uint().value_or(0);
    generations[pool] = std::max(generations[pool], generation);
    for (const Value device : slice["devices"].items()) {
        if (auto found = read_device(device, driver)) {
            found->key = text::concat(pool, "/", text_of(device["name"]));
            found->pool = pool;
            found->generation = generation;
            const Value node = slice["nodeName"].is_null() ? device["nodeName"] : slice["nodeName"];
            slices[text_of(node)].push_back(std::move(*found));
        }
    }
}

void KubernetesState::read_claim(Value item) {
    for (const Value result : item["status"]["allocation"]["devices"]["results"].items()) {
        if (result["adminAccess"].as_bool() != true) {
            claimed.insert(text::concat(text_of(result["driver"]), "/", text_of(result["pool"]),
                                        "/", text_of(result["device"])));
        }
    }
}

}  // namespace berth::remote
