// Each card's Xid errors. They are kept in this process, because the helper that collects them may
// be replaced.
#pragma once

#include <berth/inventory.hpp>

#include <map>

namespace berth::discovery {

class XidLog {
public:
    static constexpr std::size_t max_codes_of_a_card = 256;

    /// Moves the errors that probes::nvidia::XidWatch reported from NVML's report into the log, and
    /// then gives each card all its errors so far. `others` are the other probes' reports, which
    /// may know a card that NVML failed to read.
    ///
    /// A card's errors are cleared when it no longer needs the reset that the driver requested, or
    /// when the card or driver version at its address changes. A fact that the driver fails to
    /// report never clears them.
    void update(Inventory& report, const std::vector<Inventory>& others);

private:
    struct Card {
        std::vector<Xid> xids{};  ///< In the order of their codes.
        std::string identity{};
        bool was_broken = false;
    };

    void forget_if_repaired(const std::string& pci, const Inventory& report);

    std::map<std::string, Card> cards_;  ///< By PCI address.
};

}  // namespace berth::discovery
