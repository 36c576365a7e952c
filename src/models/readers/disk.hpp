// Models on disk.
#pragma once

#include "models/readers/store.hpp"

namespace berth::models::readers {

/// Error messages do not include the file's name.
FileHeader read_file_header(const std::string& path, os::Deadline deadline);
std::string read_small_file(const std::string& path, Bytes limit);

/// Every variant in a folder, or those that `selector` names.
std::vector<Header> read_folder(const std::string& path, std::string_view selector,
                                const ReadOptions& options);

/// Reads the model that a file belongs to, including its other shards, projector and draft.
Header read_model_file(const std::string& path, const ReadOptions& options);

}  // namespace berth::models::readers
