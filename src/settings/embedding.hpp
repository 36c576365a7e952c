// What a binding needs in order to live in another program's process.
#pragma once

#include <functional>
#include <string>

namespace berth::settings {

/// Notes where this library is, before the host can change its working folder. The `berth` program
/// is looked for beside it.
bool note_own_location();

/// Runs `work` on a thread that takes none of the host's signals, and sees the environment as it is
/// now, with VIRTUAL_ENV set to `python_prefix`. Returns false where no thread can be started.
bool start_python_call(const std::string& python_prefix, std::function<void()> work);

}  // namespace berth::settings
