// Live facts of an Intel card, and the two ways in which Level Zero returns things.
#pragma once

#include "drivers/level_zero.hpp"
#include "probes/probe.hpp"

namespace berth::probes::intel {

namespace ze = drivers::level_zero;

template <class Value>
std::optional<Value> get(ze::Result (*function)(ze::Handle, Value*), ze::Handle handle) {
    Value value{};
    const bool given = function != nullptr && function(handle, &value) == ze::success;
    return given ? std::optional(value) : std::nullopt;
}

template <class Item, class Function, class... Owner>
std::vector<Item> collect(Function* function, Owner... owner) {
    constexpr std::uint32_t most = 1024;
    std::uint32_t count = 0;
    if (function == nullptr || function(owner..., &count, nullptr) != ze::success || count == 0) {
        return {};
    }
    std::vector<Item> items(count = std::min(count, most));
    const bool given = function(owner..., &count, items.data()) == ze::success;
    items.resize(given ? std::min<std::size_t>(count, items.size()) : 0);
    return items;
}

std::string format_address(const std::array<std::uint32_t, 4>& parts);

/// `tile` is set for one tile of a card that has several.
void read_sysman(const ProbeContext& context, const ze::Api& api, ze::Handle handle,
                 std::optional<std::size_t> tile, Device& device);

}  // namespace berth::probes::intel
