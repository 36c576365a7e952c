// Reads the headers of remote files in parallel, with range requests.
#pragma once

#include "models/readers/hub/listing.hpp"
#include "models/readers/store.hpp"

namespace berth::models::readers::hub {

/// Called as each file finishes, with the file's index.
using Receiver = std::function<void(std::size_t index, HeaderOrError outcome)>;

/// Records each vocabulary's size in `arrays`, so that later files can skip it.
void fetch_headers(const Client& client, std::span<const RemoteFile* const> files,
                   ArraySizes& arrays, os::Deadline deadline, const Receiver& receive);

}  // namespace berth::models::readers::hub
