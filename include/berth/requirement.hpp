// What a job needs.
#pragma once

#include <berth/device.hpp>
#include <berth/model.hpp>

#include <optional>
#include <string>
#include <vector>

namespace berth {

/// Every member that is set must hold. An unknown fact never meets one.
struct Requirement {
    std::optional<Accelerator> accelerator{};  ///< Unset is any; `none` is the CPU.
    std::optional<Bytes> vram{};               ///< Available on each GPU. A CPU never meets it.
    std::vector<Capability> capabilities{};
    std::vector<std::string> runtimes{};
    std::vector<Feature> features{};
    std::optional<int> count{};         ///< GPUs on one node, with one accelerator in common.
    std::optional<Bytes> total_vram{};  ///< Over the chosen GPUs; without `count`, the fewest.
    std::optional<Bytes> ram{};         ///< Host memory available on the device's node.
    std::optional<ComputeCapability> min_compute_capability{};
    Location location{};
    Policy policy{};
    std::vector<std::string> only{};  ///< Ids, id prefixes, "cuda:1", "cpu", PCI addresses, names.
    std::vector<std::string> exclude{};
    std::optional<Model> model{};  ///< Room to run it now, as fit() would place it.
    VisibleAs visible_as{};        ///< The form of the variables that pin a process to the choice.
    bool linked = false;           ///< Every pair of the chosen GPUs is joined by NVLink or XGMI.

    friend bool operator==(const Requirement&, const Requirement&) = default;
};

}  // namespace berth
