// Reads a Kubernetes cluster: the GPUs that device plugins and DRA drivers offer, minus those that
// pods and claims hold.
#include "core/fields.hpp"
#include "fleet/kubernetes_dra.hpp"
#include "fleet/kubernetes_plugins.hpp"
#include "probes/probe.hpp"
#include "support/format.hpp"

#include <array>
#include <cmath>
#include <mutex>
#include <span>

namespace berth::remote {
namespace {

/// One list of the API, and why it could not be read.
struct Listing {
    std::string path;
    std::function<void(json::Value)> read;
    std::optional<Error> failure{};
};

void read_side_by_side(const Address& address, os::Deadline deadline, std::span<Listing> listings) {
    probes::side_by_side(listings.size(), [&](std::size_t index) {
        try {
            for_each_item(address, listings[index].path, deadline, listings[index].read);
        } catch (const Error& error) {
            listings[index].failure = error;
        }
    });
}

/// Failures are ignored, because most clusters do not serve these rules and few users may list
/// them.
void read_taint_rules(const Address& address, os::Deadline deadline, DraState& dra) {
    std::mutex mutex;
    std::vector<Listing> listings;
    for (const char* version : {"v1", "v1beta2", "v1alpha3"}) {
        listings.push_back({text::concat("/apis/resource.k8s.io/", version, "/devicetaintrules?"),
                            [&](json::Value item) {
                                const std::scoped_lock lock(mutex);
                                dra.read_taint_rule(item);
                            }});
    }
    // Allow half of the remaining time, so that a hang here does not lose the rest of the answer.
    const auto now = os::Clock::now();
    read_side_by_side(address, now + (deadline - now) / 2, listings);
}

class Assembly {
public:
    Assembly(const Address& address, KubernetesState& state, const DraState& dra, bool knows_pods,
             bool knows_claims)
        : cluster_(address, Source::kubernetes),
          state_(state),
          dra_(dra),
          knows_pods_(knows_pods),
          knows_claims_(knows_claims) {}

    Answer run() {
        for (const KubernetesNode& each : state_.nodes) {
            cluster_.add_node(each.node, each.problem);
            add_gpus(each);
            add_cpu(each);
        }
        return cluster_.finish();
    }

private:
    void add_gpus(const KubernetesNode& each) {
        const std::string& node = each.node.name;
        // A node that runs a DRA driver beside a plugin offers the same cards twice.
        std::vector<OfferedGpu> gpus =
            plugin_gpus(each, state_.held[node], state_.tenants[node], dra_.claimed_on(node));
        const bool known =
            (knows_pods_ || gpus.empty()) && (knows_claims_ || !dra_.has_slices_on(node));
        if (gpus.empty()) {
            gpus = dra_.gpus_on(node);
        }
        for (OfferedGpu& gpu : gpus) {
            if (gpu.availability.status == DeviceStatus::available) {
                gpu.availability = known ? room_for_a_pod(each) : Availability{};
            }
            Device& added = cluster_.add_gpu(std::move(gpu.kind), gpu.resource, gpu.availability,
                                             {gpu.resource.name});
            check_length(gpu.uuid);
            set_fact(added, added.uuid, probes::non_empty(gpu.uuid), Source::kubernetes);
        }
    }

    Availability room_for_a_pod(const KubernetesNode& each) {
        const bool is_full = each.allocatable.contains("pods") &&
                             state_.tenants[each.node.name].pods >= each.allocatable.at("pods");
        return is_full ? Availability::busy("its node has reached its limit of pods")
                       : Availability::free();
    }

    void add_cpu(const KubernetesNode& each) {
        const Amounts& held = state_.held[each.node.name];
        const auto bytes = [](double amount) {
            return Bytes{static_cast<std::uint64_t>(std::min(std::ceil(amount), 0x1p62))};
        };
        HostMemory memory;
        if (const double total = amount_of(each.allocatable, "memory"); total > 0) {
            memory.total = bytes(total);
        }
        if (knows_pods_) {
            memory.allocated = bytes(amount_of(held, "memory"));
        }
        // Round to thousandths, as the scheduler does, because a sum of doubles is slightly
        // inexact.
        const double cpus = amount_of(each.allocatable, "cpu");
        const bool is_full = std::round((cpus - amount_of(held, "cpu")) * 1000) <= 0;
        cluster_.add_cpu(
            static_cast<int>(std::min(std::ceil(cpus), 1e6)), memory,
            is_full ? Availability::busy("pods hold every CPU") : room_for_a_pod(each));
    }

    Cluster cluster_;
    KubernetesState& state_;
    const DraState& dra_;
    bool knows_pods_;
    bool knows_claims_;
};

}  // namespace

Answer ask_kubernetes(const Address& address, os::Deadline deadline) {
    KubernetesState state;
    DraState dra;
    std::array listings{
        Listing{"/api/v1/nodes?",
                [&](json::Value item) { state.read_node(item, address.tolerations); }},
        Listing{"/api/v1/pods?fieldSelector=status.phase!=Succeeded,status.phase!=Failed&",
                [&](json::Value item) { state.read_pod(item); }},
        Listing{"/apis/resource.k8s.io/v1/resourceslices?",
                [&](json::Value item) { dra.read_slice(item); }},
        Listing{"/apis/resource.k8s.io/v1/resourceclaims?",
                [&](json::Value item) { dra.read_claim(item); }}};
    read_side_by_side(address, deadline, listings);
    const auto& [nodes, pods, slices, claims] = listings;
    if (nodes.failure) {
        throw Error(*nodes.failure);
    }
    if (dra.has_slices()) {
        read_taint_rules(address, deadline, dra);
    }
    Answer answer = Assembly(address, state, dra, !pods.failure, !claims.failure).run();
    Inventory& first = answer.front().inventory;
    for (const Listing& listing : listings) {
        // A cluster before 1.34 has no DRA, and claims matter only where there are slices.
        if (listing.failure && listing.failure->code() != ErrorCode::unsupported &&
            (&listing != &claims || dra.has_slices())) {
            first.complete = false;
            first.diagnostics.push_back(
                {"kubernetes", Level::warning, "partly_read",
                 text::format("{} cannot be listed: {}",
                              os::name_of(text::cut(listing.path, '?').first),
                              listing.failure->what()),
                 "berth needs to list nodes, pods, resourceslices and resourceclaims"});
        }
    }
    return answer;
}

}  // namespace berth::remote
