// Which nodes each kind of call asks, and whether it wakes their GPUs.
#pragma once

#include <berth/discover.hpp>
#include <berth/requirement.hpp>

#include <memory>

namespace berth {

namespace discovery {
class Sessions;
}

[[nodiscard]] inline bool reads_this_machine(const Options& options) {
    return !options.root && !options.from && options.assume.empty();
}

[[nodiscard]] inline bool asks_nodes(const Options& options) {
    return !options.nodes.empty() || options.configured_nodes == true;
}

/// discover(), without asking any other node.
[[nodiscard]] Inventory discover_here(const Options& options,
                                      std::shared_ptr<discovery::Sessions> sessions = {});

/// A sleeping GPU's free memory is unknown, so it is woken unless the need is for the CPU.
[[nodiscard]] inline bool wakes_for(const Requirement& need, const Options& options) {
    return options.wake.value_or(need.accelerator != Accelerator::none);
}

/// Turns the configured nodes on by default, unless `root`, `from` or `assume` is set.
[[nodiscard]] Options with_fleet(Options options);

/// The options with which resolve() discovers. No other node is asked for a local need.
[[nodiscard]] Options options_for(const Requirement& need, Options options = {});

}  // namespace berth
