// Reads the headers of remote files by range requests, side by side.
#pragma once

#include "models/readers/hub/listing.hpp"
#include "models/readers/store.hpp"

namespace berth::models::readers::hub {

/// Takes each file's outcome as it comes, with the file's index.
using Receiver = std::function<void(std::size_t index, HeaderOrError outcome)>;

/// `arrays` gains the size of each vocabulary that is read, and spares reading it again.
void fetch_headers(const Client& client, std::span<const RemoteFile* const> files,
                   ArraySizes& arrays, os::Deadline deadline, const Receiver& receive);

}  // namespace berth::models::readers::hub
