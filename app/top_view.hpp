// What `berth top` shows, as text that fits the terminal's width.
#pragma once

#include <berth/watch.hpp>
#include "terminal.hpp"

namespace berth::app {

/// One line, without the newline.
std::string top_heading(const Terminal& terminal, const Inventory& fleet, const Health& health);

/// Problems, devices, processes and leases. Without a watcher there are no plots.
std::string top_tables(const Terminal& terminal, const Inventory& fleet, const Watcher* watcher);

}  // namespace berth::app
