// Questions about a device that several stages ask.
#pragma once

#include <berth/facts.hpp>

#include <algorithm>

namespace berth {

inline bool is_cpu(const Device& device) {
    return device.type == DeviceType::cpu;
}

inline bool is_gpu(const Device& device) {
    return device.type == DeviceType::gpu;
}

bool is_mig_slice(const Device& device);

/// Whether the device's memory comes out of the host's. An integrated GPU that uses only its
/// firmware carve-out is unified, but takes no memory that the host could use.
bool draws_on_host(const Device& device);

inline bool has_compute_process(const Device& device) {
    return device.processes && std::ranges::any_of(*device.processes, &Process::compute);
}

/// Whether more of a GPU's own memory is in use than a desktop takes: either over half, or both
/// over 4 GiB and over a quarter. In a container, the process that uses it may be invisible.
bool is_largely_used(const Device& device, std::optional<Bytes> used);

/// Null if the connection between the two devices is unknown.
const Link* find_link(const Device& from, const Device& to);

/// NVLink or XGMI.
inline bool is_direct(const Link& link) {
    return link.kind <= LinkKind::xgmi;
}

/// "python (pid 4312) of alice".
std::string describe(const Process& process);

/// The process that uses the most memory, preferring compute processes. Null if none is listed.
const Process* largest_process(const Device& device);

/// As in the tables: "cuda:1", with its node if that is another machine.
std::string name_in_reason(const Device& device);

/// The name, or the id where there is none.
const std::string& label(const Device& device);

/// Inserts the accelerator in order, so that the native accelerator stays first.
void add_accelerator(std::vector<Accelerator>& accelerators, Accelerator accelerator);

}  // namespace berth
