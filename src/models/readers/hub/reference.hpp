// Parses "ORG/REPO[@REVISION][:QUANT]", and finds the copy that Hugging Face's tools keep on disk.
#pragma once

#include "models/header.hpp"

namespace berth::models::readers::hub {

struct Reference {
    std::string repository{};
    std::string revision = "main";
    std::string selector{};
};

/// Throws Error.
Reference parse_reference(std::string_view written);

/// Converts a page URL, or another tool's spelling, to "hf:ORG/REPO:FILE.gguf".
std::optional<std::string> corrected_reference(std::string_view written);

/// Reads a variable that holds a path, and expands `~` and other variables in it.
std::string path_variable(const ReadOptions& options, std::string_view name);

/// HF_HOME, or its default.
std::string hugging_face_home(const ReadOptions& options);

/// The Hugging Face cache, which holds a folder for each repository.
std::string hub_cache_folder(const ReadOptions& options);

/// The repository's folder in the Hugging Face cache, which need not exist.
std::string cached_repository(const Reference& reference, const ReadOptions& options);

/// The folder of a revision's files, inside a cached repository's folder.
std::optional<std::string> snapshot_in(const std::string& folder, const std::string& revision);

}  // namespace berth::models::readers::hub
