// Support for bindings, which run inside another program's process.
#pragma once

#include <functional>
#include <string>

namespace berth::settings {

/// Records this library's path, before the host can change its working folder. berth later looks
/// for the `berth` program next to the library.
bool note_own_location();

/// Runs `work` on a thread that takes none of the host's signals, and sees the environment as it is
/// now, with VIRTUAL_ENV set to `python_prefix`. Returns false if no thread can be started.
bool start_python_call(const std::string& python_prefix, std::function<void()> work);

}  // namespace berth::settings
