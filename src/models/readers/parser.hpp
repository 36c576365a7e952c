// Parses one file's header. A parser asks for byte ranges and never fetches them, so the same code
// reads local files in small pieces and many remote files in parallel.
#pragma once

#include <berth/bytes.hpp>

#include "models/header.hpp"

#include <memory>
#include <span>

namespace berth::models::readers {

/// Together with the limit on shards, this keeps every sum of sizes or elements within 64 bits.
inline constexpr Bytes max_file_size = 16_TiB;

struct FileHeader {
    Format format = Format::gguf;
    Metadata metadata{};
    std::vector<Tensor> tensors{};
    std::vector<std::string> notes{};
};

struct Range {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

/// The size in bytes of each long string array, by its key and item count.
using ArraySizes = std::map<std::pair<std::string, std::uint64_t>, std::uint64_t>;

/// The parser of one format.
class Parser {
public:
    virtual ~Parser() = default;

    /// Takes bytes that start at the last requested range, or at offset 0 on the first call.
    /// Returns the next range needed, which lies within the file, or nullopt when finished.
    virtual std::optional<Range> feed(std::string_view bytes, FileHeader& header) = 0;
};

/// Detects the format from the content, and parses it. Bad input throws Error with invalid_input.
class FileParser {
public:
    /// With `arrays`, a GGUF parser skips the arrays listed there and records the others. If
    /// parsing then fails, the caller must retry without `arrays`.
    explicit FileParser(std::uint64_t file_size, ArraySizes* arrays = nullptr);

    [[nodiscard]] bool finished() const { return !wanted_; }

    /// The next range to feed: about `size` bytes, but at least what the parser needs and never
    /// past the end of the file.
    [[nodiscard]] Range next(std::uint64_t size) const;
    void feed(std::string_view bytes);
    [[nodiscard]] FileHeader take() { return std::move(header_); }

private:
    std::uint64_t file_size_;
    ArraySizes* arrays_;
    std::optional<Range> wanted_;
    std::unique_ptr<Parser> parser_;
    FileHeader header_;
};

/// Throws an Error with invalid_input.
[[noreturn]] void throw_error(const std::string& problem, const std::string& hint = {});
[[noreturn]] void refuse_cut_off(std::uint64_t file_size, std::uint64_t needed);
[[noreturn]] void refuse_pickle();

/// Throws for a Git LFS pointer or a web page, which failed downloads leave instead of the file.
void refuse_if_placeholder(std::string_view start);

/// Throws if the shape has more elements than any file could hold.
void check_shape(const Tensor& tensor);

/// Throws if two tensors have the same name.
void check_unique_names(std::span<const Tensor> tensors);

/// Shortens and quotes a name that came from a file.
std::string in_quotes(std::string_view name);

}  // namespace berth::models::readers
