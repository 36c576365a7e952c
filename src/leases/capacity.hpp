// What is left of a machine for one more lease. Pure arithmetic.
#pragma once

#include "leases/record.hpp"
#include "placement/rank.hpp"

namespace berth::leases {

std::optional<Bytes> available_when_idle(const Memory& memory);

struct DeviceUse {
    Bytes bytes{};
    std::size_t compute_processes = 0;
};

/// What a job that asks for a lease already uses, by device.
using OwnUse = std::map<std::string, DeviceUse>;

/// It refers to the devices of its inventory.
class Capacity {
public:
    /// The machine as the drivers see it, before any lease is counted.
    explicit Capacity(const Inventory& inventory);

    /// What the live leases leave. Their parts must know their use. `spared`, and the leases
    /// within it, are not counted.
    static Capacity left_by(const Records& records, const Inventory& inventory,
                            const Record* spared = nullptr);

    /// The most that there could be once all leases have ended.
    static Capacity drained_of(const Records& records, const Inventory& inventory);

    /// What its other children leave of a lease.
    static Capacity within(const Record& parent, const Records& records,
                           const Inventory& inventory);

    /// The same, if no process outside berth used any memory.
    [[nodiscard]] Capacity without_outsiders() const;

    /// The same, for a job that already uses that much.
    [[nodiscard]] Capacity credited(const OwnUse& own) const;

    /// Subtracts what is promised and not yet used.
    void take(const Parts& parts);

    /// Keeps what a waiter needs, on every device that could serve it.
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

    /// Why a GPU cannot be leased so, whatever the size.
    [[nodiscard]] Obstacle obstacle(const std::string& id, bool exclusive) const;

    /// Gives the device the memory and the load that it has here.
    void apply_to(Device& device) const;

    /// Divides the demand among these devices, each in proportion to what it has.
    [[nodiscard]] Parts apportion(const Demand& demand, const std::vector<std::string>& ids) const;

    [[nodiscard]] bool admits(const Parts& parts) const;

    /// The best way to meet the demand.
    [[nodiscard]] std::optional<Parts> place(const Demand& demand) const;

    /// Whether the parts use anything that the demand could want.
    [[nodiscard]] bool contends(const Parts& parts, const Demand& demand) const;

private:
    struct Pool {
        const Device* device = nullptr;
        std::optional<Bytes> available{};
        std::optional<Bytes> unleased{};  ///< What an idle device has, less what leases take.
        std::optional<Bytes> used{};
        bool on_host = false;  ///< A GPU whose memory is the host's.
        bool indivisible = false;
        int leases = 0;
        bool whole = false;
        bool refuses = false;  ///< Its driver takes no work now.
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
