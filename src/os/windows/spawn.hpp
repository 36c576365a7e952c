// Starting a process that inherits its pipes and nothing else.
#pragma once

#include "os/process.hpp"
#include "os/windows/handle.hpp"

namespace berth::os {

/// The ends that the child writes to. They must be inheritable.
struct ChildPipes {
    HANDLE output;
    HANDLE errors;
    HANDLE reports;
};

struct Child {
    Handle process{};
    Handle job{};  ///< Contains the child and its descendants, and kills them when closed.
};

/// Quotes an argument for the C runtime, to which a backslash is special only before a quotation
/// mark.
std::wstring quoted(std::wstring_view argument);

/// Returns 0, or the error number.
DWORD spawn(const Command& command, const ChildPipes& pipes, Child& child);

}  // namespace berth::os
