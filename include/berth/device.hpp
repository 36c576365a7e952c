// A device and its facts. Members are plain values, named after their JSON keys. An empty optional
// or an empty name means that the fact is unknown. docs/facts.md has the rules.
#pragma once

#include <berth/bytes.hpp>
#include <berth/enums.hpp>

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

struct ComputeCapability {
    int major{};
    int minor{};

    friend auto operator<=>(const ComputeCapability&, const ComputeCapability&) = default;
};

/// Parses "8.6", "8" or "sm_86". Throws Error.
[[nodiscard]] ComputeCapability parse_compute_capability(std::string_view text);
[[nodiscard]] std::string to_string(ComputeCapability capability);

struct Memory {
    std::optional<Bytes> total_bytes{};
    std::optional<Bytes> used_bytes{};
    std::optional<Bytes> reserved_bytes{};  ///< Kept by the driver; not part of `used_bytes`.
    std::optional<Bytes> free_bytes{};
    std::optional<Bytes> leased_bytes{};
    /// Free memory minus what leases have reserved but not yet used.
    std::optional<Bytes> available_bytes{};
    /// The largest single buffer, if the driver limits it.
    std::optional<Bytes> max_allocation_bytes{};
    std::optional<bool> unified{};
    std::optional<Bytes> dedicated_bytes{};  ///< What firmware sets aside for an integrated GPU.
    std::optional<bool> ecc{};
    std::optional<std::string> type{};  ///< "GDDR6X", "HBM3".
    std::optional<int> bus_width_bits{};
    std::optional<int> clock_mhz{};
    std::optional<std::uint64_t> bandwidth_bytes_per_second{};

    /// The fraction of total memory in use.
    [[nodiscard]] std::optional<double> used_ratio() const;

    friend bool operator==(const Memory&, const Memory&) = default;
};

struct Metrics {
    std::optional<double> utilization_ratio{};
    /// The fraction of time that memory is read or written, not how full it is.
    std::optional<double> memory_utilization_ratio{};
    std::optional<double> temperature_c{};
    std::optional<double> throttle_temperature_c{};
    std::optional<double> max_temperature_c{};
    std::optional<bool> near_thermal_limit{};
    std::optional<double> power_w{};
    std::optional<double> power_limit_w{};
    std::optional<int> clock_mhz{};
    std::optional<int> memory_clock_mhz{};
    std::optional<bool> throttling{};
    std::optional<std::string> throttle_reason{};
    std::optional<double> energy_j{};  ///< Since the driver was loaded.

    friend bool operator==(const Metrics&, const Metrics&) = default;
};

/// The errors with one Xid code that NVIDIA's driver reported while berth was watching.
struct Xid {
    int code{};
    int count{};
    std::string last_at{};  ///< RFC 3339, in UTC.

    friend bool operator==(const Xid&, const Xid&) = default;
};

/// Hardware faults. `berth doctor` explains them.
struct Errors {
    std::optional<std::uint64_t> uncorrected_ecc{};  ///< Since the driver was loaded.
    std::optional<std::uint64_t> lifetime_uncorrected_ecc{};
    /// A faulty memory row stays in use until the GPU is reset.
    std::optional<bool> row_remap_pending{};
    std::optional<bool> row_remap_failed{};  ///< A faulty row could not be replaced.
    std::optional<std::vector<Xid>> xids{};  ///< Only a Watcher reports these.

    friend bool operator==(const Errors&, const Errors&) = default;
};

/// The results of the last `berth bench` on this device, with this driver.
struct Measured {
    std::optional<std::uint64_t> read_bytes_per_second{};
    std::optional<std::uint64_t> copy_bytes_per_second{};  ///< Bytes read plus bytes written.
    std::optional<std::uint64_t> fp32_flops{};
    std::optional<std::uint64_t> fp64_flops{};

    friend bool operator==(const Measured&, const Measured&) = default;
};

/// Facts about the whole processor. In contrast, the device's `compute_units` and `memory` count
/// only what this process may use.
struct Cpu {
    std::optional<int> packages{};
    std::optional<int> cores{};
    std::optional<int> threads{};
    std::optional<int> numa_nodes{};
    std::optional<double> quota{};           ///< The cgroup's limit, in CPUs.
    std::optional<Bytes> l1d_cache_bytes{};  ///< Caches are summed over all their instances.
    std::optional<Bytes> l1i_cache_bytes{};
    std::optional<Bytes> l2_cache_bytes{};
    std::optional<Bytes> l3_cache_bytes{};
    std::optional<Bytes> host_memory_bytes{};

    friend bool operator==(const Cpu&, const Cpu&) = default;
};

/// A process on a GPU. Inside a container, `pid` may be the process's id on the host.
struct Process {
    int pid{};
    std::optional<std::string> name{};
    std::optional<Bytes> used_bytes{};
    bool compute{};  ///< False for a graphics-only process.
    std::optional<std::string> user{};
    std::optional<bool> leased{};        ///< Whether it runs under a lease.
    std::optional<std::string> lease{};  ///< That lease's id.

    friend bool operator==(const Process&, const Process&) = default;
};

/// The connection from one GPU to another GPU of the same node.
struct Link {
    std::string to{};  ///< The other GPU's id.
    LinkKind kind{};
    std::optional<int> count{};  ///< The number of NVLink or XGMI links.

    friend bool operator==(const Link&, const Link&) = default;
};

