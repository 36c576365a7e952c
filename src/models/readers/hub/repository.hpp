// Models on the Hugging Face Hub.
#pragma once

#include "models/header.hpp"

namespace berth::models::readers::hub {

/// Falls back to the Hugging Face cache if the Hub cannot list the files.
std::vector<Header> read_repository(std::string_view written, const ReadOptions& options);

}  // namespace berth::models::readers::hub
