// Caches what was read from the Hub. Entries are keyed by file hash, so they are never out of date.
#pragma once

#include "models/readers/hub/listing.hpp"
#include "models/readers/parser.hpp"

namespace berth::models::readers::hub {

/// A broken or unwritable cache only costs time.
class Cache {
public:
    Cache(const ReadOptions& options, std::string endpoint);

    [[nodiscard]] std::optional<std::string> load_text(const RemoteFile& file) const;
    void store_text(const RemoteFile& file, std::string_view content) const;

    [[nodiscard]] std::optional<FileHeader> load_header(const RemoteFile& file) const;
    void store_header(const RemoteFile& file, const FileHeader& header) const;

private:
    [[nodiscard]] std::string key_of(const RemoteFile& file, std::string_view kind) const;
    [[nodiscard]] std::string path_of(const std::string& key) const;
    [[nodiscard]] std::optional<std::string> load(const std::string& key) const;
    void store(const std::string& key, std::string_view content) const;

    std::string folder_;
    std::string endpoint_;
};

}  // namespace berth::models::readers::hub
