#include <berth/resolve.hpp>

#include "placement/explain.hpp"
#include "placement/filter.hpp"
#include "placement/groups.hpp"
#include "placement/model/choose.hpp"
#include "placement/pinning.hpp"
#include "placement/rank.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth {
namespace {

using placement::Candidate;

/// Copying every device of a large fleet would cost more than all the rest.
constexpr std::size_t max_alternatives = 100;

void sort_best(std::vector<Candidate>& candidates) {
    const auto best =
        static_cast<std::ptrdiff_t>(std::min(candidates.size(), max_alternatives + 1));
    std::nth_element(candidates.begin(), candidates.begin() + best, candidates.end());
    std::sort(candidates.begin(), candidates.begin() + best);
}

void copy_devices(std::span<const Candidate> candidates, std::vector<Device>& devices) {
    devices.reserve(candidates.size());
    for (const Candidate& candidate : candidates) {
        devices.push_back(*candidate.device);
    }
}

}  // namespace

Resolution resolve(const Inventory& inventory, const Requirement& need) {
    placement::validate(need);
    const placement::Filter filter(inventory, need);
    placement::NearMisses near_misses(need);
    Resolution answer{.complete = placement::is_certain(inventory, need),
                      .diagnostics = inventory.diagnostics};

    std::vector<Candidate> candidates;
    candidates.reserve(inventory.devices.size());
    answer.rejected.reserve(inventory.devices.size());
    for (const Device& device : inventory.devices) {
        std::vector<std::string> reasons = filter.reasons_against(device);
        if (reasons.empty()) {
            candidates.emplace_back(device, need.policy);
            continue;
        }
        if (reasons.size() == 1) {
            near_misses.note(device);
        }
        answer.rejected.push_back(placement::reject(device, std::move(reasons)));
    }

    placement::Chosen chosen;
    if (need.model) {
        chosen.devices = placement::choose_for_model(candidates, inventory, need, answer);
    } else if (need.count > 1 || need.total_vram) {
        chosen = placement::choose_group(candidates, need, filter, near_misses, answer.rejected);
        sort_best(candidates);
    } else if (!candidates.empty()) {
        sort_best(candidates);
        chosen = placement::choose_one(candidates);
    }

    if (chosen.devices.empty()) {
        answer.reason = placement::explain_refusal(need, answer.complete);
        std::ranges::move(near_misses.hints(inventory), std::back_inserter(answer.hints));
    } else {
        copy_devices(chosen.devices, answer.devices);
        copy_devices(std::span(candidates).first(std::min(candidates.size(), max_alternatives)),
                     answer.alternatives);
        answer.alternative_count = candidates.size();
        answer.target = answer.devices.front();
        const auto host = need.ram ? filter.host_available(*answer.target) : std::nullopt;
        if (!need.model) {
            answer.reason = placement::explain_choice(chosen, candidates, need, host);
        }
        placement::pin(answer, inventory, need);
    }
    for (const std::string& selector : filter.unmatched()) {
        const bool excludes = holds(need.exclude, selector);
        answer.hints.push_back(text::format("no device matches '{}'{}", text::excerpt(selector),
                                            excludes ? ", so --exclude ignores it" : ""));
    }
    return answer;
}

Unsatisfied::Unsatisfied(Resolution resolution)
    : Error(ErrorCode::unsatisfied, resolution.reason, text::join(resolution.hints, "; ")),
      resolution_(std::make_shared<const Resolution>(std::move(resolution))) {}

}  // namespace berth
