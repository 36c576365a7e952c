// The words of an answer: why this device, or why none, and what would have fitted.
#pragma once

#include <berth/resolve.hpp>

#include "placement/chooser.hpp"

namespace berth::placement {

struct Chosen {
    std::vector<Candidate> devices{};  ///< Best first.
    DecidedBy decided_by = DecidedBy::rank;
};

/// `others` is sorted at least as far as its first.
std::string explain_choice(const Chosen& chosen, const std::vector<Candidate>& others,
                           const Requirement& need, std::optional<Bytes> host_available);

/// Empty for a need that asks for nothing.
std::string describe_need(const Requirement& need);

std::string explain_refusal(const Requirement& need, bool complete);

/// Whether a "no" can be trusted.
/// A source of runtimes that failed casts no doubt on a need that names none.
bool is_certain(const Inventory& inventory, const Requirement& need);

/// Watches the rejected devices for the ones that missed by least.
class NearMisses {
public:
    explicit NearMisses(const Requirement& need) : need_(need) {}

    /// Takes a device with one fault, which may be its memory.
    void note(const Device& device);

    /// Takes the most memory that a group on one node has.
    void note_total(Bytes total) { largest_total_ = std::max(largest_total_, total); }

    [[nodiscard]] std::vector<std::string> hints(const Inventory& inventory) const;

private:
    const Requirement& need_;
    const Device* just_too_small_ = nullptr;
    const Device* occupied_ = nullptr;
    Bytes largest_total_;
};

}  // namespace berth::placement
