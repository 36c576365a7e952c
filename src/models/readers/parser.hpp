// Parsing one file's header. A parser says which bytes it wants and never fetches them, so the
// same code reads a disk in small pieces and many remote files side by side.
#pragma once

#include <berth/bytes.hpp>

#include "models/header.hpp"

#include <memory>
#include <span>

namespace berth::models::readers {

/// With the limit on shards, it keeps every sum of sizes or elements within 64 bits.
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

/// The bytes that each long array of strings takes, by its key and its number of items.
using ArraySizes = std::map<std::pair<std::string, std::uint64_t>, std::uint64_t>;

/// The parser of one format.
class Parser {
public:
    virtual ~Parser() = default;

    /// Takes bytes from the start of the range last asked for, at first from the file's start.
    /// Returns what it needs next, which lies within the file, or nothing once it has finished.
    virtual std::optional<Range> feed(std::string_view bytes, FileHeader& header) = 0;
};

/// Tells the format by the content, and reads it. All faults are Errors with invalid_input.
class FileParser {
public:
    /// With `arrays`, a GGUF parser jumps over the arrays that it finds there, and adds the others.
    /// The caller must then try again without it on any fault.
    explicit FileParser(std::uint64_t file_size, ArraySizes* arrays = nullptr);

    [[nodiscard]] bool finished() const { return !wanted_; }

    /// What to feed next: about `size` bytes, but no less than it needs and none past the end.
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

/// Refuses a Git LFS pointer or a web page, which failed downloads leave in a file's place.
void refuse_if_placeholder(std::string_view start);

/// Refuses a shape with more elements than any file could hold.
void check_shape(const Tensor& tensor);

/// Refuses a name that two tensors have.
void check_unique_names(std::span<const Tensor> tensors);

/// A name from a file, cut short and in quotes.
std::string in_quotes(std::string_view name);

}  // namespace berth::models::readers
