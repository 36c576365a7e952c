// What discovery found.
#pragma once

#include <berth/device.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace berth {

/// A model that a runtime holds.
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
        version{};  ///< Of the berth, Ollama, Slurm or kubelet that answered.
    std::optional<std::string> machine{};  ///< The same for one machine, however it is reached.
    std::map<std::string, std::string> labels{};  ///< What a cluster's scheduler knows it by.

    friend bool operator==(const Node&, const Node&) = default;
};

/// A lease's part of one device. Host memory is a part of the CPU.
struct LeasedDevice {
    std::string id{};
    bool exclusive{};  ///< Whether it has the whole device.
    Bytes promised_bytes{};
    std::optional<Bytes> used_bytes{};  ///< Unknown where use cannot be attributed.

    [[nodiscard]] bool overdrawn() const {
        return !exclusive && promised_bytes != Bytes{} && used_bytes > promised_bytes;
    }

    friend bool operator==(const LeasedDevice&, const LeasedDevice&) = default;
};

/// A holder of a lease, or a waiter for one.
struct LeaseRecord {
    std::string id{};
    std::string node{};
    std::optional<LeaseState> state{};
    std::string user{};
    std::optional<std::string> label{};
    std::optional<std::string> command{};  ///< The program's name, without its arguments.
    std::optional<int> pid{};              ///< For people. Liveness never depends on it.
    std::optional<std::string> parent{};   ///< The lease that this one is a part of.
    std::optional<double> age_seconds{};   ///< How long it has held, or waited.
    std::string need{};                    ///< In words.
    std::vector<LeasedDevice> devices{};
    std::optional<std::string>
        job{};  ///< The submitted job that it is for: "12.3", or "12" while it waits.
    std::optional<int> place{};  ///< A waiter's, in the queue of its node, from 1.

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
    bool complete = true;  ///< False if a source timed out or crashed, so that a "no" may be wrong.
    std::optional<std::string> observed_at{};  ///< RFC 3339, in UTC.
    std::vector<Device> devices{};             ///< All of them, usable or not.
    std::vector<Runtime> runtimes{};
    std::vector<Node> nodes{};
    std::vector<Diagnostic> diagnostics{};
    std::vector<LeaseRecord> leases{};  ///< Holders, then waiters in their order.

    friend bool operator==(const Inventory&, const Inventory&) = default;
};

}  // namespace berth
