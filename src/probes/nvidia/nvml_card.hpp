// Reads one card, or one MIG slice, through NVML. Any getter may be missing or refuse.
#pragma once

#include "drivers/nvml.hpp"
#include "probes/probe.hpp"

namespace berth::probes::nvidia {

/// In the form of Device::pci.
std::string address_of(const drivers::nvml::PciInfo& pci);

class NvmlCard {
public:
    NvmlCard(const drivers::nvml::Api& api, drivers::nvml::Handle handle)
        : api_(api), handle_(handle) {}

    void read_card(Device& card);

    /// Empty for a card that is not in MIG mode.
    std::optional<std::vector<Device>> read_slices(const Device& card);

    /// After read_slices(): whether MIG mode will be switched on or off at the next reset.
    [[nodiscard]] bool has_pending_mig_mode() const { return mig_mode_ != pending_mig_mode_; }

    /// An error that affects the whole card rather than one getter, or success.
    [[nodiscard]] drivers::nvml::Result fault() const { return fault_; }

private:
    template <class Function, class... Arguments>
    bool call(Function* function, Arguments... arguments);

    template <class Value, class Function, class... Arguments>
    std::optional<Value> get(Function* function, Arguments... arguments);

    std::optional<std::string> get_text(drivers::nvml::TextGetter* function);
    bool add_processes(drivers::nvml::ProcessGetter* function, bool compute,
                       std::vector<Process>& processes);

    void read_identity(Device& device);
    void read_memory(Memory& memory);
    void read_design(Device& device);
    void read_metrics(Metrics& metrics);
    void read_errors(Device& card);
    void read_processes(Device& device);
    Device read_slice(const Device& card);

    const drivers::nvml::Api& api_;
    drivers::nvml::Handle handle_;
    drivers::nvml::Result fault_ = drivers::nvml::success;
    unsigned mig_mode_ = 0;
    unsigned pending_mig_mode_ = 0;
};

}  // namespace berth::probes::nvidia
