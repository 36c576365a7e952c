#include "discovery/masks.hpp"

#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth::discovery {
namespace {

Device* at_index(const DeviceList& devices, std::optional<std::size_t> index) {
    return index && *index < devices.size() ? devices[*index] : nullptr;
}

/// Null unless exactly one device matches.
template <class Matches>
Device* unique_match(const DeviceList& devices, const Matches& matches) {
    Device* found = nullptr;
    for (Device* device : devices) {
        if (matches(*device)) {
            if (found != nullptr) {
                return nullptr;
            }
            found = device;
        }
    }
    return found;
}

/// Like strtoul: "1gpu2" is 1.
std::optional<std::size_t> leading_index(std::string_view entry) {
    entry.remove_prefix(entry.starts_with('+') ? 1 : 0);
    return text::integer<std::size_t>(entry.substr(0, entry.find_first_not_of("0123456789")));
}

Device* find_cuda_entry(std::string_view entry, const DeviceList& cards, const DeviceList& slices) {
    if (entry.starts_with("GPU-")) {
        return unique_match(cards, [&](const Device& card) {
            return text::starts_with_ignoring_case(card.parent.value_or(card.uuid.value_or("")),
                                                   entry);
        });
    }
    if (entry.starts_with("MIG-")) {
        return unique_match(slices, [&](const Device& slice) {
            const std::string by_place =
                text::format("MIG-{}/{}", slice.parent.value_or(""), slice.partition.value_or(""));
            return entry == by_place ||
                   text::starts_with_ignoring_case(slice.uuid.value_or(""), entry);
        });
    }
    return at_index(cards, leading_index(entry));
}

std::string_view kind_of_entry(std::string_view entry) {
    return entry.starts_with("GPU-") || entry.starts_with("MIG-") ? entry.substr(0, 4) : "";
}

}  // namespace

bool cuda_mask_uses_indices(std::string_view mask) {
    return kind_of_entry(text::trim(mask)).empty();
}

DeviceList apply_cuda_mask(std::string_view mask, const DeviceList& cards,
                           const DeviceList& slices) {
    DeviceList visible;
    const std::string_view kind = kind_of_entry(text::trim(mask));
    for (const std::string_view written : text::split(mask, ',')) {
        const std::string_view entry = text::trim(written);
        Device* device =
            kind_of_entry(entry) == kind ? find_cuda_entry(entry, cards, slices) : nullptr;
        if (device == nullptr) {
            break;
        }
        if (holds(visible, device)) {
            return {};
        }
        visible.push_back(device);
    }
    return visible;
}

DeviceList apply_rocr_mask(std::string_view mask, const DeviceList& devices) {
    DeviceList visible;
    for (const std::string_view written : text::split(mask, ',')) {
        const std::string_view entry = text::trim(written);
        const auto has_prefix = [&](const Device& device) {
            return text::starts_with_ignoring_case(device.uuid.value_or(""), entry);
        };
        const bool is_uuid = entry.size() > 4 && text::starts_with_ignoring_case(entry, "GPU-");
        Device* device = is_uuid ? unique_match(devices, has_prefix)
                                 : at_index(devices, text::integer<std::size_t>(entry));
        if (device == nullptr || holds(visible, device)) {
            break;
        }
        visible.push_back(device);
    }
    return visible;
}

DeviceList apply_hip_mask(std::string_view mask, const DeviceList& devices) {
    DeviceList visible;
    for (const std::string_view entry : text::split(mask, ',')) {
        // HIP formats the parsed number and compares it with the text, so " 1" and "01" are
        // invalid.
        const auto index = text::integer<std::size_t>(entry);
        Device* device =
            index && std::to_string(*index) == entry ? at_index(devices, index) : nullptr;
        if (entry.starts_with("GPU-")) {
            const auto first = std::ranges::find_if(devices, [&](const Device* each) {
                return each->uuid.value_or("").starts_with(entry);
            });
            device = first != devices.end() ? *first : nullptr;
        }
        if (device == nullptr) {
            break;
        }
        add_once(visible, device);
    }
    return visible;
}

DeviceList apply_level_zero_mask(std::string_view mask, const DeviceList& devices) {
    DeviceList named;
    for (const std::string_view entry : text::split(mask, ',')) {
        // "1.0" is a tile of device 1.
        named.push_back(at_index(devices, text::integer<std::size_t>(text::cut(entry, '.').first)));
    }
    // This mask never reorders devices, and an empty mask hides nothing.
    DeviceList visible = devices;
    std::erase_if(visible, [&](Device* device) { return !mask.empty() && !holds(named, device); });
    return visible;
}

}  // namespace berth::discovery
