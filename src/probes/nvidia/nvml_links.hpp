// How NVIDIA cards are connected to each other and to the CPUs.
#pragma once

#include "drivers/nvml.hpp"
#include "probes/probe.hpp"

namespace berth::probes::nvidia {

struct AnsweredCard {
    drivers::nvml::Handle handle;
    std::string pci;
    std::string identity;  ///< Changes with the card and with its driver.
};

/// Reports each card's NVLinks, and any facts about its PCIe position that sysfs lacks.
void report_links(const ProbeContext& context, const drivers::nvml::Api& api,
                  std::span<const AnsweredCard> cards);

}  // namespace berth::probes::nvidia
