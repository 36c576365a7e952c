// Checks each device against a need, and lists the reasons why it fails.
#pragma once

#include <berth/facts.hpp>
#include <berth/resolve.hpp>

#include <string_view>
#include <unordered_map>

namespace berth::placement {

/// Throws Error for a need that contradicts itself.
void validate(const Requirement& need);

/// Formats both sizes, using exact bytes if they would otherwise look equal.
std::pair<std::string, std::string> contrast(Bytes has, Bytes needs);

inline Rejection reject(const Device& device, std::vector<std::string> reasons) {
    return {device.node, device.id, device.name, std::move(reasons), short_name(device)};
}

class Filter {
public:
    /// Keeps references to both arguments.
    Filter(const Inventory& inventory, const Requirement& need);

    /// Empty if the device meets the need.
    [[nodiscard]] std::vector<std::string> reasons_against(const Device& device) const;

    /// The memory available on the device's host.
    [[nodiscard]] std::optional<Bytes> host_available(const Device& device) const;

    /// The selectors in `only` and `exclude` that match no device.
    [[nodiscard]] const std::vector<std::string>& unmatched() const { return unmatched_; }

private:
    using Reasons = std::vector<std::string>;

    std::vector<bool> mark(const std::vector<std::string>& selectors);
    void check_choice(const Device& device, Reasons& reasons) const;
    void check_kind(const Device& device, Reasons& reasons) const;
    void check_vram(const Device& device, Reasons& reasons) const;
    void check_ram(const Device& device, Reasons& reasons) const;
    void check_abilities(const Device& device, Reasons& reasons) const;

    const Inventory& inventory_;
    const Requirement& need_;
    std::string vram_text_;
    std::vector<std::string> unmatched_;
    std::vector<bool> only_;
    std::vector<bool> excluded_;
    mutable std::optional<std::unordered_map<std::string_view, const Device*>> hosts_;
};

}  // namespace berth::placement
