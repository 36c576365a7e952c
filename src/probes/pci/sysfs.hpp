// What the kernel says of PCI devices, for each probe that needs it. Nothing here wakes one.
#pragma once

#include <berth/device.hpp>

#include "os/machine.hpp"

#include <cstdint>

namespace berth::probes::pci {

inline constexpr std::uint32_t vendor_amd = 0x1002;
inline constexpr std::uint32_t vendor_intel = 0x8086;
inline constexpr std::uint32_t vendor_nvidia = 0x10de;

struct Function {
    std::string address{};
    std::string folder{};
    std::optional<std::uint16_t> vendor{};
    std::optional<std::uint16_t> device{};
    std::optional<std::uint8_t> revision{};
    std::optional<std::string> driver{};
    bool is_display = false;  ///< A display or 3D controller, rather than a processing accelerator.
    bool asleep = false;
};

/// The display, 3D and accelerator functions, in the order of their addresses.
std::vector<Function> compute_functions(const os::Machine& machine);

/// The functions that are bound to this kernel driver.
std::vector<Function> functions_of_driver(const os::Machine& machine, const std::string& driver);

std::optional<int> numa_node_of(const os::Machine& machine, const std::string& address);

/// Instinct cards are in the class of accelerators, but are GPUs in every other way.
bool is_gpu(const Function& function);

/// Whether any of them is a sleeping GPU that a probe should avoid waking.
bool any_asleep(const std::vector<Function>& functions);

/// Sets the card's status. If this process cannot open its render node, sets only the reason.
void read_status(const os::Machine& machine, const Function& card, Device& device);

/// "nvidia", "amd", "intel" and so on, or the number in hex.
std::string vendor_name(std::uint32_t vendor);

/// The form of Device::pci_id.
std::string format_id(std::uint32_t vendor, std::uint32_t device,
                      std::optional<std::uint8_t> revision = {});

}  // namespace berth::probes::pci
