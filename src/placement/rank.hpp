// Ranks the devices that meet a need. docs/choosing.md describes the order.
#pragma once

#include <berth/device.hpp>

namespace berth::placement {

/// How processes are using a device, with or without a lease.
enum class Use : std::uint8_t { none, some_process, much_memory };

Use use_of(const Device& device, bool has_compute_process, std::optional<Bytes> used);

/// How much of a device others have left.
struct Occupancy {
    std::optional<Bytes> available{};
    int leases = 0;
    Use use = Use::none;
};

/// Reads the occupancy from the device's own facts.
Occupancy occupancy_of(const Device& device);

/// A device with its precomputed rank. The better candidate compares less.
struct Candidate {
    Candidate(const Device& ranked, Policy policy)
        : Candidate(ranked, policy, occupancy_of(ranked)) {}
    Candidate(const Device& ranked, Policy policy, const Occupancy& occupancy);

    const Device* device;
    double fit;       ///< The sort key for pack and spread; 0 for fastest.
    double discount;  ///< The speed factor for load, health and remoteness.
    double speed;     ///< After the discount; 0 where unknown.
    Bytes available;
    Bytes total;
    int tier;  ///< GPUs, then the CPU, then devices that programs are unlikely to be able to use.
    std::uint16_t leases;
    Use use;
    bool integrated;

    [[nodiscard]] bool is_idle() const { return leases == 0 && use == Use::none; }

    friend bool operator<(const Candidate& left, const Candidate& right);
};

/// Whether the two tie on everything but their position.
bool are_equal(const Candidate& one, const Candidate& other);

/// Why the policy put the winner before the runner-up, as a clause.
std::string explain_rank(const Candidate& winner, const Candidate& runner_up, Policy policy);

}  // namespace berth::placement
