// What discovery found.
#pragma once

#include <berth/device.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace berth {

/// A model that a runtime has stored.
struct RuntimeModel {
    std::string name{};
    std::optional<Bytes> size_bytes{};
    std::optional<bool> loaded{};

    friend bool operator==(const RuntimeModel&, const RuntimeModel&) = default;
};

/// Software that runs models: ollama, llama.cpp, onnx, python, torch, jax or vllm.
struct Runtime {
    std::string name{};
    std::string node{};
    std::optional<std::string> version{};
    std::optional<bool> running{};  ///< Unknown for a library, which has no process of its own.
    std::optional<std::string> path{};
    std::optional<std::string> url{};
    std::vector<Accelerator> accelerators{};  ///< What it was built for.
    std::optional<std::string> build{};       ///< The toolkit it was built with: "cuda 12.4".
    std::optional<std::vector<RuntimeModel>> models{};

    friend bool operator==(const Runtime&, const Runtime&) = default;
};

struct Node {
    std::string name{};
    std::optional<std::string> url{};
    std::optional<DeviceStatus> status{};
    std::optional<std::string> status_reason{};
    std::optional<std::string>
        version{};  ///< The version of the berth, Ollama, Slurm or kubelet that answered.
    /// Identifies the machine, whichever address it is reached at.
    std::optional<std::string> machine{};
    std::map<std::string, std::string> labels{};  ///< The node's labels in its cluster's scheduler.

    friend bool operator==(const Node&, const Node&) = default;
};

/// What a lease reserves on one device. Host memory is listed under the CPU.
struct LeasedDevice {
    std::string id{};
    bool exclusive{};  ///< Whether it has the whole device.
    Bytes promised_bytes{};
    std::optional<Bytes> used_bytes{};  ///< Empty if berth cannot tell how much this lease uses.

    [[nodiscard]] bool overdrawn() const {
        return !exclusive && promised_bytes != Bytes{} && used_bytes > promised_bytes;
    }

    friend bool operator==(const LeasedDevice&, const LeasedDevice&) = default;
};

/// A lease that is held, or a request that is waiting for one.
struct LeaseRecord {
    std::string id{};
    std::string node{};
    std::optional<LeaseState> state{};
    std::string user{};
    std::optional<std::string> label{};
    std::optional<std::string> command{};  ///< The program's name, without its arguments.
    /// For display only. berth never uses it to tell if the holder is alive.
    std::optional<int> pid{};
    std::optional<std::string> parent{};  ///< For a nested lease, the id of the enclosing lease.
    std::optional<double> age_seconds{};  ///< How long the lease has been held, or has waited.
    std::string need{};                   ///< The requirement, as text.
    std::vector<LeasedDevice> devices{};
    std::optional<std::string> job{};  ///< Its submitted job: "12.3", or "12" while the job waits.
    std::optional<int> place{};        ///< A waiter's position in its node's queue, starting at 1.

    friend bool operator==(const LeaseRecord&, const LeaseRecord&) = default;
};

/// Something that went wrong or deserves notice, with what to do about it.
struct Diagnostic {
    std::string source{};
    Level level{};
    std::string code{};  ///< For scripts: "timed_out", "driver_mismatch".
    std::string message{};
    std::string hint{};

    friend bool operator==(const Diagnostic&, const Diagnostic&) = default;
};

struct Inventory {
    bool complete = true;  ///< False if a source timed out or crashed. Devices may then be missing.
    std::optional<std::string> observed_at{};  ///< RFC 3339, in UTC.
    std::vector<Device> devices{};             ///< Includes unusable devices.
    std::vector<Runtime> runtimes{};
    std::vector<Node> nodes{};
    std::vector<Diagnostic> diagnostics{};
    std::vector<LeaseRecord> leases{};  ///< Held leases first, then waiters in queue order.

    friend bool operator==(const Inventory&, const Inventory&) = default;
};

}  // namespace berth
