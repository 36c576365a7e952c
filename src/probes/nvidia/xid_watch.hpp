// The Xid errors that the driver raises while one NVML session is open.
#pragma once

#include "drivers/nvml_events.hpp"
#include "probes/probe.hpp"

#include <map>

namespace berth::probes::nvidia {

/// Each of its reports is a device with only `pci` and `errors.xids`.
class XidWatch {
public:
    /// NVML must be initialised.
    XidWatch();

    /// Starts watching a card. If that succeeds, reports an empty list of errors for it.
    void watch(const ProbeContext& context, drivers::nvml::Handle card, const std::string& pci);

    /// Reports the errors since the last call, without waiting.
    void report_new(const ProbeContext& context);

private:
    drivers::nvml::EventApi api_;
    drivers::nvml::EventSet set_ = nullptr;
    bool delivers_ = true;  ///< False while asking for events fails.

    /// A card that has fallen off the bus can no longer be asked for its address.
    std::map<drivers::nvml::Handle, std::string> addresses_;
};

}  // namespace berth::probes::nvidia
