// The order of the devices that meet a need. docs/placement.md states it.
#pragma once

#include <berth/device.hpp>

namespace berth::placement {

/// By processes, whether or not they have a lease.
enum class Use : std::uint8_t { none, some_process, much_memory };

Use use_of(const Device& device, bool has_compute_process, std::optional<Bytes> used);

/// How much of a device others have left.
struct Occupancy {
    std::optional<Bytes> available{};
    int leases = 0;
    Use use = Use::none;
};

/// As the device's own facts say.
Occupancy occupancy_of(const Device& device);

/// A device with its rank, worked out once. The better of two is the lesser.
struct Candidate {
    Candidate(const Device& ranked, Policy policy)
        : Candidate(ranked, policy, occupancy_of(ranked)) {}
    Candidate(const Device& ranked, Policy policy, const Occupancy& occupancy);

    const Device* device;
    double fit;       ///< What pack and spread go by; 0 under fastest.
    double discount;  ///< The share of its speed that load, health and distance leave.
    double speed;     ///< After the discount; 0 where unknown.
    Bytes available;
    Bytes total;
    int tier;  ///< GPU, CPU, then what no program is likely to reach.
    std::uint16_t leases;
    Use use;
    bool integrated;

    [[nodiscard]] bool is_idle() const { return leases == 0 && use == Use::none; }

    friend bool operator<(const Candidate& left, const Candidate& right);
};

/// Whether only their order tells them apart.
bool are_equal(const Candidate& one, const Candidate& other);

/// Why the policy put the winner before the runner-up, as a clause.
std::string explain_rank(const Candidate& winner, const Candidate& runner_up, Policy policy);

}  // namespace berth::placement
