#pragma once

#include "os/machine.hpp"

namespace berth::jobs {

/// If systemd would kill this process's children at logout, returns a warning that says how to
/// prevent it.
std::optional<std::string> logout_warning(const os::Machine& machine, const std::string& user);

}  // namespace berth::jobs
