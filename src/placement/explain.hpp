// Writes the text of an answer: why a device was chosen, or why none was and what would have
// fitted.
#pragma once

#include <berth/resolve.hpp>

#include "placement/chooser.hpp"

namespace berth::placement {

struct Chosen {
    std::vector<Candidate> devices{};  ///< Best first.
    DecidedBy decided_by = DecidedBy::rank;
};

/// The first element of `others` must be the best of them.
std::string explain_choice(const Chosen& chosen, const std::vector<Candidate>& others,
                           const Requirement& need, std::optional<Bytes> host_available);

/// Empty for a need that asks for nothing.
std::string describe_need(const Requirement& need);

std::string explain_refusal(const Requirement& need, bool complete);

/// Whether a "no" can be trusted. A failed runtime probe does not matter unless the need asks for a
/// runtime or a capability.
bool is_certain(const Inventory& inventory, const Requirement& need);

/// Tracks the rejected devices that came closest to meeting the need.
class NearMisses {
public:
    explicit NearMisses(const Requirement& need) : need_(need) {}

    /// Call with each device that was rejected for exactly one reason.
    void note(const Device& device);

    /// Call with the memory of each node's largest group.
    void note_total(Bytes total) { largest_total_ = std::max(largest_total_, total); }

    [[nodiscard]] std::vector<std::string> hints(const Inventory& inventory) const;

private:
    const Requirement& need_;
    const Device* just_too_small_ = nullptr;
    const Device* occupied_ = nullptr;
    Bytes largest_total_;
};

}  // namespace berth::placement
