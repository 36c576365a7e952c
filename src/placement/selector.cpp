#include "placement/selector.hpp"

#include <berth/error.hpp>

#include "core/device.hpp"
#include "core/enums.hpp"
#include "core/pci_address.hpp"
#include "support/format.hpp"
#include "support/spelling.hpp"

#include <algorithm>

namespace berth::placement {
namespace {

using Devices = std::vector<const Device*>;

template <class Matches>
Devices matching(const Devices& devices, const Matches& matches) {
    Devices found;
    std::ranges::copy_if(devices, std::back_inserter(found),
                         [&](const Device* device) { return matches(*device); });
    return found;
}

/// Removes `NODE/` from the selector, if a node has that name.
Devices devices_in_scope(const Inventory& inventory, std::string_view& selector) {
    Devices all;
    all.reserve(inventory.devices.size());
    for (const Device& device : inventory.devices) {
        all.push_back(&device);
    }
    const auto parts = text::cut(selector, '/');
    if (parts.first == selector) {
        return all;
    }
    Devices on_node = matching(all, [&](const Device& each) {
        return text::equals_ignoring_case(each.node, parts.first);
    });
    if (on_node.empty()) {
        return all;
    }
    selector = parts.second;
    return on_node;
}

/// Handles `cpu`, PCI addresses and `cuda:1`. Returns nullopt for any other form.
std::optional<Devices> by_address(const Devices& devices, std::string_view selector) {
    if (text::equals_ignoring_case(selector, "cpu")) {
        return matching(devices, is_cpu);
    }
    if (const auto address = parse_pci_address(selector)) {
        return matching(devices, [&](const Device& device) {
            return device.pci && parse_pci_address(*device.pci) == address;
        });
    }
    const auto accelerator = try_parse<Accelerator>(text::cut(selector, ':').first);
    const auto ordinal = text::integer<int>(text::cut(selector, ':').second);
    if (accelerator && ordinal) {
        return matching(devices, [&](const Device& device) {
            const auto found = device.ordinals.find(*accelerator);
            return found != device.ordinals.end() && found->second == *ordinal;
        });
    }
    return std::nullopt;
}

/// If `--exclude cdua:0` were ignored, the job could run on the device that it was meant to avoid.
void refuse_misspelt_ordinal(std::string_view selector) {
    const auto [word, number] = text::cut(selector, ':');
    const auto known = names<Accelerator>();
    const auto meant = text::close_name(word, {known.begin(), known.end()});
    if (meant && text::integer<int>(number)) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("'{}' names no device", text::excerpt(selector)),
                    text::format("did you mean {}:{}?", *meant, number));
    }
}

/// People leave out the spaces: "rtx4090".
bool name_has(const Device& device, std::string_view part) {
    if (text::contains_ignoring_case(device.name, part)) {
        return true;
    }
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    const auto digit = std::ranges::find_if(part, is_digit);
    const std::string_view number(digit, part.end());
    if (digit == part.begin() || number.empty() ||
        !text::contains(device.name, number.substr(0, 2))) {
        return false;
    }
    return text::contains_ignoring_case(text::join(text::words(device.name), ""), part);
}

}  // namespace

std::string list_candidates(const std::vector<const Device*>& devices) {
    constexpr std::size_t most = 8;
    const bool several_nodes = std::ranges::any_of(
        devices, [&](const Device* each) { return each->node != devices.front()->node; });
    std::vector<std::string> parts;
    for (const Device* device : std::span(devices).first(std::min(devices.size(), most))) {
        parts.push_back(
            text::format("{} ({})", short_name(*device, several_nodes), label(*device)));
    }
    if (devices.size() > most) {
        parts.push_back(text::format("and {} more", devices.size() - most));
    }
    return text::join(parts, ", ");
}

std::vector<const Device*> select(const Inventory& inventory, std::string_view selector) {
    selector = text::trim(selector);
    if (selector.empty()) {
        throw Error(ErrorCode::invalid_argument, "a device's name cannot be empty");
    }
    Devices devices = devices_in_scope(inventory, selector);
    if (selector.empty()) {
        return devices;
    }
    Devices by_id = matching(devices, [&](const Device& device) {
        return text::equals_ignoring_case(device.id, selector) ||
               (device.parent && text::equals_ignoring_case(*device.parent, selector));
    });
    if (auto addressed = by_address(devices, selector)) {
        return addressed->empty() ? by_id : *addressed;
    }
    if (!by_id.empty()) {
        return by_id;
    }
    Devices by_prefix = matching(devices, [&](const Device& device) {
        return text::starts_with_ignoring_case(device.id, selector);
    });
    if (by_prefix.size() == 1) {
        return by_prefix;
    }
    // A bare "0" or "1" is meant as an index, and would match names by accident.
    if (selector.size() <= 2 && text::integer<int>(selector)) {
        throw Error(
            ErrorCode::invalid_argument, text::format("'{}' names no device", selector),
            text::format("to select a device by index, write cuda:{0} or rocm:{0}", selector));
    }
    Devices by_name =
        matching(devices, [&](const Device& each) { return name_has(each, selector); });
    if (by_name.empty() && !by_prefix.empty()) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("'{}' is ambiguous; it is a prefix of the ids of {}",
                                 text::excerpt(selector), list_candidates(by_prefix)));
    }
    if (by_name.empty() && !devices.empty()) {
        refuse_misspelt_ordinal(selector);
    }
    return by_name;
}

}  // namespace berth::placement
