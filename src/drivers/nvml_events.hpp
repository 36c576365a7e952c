// NVML's events, which berth uses for Xid errors. tests/abi checks this against nvml.h.
#pragma once

#include "drivers/nvml.hpp"

namespace berth::drivers::nvml {

inline constexpr unsigned long long event_xid = 0x08;
inline constexpr Result no_event = 10;

using EventSet = struct OpaqueEventSet*;

struct Event {
    Handle device;
    unsigned long long type;
    unsigned long long data;  ///< The Xid's code.
    unsigned gpu_instance;
    unsigned compute_instance;
};

struct EventApi {
    Result (*create_set)(EventSet*);
    Result (*register_events)(Handle, unsigned long long, EventSet);
    Result (*wait)(EventSet, Event*, unsigned milliseconds);

    std::string problem;  ///< Why these cannot be used, or empty.
};

EventApi load_events();

}  // namespace berth::drivers::nvml