/// Yes, no or unknown, for each feature. Device::supports() is the simpler way to check one.
class Features {
public:
    std::optional<bool>& operator[](Feature feature) {
        return values_[static_cast<std::size_t>(feature)];
    }
    const std::optional<bool>& operator[](Feature feature) const {
        return values_[static_cast<std::size_t>(feature)];
    }

    friend bool operator==(const Features&, const Features&) = default;

private:
    std::array<std::optional<bool>, static_cast<std::size_t>(Feature::sme) + 1> values_{};
};

/// Where each fact of a device came from.
class Sources {
public:
    /// Takes the fact's JSON key: "cores", "memory.total_bytes".
    [[nodiscard]] std::optional<Source> find(std::string_view key) const;

    friend bool operator==(const Sources&, const Sources&) = default;

private:
    friend class Field;
    std::array<std::optional<Source>, 144> by_field_{};
};

/// The identity of a device, for sets and maps. It does not change after a reboot, or when devices
/// are reordered.
struct DeviceKey {
    std::string node{};
    std::string id{};

    friend auto operator<=>(const DeviceKey&, const DeviceKey&) = default;
};

struct Device {
    std::string id{};
    std::string node{};
    std::optional<Location> location{};
    std::string name{};
    std::optional<std::string> vendor{};
    std::optional<DeviceType> type{};
    std::vector<Accelerator> accelerators{};  ///< The vendor's native accelerator comes first.
    /// Its indices in this process, after visibility variables apply.
    std::map<Accelerator, int> ordinals{};
    std::optional<DeviceStatus> status{};
    std::optional<std::string> status_reason{};
    std::optional<std::string> hidden_by{};  ///< The visibility variable that hides it.
    /// Whether the driver allows only one process at a time.
    std::optional<bool> single_process{};

    std::optional<std::string> pci{};
    /// "vendor:device:revision" in hex. The revision is optional.
    std::optional<std::string> pci_id{};
    std::optional<std::string> uuid{};
    std::optional<std::string> luid{};    ///< The Windows adapter id, in hex. It changes on reboot.
    std::optional<std::string> parent{};  ///< For a partition, the id of its card.
    std::optional<std::string> partition{};  ///< The partition's number on that card.
    std::optional<int> driver_index{};       ///< Its index in the vendor's visibility variable.
    std::optional<std::string> driver{};
    std::optional<std::string> driver_version{};
    /// The newest CUDA version that the driver supports.
    std::optional<std::string> cuda_version{};
    std::optional<int> numa_node{};
    std::optional<int> link_width{};
    std::optional<int> max_link_width{};

    std::optional<std::string> architecture{};
    std::optional<ComputeCapability> compute_capability{};
    std::optional<std::string> gfx_target{};
    std::optional<int> compute_units{};
    std::optional<int> cores{};
    std::optional<int> tensor_units{};
    std::optional<int> ray_tracing_units{};
    std::optional<int> clock_mhz{};
    std::optional<std::uint64_t> fp32_flops{};
    std::optional<std::uint64_t> fp64_flops{};
    std::optional<std::uint64_t> fp16_matrix_flops{};  ///< Dense, with FP32 accumulation.
    std::optional<int> warp_size{};
    std::optional<int> preferred_block_multiple{};
    std::optional<int> max_threads_per_block{};
    std::optional<int> max_threads_per_unit{};
    std::optional<int> max_blocks_per_unit{};
    std::optional<int> registers_per_unit{};
    std::optional<Bytes> shared_memory_per_block_bytes{};
    std::optional<Bytes> shared_memory_per_block_opt_in_bytes{};
    std::optional<Bytes> shared_memory_per_unit_bytes{};
    std::optional<Bytes> l2_cache_bytes{};

    Memory memory{};
    Features features{};
    Metrics metrics{};
    Measured measured{};
    Cpu cpu{};
    std::optional<std::vector<Process>> processes{};
    std::vector<std::string> runtimes{};
    std::vector<Capability> capabilities{};
    Sources sources{};
    std::optional<std::vector<Link>> links{};  ///< A GPU whose link is unknown is left out.
    std::optional<std::string> local_cpus{};   ///< The CPUs closest to the device: "0-23,48-71".
    std::optional<int> lease_count{};          ///< The number of leases on the device.
    Errors errors{};

    [[nodiscard]] DeviceKey key() const { return {node, id}; }

    /// Whether the device can take work. A sleeping device can: it wakes when it is used.
    [[nodiscard]] bool usable() const {
        return status == DeviceStatus::available || status == DeviceStatus::sleeping;
    }

    /// False if the feature is absent or unknown.
    [[nodiscard]] bool supports(Feature feature) const { return features[feature].value_or(false); }

    /// Takes the feature's name. An unknown name throws an Error that lists the valid names.
    [[nodiscard]] bool supports(std::string_view feature) const {
        return supports(parse<Feature>(feature));
    }

    [[nodiscard]] bool reachable_by(Accelerator accelerator) const;

    /// Whether the device is exactly this product. `model` is a name or an alias, optionally with a
    /// memory size: "rtx 2000 ada", "RTX 3060 12GB". Case, spaces and the vendor's name are
    /// ignored.
    [[nodiscard]] bool is_model(std::string_view model) const;

    /// Its name, vendor and type: "Tesla T4 (nvidia gpu)".
    [[nodiscard]] std::string description() const;

    friend bool operator==(const Device&, const Device&) = default;
};

}  // namespace berth

template <>
struct std::hash<berth::DeviceKey> {
    std::size_t operator()(const berth::DeviceKey& key) const noexcept {
        const std::hash<std::string> hash_text;
        return (hash_text(key.node) * 31) ^ hash_text(key.id);
    }
};
