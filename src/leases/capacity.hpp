// Computes how much of a machine is left for one more lease. It is pure arithmetic.
#pragma once

#include "leases/record.hpp"
#include "placement/rank.hpp"

namespace berth::leases {

std::optional<Bytes> available_when_idle(const Memory& memory);

struct DeviceUse {
    Bytes bytes{};
    std::size_t compute_processes = 0;
};

/// What the requesting job already uses, by device.
using OwnUse = std::map<std::string, DeviceUse>;

/// Holds pointers to the inventory's devices, so the inventory must outlive it.
class Capacity {
public:
    /// The machine as the drivers see it, before any lease is counted.
    explicit Capacity(const Inventory& inventory);

    /// What is left after the active leases, whose `used_bytes` must be filled in. `spared` and the
    /// leases nested in it are not counted.
    static Capacity left_by(const Records& records, const Inventory& inventory,
                            const Record* spared = nullptr);

    /// An upper bound on what is available once all leases have ended.
    static Capacity drained_of(const Records& records, const Inventory& inventory);

    /// What is left of a parent lease after its other nested leases.
    static Capacity within(const Record& parent, const Records& records,
                           const Inventory& inventory);

    /// A copy in which processes outside berth use no memory.
    [[nodiscard]] Capacity without_outside_use() const;

    /// A copy in which the job's own use counts as available.
    [[nodiscard]] Capacity credited(const OwnUse& own) const;

    /// Subtracts the memory that is reserved but not yet used.
    void take(const Parts& parts);

    /// Reserves a waiter's demand on every device that could serve it.
    void keep_for(const Demand& demand);

    [[nodiscard]] std::optional<Bytes> available(const std::string& id) const;

    enum class Obstacle : std::uint8_t {
        none,
        outside_parent,
        leased_whole,
        takes_no_work,
        leased_in_part,
        computed_on,
        largely_used,
    };

    /// Why the GPU cannot be leased in this mode, regardless of size.
    [[nodiscard]] Obstacle obstacle(const std::string& id, bool exclusive) const;

    /// Sets the device's memory and load to their values in this Capacity.
    void apply_to(Device& device) const;

    /// Divides the demand among these devices, in proportion to their spare memory.
    [[nodiscard]] Parts apportion(const Demand& demand, const std::vector<std::string>& ids) const;

    [[nodiscard]] bool admits(const Parts& parts) const;

    /// The best way to meet the demand.
    [[nodiscard]] std::optional<Parts> place(const Demand& demand) const;

    /// Whether the parts use any device or host memory that the demand could use.
    [[nodiscard]] bool contends(const Parts& parts, const Demand& demand) const;

private:
    struct Pool {
        const Device* device = nullptr;
        std::optional<Bytes> available{};
        std::optional<Bytes> unleased{};  ///< The idle device's memory minus the leases.
        std::optional<Bytes> used{};
        bool on_host = false;  ///< A GPU that uses host memory.
        bool indivisible = false;
        int leases = 0;
        bool whole = false;
        bool refuses = false;  ///< Its driver accepts no work now.
        bool outside = false;  ///< Not part of the parent's lease.
        std::size_t compute_processes = 0;
    };

    Pool* find(const std::string& id);
    [[nodiscard]] const Pool* find(const std::string& id) const;
    void end_lease(const std::string& id, Bytes most);
    [[nodiscard]] std::vector<placement::Candidate> candidates(
        const Demand& demand, const std::vector<std::string>& group) const;

    std::map<std::string, Pool> pools_;
    std::string host_;
};

}  // namespace berth::leases
