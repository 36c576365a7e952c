// What a job needs.
#pragma once

#include <berth/device.hpp>
#include <berth/model.hpp>

#include <optional>
#include <string>
#include <vector>

namespace berth {

/// A device must satisfy every member that is set. An unknown fact never satisfies one.
struct Requirement {
    std::optional<Accelerator> accelerator{};  ///< Unset means any. `none` means the CPU.
    std::optional<Bytes> vram{};  ///< Memory available on each GPU. This rules out the CPU.
    std::vector<Capability> capabilities{};
    std::vector<std::string> runtimes{};
    std::vector<Feature> features{};
    /// The number of GPUs, all on one node and with a common accelerator.
    std::optional<int> count{};
    /// Summed over the chosen GPUs. Without `count`, as few as possible are chosen.
    std::optional<Bytes> total_vram{};
    std::optional<Bytes> ram{};  ///< Host memory available on the device's node.
    std::optional<ComputeCapability> min_compute_capability{};
    Location location{};
    Policy policy{};
    std::vector<std::string> only{};  ///< Ids, id prefixes, "cuda:1", "cpu", PCI addresses, names.
    std::vector<std::string> exclude{};
    std::optional<Model> model{};  ///< A model that must fit now, placed as fit() would place it.
    VisibleAs visible_as{};        ///< Whether the visibility variables use indices or UUIDs.
    bool linked = false;  ///< Every pair of chosen GPUs must be connected by NVLink or XGMI.

    friend bool operator==(const Requirement&, const Requirement&) = default;
};

}  // namespace berth
