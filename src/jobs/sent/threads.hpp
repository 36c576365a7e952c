#pragma once

#include "os/system.hpp"

#include <future>

namespace berth::jobs {

/// Starts `work` on a thread that uses `variables` as its environment. The future's destructor
/// waits for it.
template <class Work>
auto on_thread(os::Environment variables, Work work) {
    auto shared = std::make_shared<const os::Environment>(std::move(variables));
    return std::async(std::launch::async, [shared = std::move(shared), work = std::move(work)] {
        os::use_on_this_thread(shared);
        return work();
    });
}

}  // namespace berth::jobs
