#pragma once

#include <berth/watch.hpp>
#include "serve/access.hpp"

namespace berth::app::serve {

/// Answers each request from the watcher's last reading. For one thread.
class Routes {
public:
    Routes(const Watcher& watcher, const Access& access) : watcher_(watcher), access_(access) {}

    Reply answer(const Request& request);

private:
    Reply route(const Request& request);
    Reply inventory();

    const Watcher& watcher_;
    const Access& access_;

    std::shared_ptr<const Inventory> written_;
    std::shared_ptr<const std::string> inventory_json_;
};

}  // namespace berth::app::serve
