// Builds devices from a scheduler's data, which has counts and types but no measurements.
#pragma once

#include "fleet/answer.hpp"
#include "fleet/slurm_control.hpp"

namespace berth::remote {

inline constexpr std::size_t max_cluster_devices = 200'000;

/// What a scheduler reports about one kind of GPU on one node.
struct GpuKind {
    std::string name{};
    std::string vendor{};
    std::optional<Bytes> memory{};
    std::optional<ComputeCapability> compute_capability{};
    std::string model{};  ///< The card's product name, if that differs from `name`.

    /// False for a slice or share of a card. The card's figures do not apply to it, and it is
    /// never combined with another GPU.
    bool whole = true;

    /// If above 1, the GPU has 1/`parts` of the card's memory.
    int parts = 1;

    /// Whether `memory` may be rounded up or scaled. If so, it is capped at the catalog's size.
    bool memory_is_nominal = false;

    friend auto operator<=>(const GpuKind&, const GpuKind&) = default;
};

/// Whether the scheduler would hand out a device now.
struct Availability {
    std::optional<DeviceStatus> status{};
    std::string reason = "it is unknown whether a job holds it";

    static Availability free() { return {DeviceStatus::available, ""}; }
    static Availability busy(std::string why) { return {DeviceStatus::busy, std::move(why)}; }
    static Availability offline(std::string why) { return {DeviceStatus::offline, std::move(why)}; }
};

/// A node's memory. Unknown values are empty.
struct HostMemory {
    std::optional<Bytes> total{};
    std::optional<Bytes> reserved{};  ///< For the system, and never given to a job.
    std::optional<Bytes> allocated{};

    [[nodiscard]] std::optional<Bytes> available() const;
};

/// Builds the members of one cluster.
class Cluster {
public:
    Cluster(const Address& address, Source source) : gpus_(address.gpus), source_(source) {}

    /// Devices added afterwards belong to this node. If `problem` is not empty, the node and its
    /// devices are offline.
    Member& add_node(Node node, const std::string& problem);

    void add_cpu(int threads, const HostMemory& memory, const Availability& availability);

    /// `aliases` are further keys to try in the user's tables.
    Device& add_gpu(GpuKind kind, Resource resource, const Availability& availability,
                    const std::vector<std::string_view>& aliases = {});

    /// Throws Error if no node was added.
    Answer finish();

private:
    Device& add(Device device, const Availability& availability);
    [[nodiscard]] Device describe(const GpuKind& kind, const std::string& model,
                                  std::optional<Bytes> stated) const;

    std::shared_ptr<const GpuTable> gpus_;
    Source source_;
    Answer members_;
    std::size_t devices_ = 0;
    std::map<std::tuple<GpuKind, std::string, std::optional<Bytes>>, Device> described_;
};

/// Reads the output of `sinfo` in the format that ask_slurm() gives it. Throws Error.
Answer read_sinfo(const Address& address, std::string_view output,
                  const SlurmDetails& details = {});

}  // namespace berth::remote
