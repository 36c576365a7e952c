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

/// Whether the device's memory comes out of the host's. An integrated GPU that lives on its
/// firmware carve-out is unified, but takes nothing that the host could use.
bool draws_on_host(const Device& device);

inline bool has_compute_process(const Device& device) {
    return device.processes && std::ranges::any_of(*device.processes, &Process::compute);
}

/// Whether more of a GPU's own memory is in use than a desktop takes: over 4 GiB and a quarter of
/// it, or over half of it. A container may show no process for that use.
bool is_largely_used(const Device& device, std::optional<Bytes> used);

/// Null where it is unknown how the two are joined.
const Link* find_link(const Device& from, const Device& to);

/// NVLink or XGMI.
inline bool is_direct(const Link& link) {
    return link.kind <= LinkKind::xgmi;
}

/// "python (pid 4312) of alice".
std::string describe(const Process& process);

/// The compute process, or else the process, that uses most of the device. Null if none is listed.
const Process* largest_process(const Device& device);

/// As in the tables: "cuda:1", with its node if that is another machine.
std::string name_in_reason(const Device& device);

/// The name, or the id where there is none.
const std::string& label(const Device& device);

/// Adds the accelerator in its place, so that the native one stays first.
void add_accelerator(std::vector<Accelerator>& accelerators, Accelerator accelerator);

}  // namespace berth
