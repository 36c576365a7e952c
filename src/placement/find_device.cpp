#include <berth/facts.hpp>
#include <berth/resolve.hpp>

#include "placement/selector.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace berth {

Device find_device(const Inventory& inventory, std::string_view name) {
    if (name.empty()) {
        Resolution answer = resolve(inventory, {});
        if (!answer.target) {
            throw Unsatisfied(std::move(answer));
        }
        return std::move(*answer.target);
    }
    const std::vector<const Device*> found = placement::select(inventory, name);
    if (found.size() == 1) {
        return *found.front();
    }
    if (!found.empty()) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("'{}' is ambiguous; it matches {}", text::excerpt(name),
                                 placement::list_candidates(found)));
    }
    std::vector<const Device*> all;
    all.reserve(inventory.devices.size());
    for (const Device& device : inventory.devices) {
        all.push_back(&device);
    }
    const std::string missing = text::format("no device matches '{}'", text::excerpt(name));
    if (!inventory.complete) {
        throw Error(ErrorCode::system,
                    missing + ", but a source timed out, crashed or was unreachable",
                    "run `berth list` to see which source failed");
    }
    throw Error(ErrorCode::invalid_argument, missing,
                all.empty() ? "" : "the devices are " + placement::list_candidates(all));
}

}  // namespace berth
