#include "fleet/kubernetes_plugins.hpp"

#include "catalog/lookup.hpp"
#include "fleet/kubernetes_labels.hpp"
#include "probes/probe.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth::remote {
namespace {

/// A card that HAMi or a similar scheduler shares by memory. berth's jobs request all of that
/// memory.
struct RegisteredCard {
    std::string id{};
    int shares = 0;
    std::string type{};
    std::optional<Bytes> memory{};
    bool healthy = true;
    bool sliced = false;  ///< Whether a job may get only a part, such as a MIG slice.
};

int whole_amount(const Amounts& amounts, const std::string& resource) {
    return static_cast<int>(std::min(amount_of(amounts, resource), 1e9));
}

/// Caps the count at one above the limit, so that Cluster still rejects the node.
int limited(int gpus) {
    return std::min(gpus, static_cast<int>(max_devices_per_node) + 1);
}

std::vector<RegisteredCard> cards_in_json(std::string_view annotation) {
    std::vector<RegisteredCard> cards;
    const json::Document list(annotation);
    for (const json::Value card : list.root().items()) {
        cards.push_back({.id = text_of(card["id"]),
                         .shares = static_cast<int>(card["count"].as_uint(UINT16_MAX).value_or(0)),
                         .type = text_of(card["type"]),
                         .memory = probes::as_bytes(card["devmem"].as_uint(UINT32_MAX), 1_MiB),
                         .healthy = card["health"].as_bool() == true,
                         .sliced = card["mode"].text() == "mig"});
    }
    return cards;
}

/// Records end in a colon. HAMi's are "ID,SHARES,MIB,CORES,TYPE,NUMA,HEALTH[,INDEX,MODE]", and
/// Volcano's "ID,SHARES,BLOCKS,TYPE,HEALTH[,MODE]".
std::vector<RegisteredCard> cards_in_records(std::string_view annotation) {
    std::vector<RegisteredCard> cards;
    for (const std::string_view record : text::split(annotation, ':')) {
        const auto cells = text::split(record, ',');
        if (cells.size() < 5) {
            continue;
        }
        const bool has_cores = text::integer<int>(cells[3]).has_value();
        cards.push_back({.id = std::string(cells[0]),
                         .shares = text::integer<std::uint16_t>(cells[1]).value_or(0),
                         .type = std::string(cells[has_cores ? 4 : 3]),
                         .memory = probes::as_bytes(text::integer<std::uint32_t>(cells[2]), 1_MiB),
                         .healthy = !holds(cells, "false"),
                         .sliced = cells.back() == "mig"});
    }
    return cards;
}

/// Empty if the annotation cannot be read, or was left by a plugin that no longer runs.
std::vector<RegisteredCard> registered_cards(std::string_view annotation, int offered) {
    std::vector<RegisteredCard> cards;
    try {
        cards =
            annotation.starts_with('[') ? cards_in_json(annotation) : cards_in_records(annotation);
    } catch (const Error&) {
        return {};
    }
    std::int64_t shares = 0;
    std::int64_t healthy_shares = 0;
    for (const RegisteredCard& card : cards) {
        shares += card.shares;
        healthy_shares += card.healthy ? card.shares : 0;
    }
    if (offered > 0 && (offered == shares || offered == healthy_shares)) {
        return cards;
    }
    if (offered <= std::ssize(cards)) {
        return {};
    }
    // The cards are shared, but perhaps by another plugin, which would give a job only part of a
    // card.
    std::ranges::for_each(cards, [](RegisteredCard& card) { card.sliced = true; });
    return cards;
}

OfferedGpu offer_card(const RegisteredCard& card, const GpuKind& labelled, Resource resource,
                      const Tenants& tenants) {
    OfferedGpu gpu{.kind = labelled, .resource = std::move(resource)};
    GpuKind& kind = gpu.kind;
    // The type looks like "NVIDIA-Tesla T4". It overrides the labels, which describe only one of
    // the node's kinds of card.
    if (constexpr std::string_view maker = "NVIDIA-"; !card.type.empty()) {
        kind.name = card.type.substr(card.type.starts_with(maker) ? maker.size() : 0);
        kind.model.clear();
        if (catalog::simplify_name(kind.name) != catalog::simplify_name(labelled.name)) {
            kind = {.name = kind.name, .vendor = kind.vendor};
        }
    }
    // Take the smaller size, because the scheduler can be configured to oversubscribe memory.
    if (card.memory > Bytes{} && (!kind.memory || card.memory < kind.memory)) {
        kind.memory = card.memory;
        kind.memory_is_nominal = true;
    }
    if (card.sliced) {
        kind.whole = false;
        kind.memory.reset();
    }
    gpu.uuid = card.id.starts_with("GPU-") ? card.id : "";
    if (!card.healthy) {
        gpu.availability = Availability::offline("its device plugin reports it as unhealthy");
    } else if (tenants.cards.contains(card.id)) {
        gpu.availability = Availability::busy("a pod holds a share of it");
    } else if (!tenants.has_unnamed_gpus) {
        gpu.availability = Availability::free();
    }
    return gpu;
}

/// Alibaba's plugin offers the memory of all cards as one resource, in GiB or in MiB.
std::vector<OfferedGpu> aliyun_gpus(const KubernetesNode& node, const Tenants& tenants) {
    const int cards = limited(whole_amount(node.allocatable, "aliyun.com/gpu-count"));
    const int units = cards > 0 ? whole_amount(node.allocatable, aliyun_resource) / cards : 0;
    std::vector<OfferedGpu> gpus;
    for (int index = 0; index < cards && units > 0; ++index) {
        const RegisteredCard card{
            .id = std::to_string(index),
            .memory = probes::as_bytes(std::optional(units), units < 1024 ? 1_GiB : 1_MiB)};
        gpus.push_back(offer_card(card, labelled_nvidia_card(node.node),
                                  {.name = aliyun_resource, .units = units}, tenants));
        // A pod's memory comes from one card.
        gpus.back().kind.whole = false;
    }
    return gpus;
}

/// The cards of a node that HAMi, Volcano or Alibaba's scheduler manages.
std::vector<OfferedGpu> gpus_shared_by_memory(const KubernetesNode& node, const Tenants& tenants) {
    Resource resource{.name = "nvidia.com/gpu"};
    auto cards = registered_cards(node.hami_cards, whole_amount(node.allocatable, resource.name));
    if (cards.empty()) {
        resource = {.name = volcano_resource, .scheduler = "volcano"};
        cards = registered_cards(node.volcano_cards, whole_amount(node.allocatable, resource.name));
        // Volcano counts memory in blocks, and the node does not report the block size.
        std::ranges::for_each(cards, [](RegisteredCard& card) { card.memory.reset(); });
    }
    if (cards.empty()) {
        return aliyun_gpus(node, tenants);
    }
    const GpuKind labelled = labelled_nvidia_card(node.node);
    std::vector<OfferedGpu> gpus;
    gpus.reserve(cards.size());
    for (const RegisteredCard& card : cards) {
        gpus.push_back(offer_card(card, labelled, resource, tenants));
    }
    return gpus;
}

}  // namespace

