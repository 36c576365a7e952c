#include "probes/nvidia/xid_watch.hpp"

#include "support/times.hpp"

#include <climits>

namespace berth::probes::nvidia {
namespace {

namespace nvml = drivers::nvml;

/// Keeps a flood of errors from delaying a reading. The rest are left for the next reading.
constexpr int max_events_at_once = 1024;

void report_xids(const ProbeContext& context, const std::string& pci, std::vector<Xid> xids) {
    Device card;
    card.pci = pci;
    card.errors.xids = std::move(xids);
    context.report(std::move(card), Source::nvml);
}

}  // namespace

XidWatch::XidWatch() : api_(nvml::load_events()) {
    if (!api_.problem.empty() || api_.create_set(&set_) != nvml::success) {
        set_ = nullptr;
    }
}

void XidWatch::watch(const ProbeContext& context, nvml::Handle card, const std::string& pci) {
    if (set_ != nullptr && !addresses_.contains(card)) {
        const nvml::Result result = api_.register_events(card, nvml::event_xid, set_);
        if (result == nvml::success) {
            addresses_[card] = pci;
        } else if (result == nvml::unknown) {
            set_ = nullptr;  // nvml.h says that its state is now undefined
        }
    }
    if (set_ != nullptr && delivers_ && addresses_.contains(card)) {
        report_xids(context, pci, {});
    }
}

void XidWatch::report_new(const ProbeContext& context) {
    if (set_ == nullptr || addresses_.empty()) {
        return;
    }
    std::map<std::pair<std::string, int>, int> counts;
    for (int taken = 0; taken < max_events_at_once; ++taken) {
        nvml::Event event{};
        const nvml::Result result = api_.wait(set_, &event, 0);
        delivers_ = result == nvml::success || result == nvml::no_event;
        if (result != nvml::success) {
            break;
        }
        const auto card = addresses_.find(event.device);
        if (card != addresses_.end() && event.type == nvml::event_xid && event.data <= INT_MAX) {
            ++counts[{card->second, static_cast<int>(event.data)}];
        }
    }
    // An event carries no time.
    const std::string now = text::utc(std::chrono::system_clock::now());
    for (const auto& [which, count] : counts) {
        report_xids(context, which.first, {{which.second, count, now}});
    }
}

}  // namespace berth::probes::nvidia
