#pragma once

#include "os/machine.hpp"

namespace berth::jobs {

/// Where systemd would kill this process's children at logout, that and the cure.
std::optional<std::string> logout_warning(const os::Machine& machine, const std::string& user);

}  // namespace berth::jobs