std::vector<OfferedGpu> plugin_gpus(const KubernetesNode& node, const Amounts& held,
                                    const Tenants& tenants, int claimed) {
    std::vector<OfferedGpu> gpus = gpus_shared_by_memory(node, tenants);
    const bool lists_nvidia = !gpus.empty();
    for (const auto& entry : node.allocatable) {
        const std::string& resource = entry.first;
        const std::string_view vendor = gpu_vendor(resource);
        const int offered = whole_amount(node.allocatable, resource);
        if (vendor.empty() || offered == 0 || (vendor == "nvidia" && lists_nvidia)) {
            continue;
        }
        const auto [kind, replicas] = read_labels(node.node, resource, offered);
        const auto devices_for = [each = std::int64_t{replicas}](int shares) {
            return limited(static_cast<int>((std::max(shares, 0) + each - 1) / each));
        };
        // Pods do not report which device their shares are on. At least this many devices have a
        // free share.
        const int free = devices_for(offered - whole_amount(held, resource)) - claimed;
        for (int left = devices_for(offered); left > 0 && gpus.size() <= max_devices_per_node;
             --left) {
            const char* holder = replicas > 1 ? "pods hold all its shares" : "a pod holds it";
            gpus.push_back({kind,
                            {resource},
                            left > free ? Availability::busy(holder) : Availability::free()});
        }
    }
    return gpus;
}

}  // namespace berth::remote
