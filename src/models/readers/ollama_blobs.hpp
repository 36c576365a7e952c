// The source of an Ollama model's layers: the local store, or a registry.
#pragma once

#include "models/readers/parser.hpp"

namespace berth::models::readers {

inline constexpr Bytes max_manifest_size = 4_MiB;

struct Blob {
    std::string hash{};      ///< 64 hexadecimal digits.
    std::uint64_t size = 0;  ///< As the manifest states it.
};

class BlobSource {
public:
    virtual ~BlobSource() = default;

    /// The blob's file. Empty where it is not on this disk.
    [[nodiscard]] virtual std::string path_of(const Blob& blob) const = 0;

    [[nodiscard]] virtual FileHeader read_header(const Blob& blob) const = 0;
    [[nodiscard]] virtual std::string read_text(const Blob& blob, Bytes limit) const = 0;
};

}  // namespace berth::models::readers
