#pragma once

#include <cstddef>

namespace berth::os {

/// How many files and sockets this process may hold open. berth never raises it.
std::size_t open_file_limit();

/// Grows the descriptor table to about `count` files. Call it before starting the threads that open
/// them: Linux stalls for about 10 ms each time it doubles a table that threads share.
void expect_open_files(std::size_t count);

}  // namespace berth::os
