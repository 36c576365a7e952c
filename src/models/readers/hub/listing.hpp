// The files of a repository on the Hub.
#pragma once

#include "models/readers/hub/client.hpp"
#include "models/readers/hub/reference.hpp"

namespace berth::models::readers::hub {

struct RemoteFile {
    std::string url{};
    std::uint64_t size = 0;
    std::string hash{};  ///< The content's hash in hexadecimal. Empty if the server gives none.
};

/// By path.
using Listing = std::map<std::string, RemoteFile>;

Listing list_files(const Client& client, const Reference& reference, os::Deadline deadline);

}  // namespace berth::models::readers::hub
