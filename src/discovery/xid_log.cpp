#include "discovery/xid_log.hpp"

#include "core/fields.hpp"

#include <algorithm>
#include <climits>
#include <set>

namespace berth::discovery {
namespace {

void add_xid(std::vector<Xid>& xids, const Xid& news) {
    const auto place = std::ranges::lower_bound(xids, news.code, {}, &Xid::code);
    if (place != xids.end() && place->code == news.code) {
        place->count += std::min(news.count, INT_MAX - place->count);
        place->last_at = news.last_at;
    } else if (xids.size() < XidLog::max_codes_of_a_card) {
        xids.insert(place, news);
    }
}

/// A card's own report comes before those of its slices and links.
auto card_at(auto& report, const std::string& pci) {
    const auto found = std::ranges::find(report.devices, pci, &Device::pci);
    return found != report.devices.end() ? &*found : nullptr;
}

}  // namespace

void XidLog::forget_if_repaired(const std::string& pci, const Inventory& report) {
    Card& card = cards_[pci];
    const Device* device = card_at(report, pci);
    const bool is_broken = std::ranges::any_of(report.diagnostics, [&](const Diagnostic& each) {
        return (each.code == "gpu_lost" || each.code == "reset_required") &&
               each.message.starts_with(pci);
    });
    card.was_broken = card.was_broken || is_broken;
    if (is_broken || device == nullptr || !device->uuid || !device->driver_version) {
        return;
    }
    const std::string identity = *device->uuid + *device->driver_version;
    // The driver knows a card's name without contacting it, so only a temperature proves that the
    // card responds.
    const bool answers = device->metrics.temperature_c.has_value();
    const bool is_reset = card.was_broken && answers;
    if (is_reset || (!card.identity.empty() && card.identity != identity)) {
        card = {};
    }
    card.identity = identity;
}

void XidLog::update(Inventory& report, const std::vector<Inventory>& others) {
    const auto is_fact = [](const Device& each) { return !each.errors.xids; };
    const auto news = std::ranges::stable_partition(report.devices, is_fact);
    std::set<std::string> watched;
    for (const Device& each : news) {
        const std::string pci = each.pci.value_or("");
        const std::vector<Xid> xids = each.errors.xids.value_or(std::vector<Xid>{});
        Card& card = cards_[pci];
        if (xids.empty()) {
            watched.insert(pci);
        }
        for (const Xid& xid : xids) {
            add_xid(card.xids, xid);
        }
    }
    report.devices.erase(news.begin(), news.end());

    for (const auto& [pci, card] : cards_) {
        forget_if_repaired(pci, report);
        if (card.xids.empty() && !watched.contains(pci)) {
            continue;
        }
        Device* device = card_at(report, pci);
        const auto knows_it = [&pci = pci](const Inventory& other) {
            return card_at(other, pci) != nullptr;
        };
        if (device == nullptr && std::ranges::any_of(others, knows_it)) {
            device = &report.devices.emplace_back();
            device->pci = pci;
        }
        if (device != nullptr) {
            device->errors.xids = card.xids;
            credit(*device, Source::nvml);
        }
    }
}

}  // namespace berth::discovery
