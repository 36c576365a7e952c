// Where a model's files are kept: a folder, or a repository on the Hub.
#pragma once

#include <berth/error.hpp>

#include "models/readers/parser.hpp"

#include <algorithm>

namespace berth::models::readers {

/// An error in one file affects only the variants that need that file.
using HeaderOrError = std::variant<FileHeader, Error>;

/// Paths are relative to the store's root.
class Store {
public:
    virtual ~Store() = default;

    /// Sorted.
    [[nodiscard]] virtual const std::vector<std::string>& paths() const = 0;
    [[nodiscard]] virtual bool has(const std::string& path) const {
        return std::ranges::binary_search(paths(), path);
    }

    /// The path to pass to an engine. An empty path means the root.
    [[nodiscard]] virtual std::string locate(const std::string& path) const = 0;

    virtual std::uint64_t size_of(const std::string& path) = 0;
    virtual std::string read_text(const std::string& path, Bytes limit) = 0;

    /// Results are in the order of `paths`. Throws only for a failure that affects all files, such
    /// as a timeout.
    virtual std::vector<HeaderOrError> read_headers(const std::vector<std::string>& paths) = 0;

    /// Call for each header that is kept or copied. Throws if they take too much memory in total.
    void account_for(const Metadata& metadata, std::span<const Tensor> tensors);

private:
    Bytes kept_;
};

/// The same error, prefixed with the name of the file or model.
Error about(std::string_view variant, const Error& error);

/// Runs `work`, and prefixes any input error with `variant`.
template <class Work>
auto reading(std::string_view variant, const Work& work) {
    try {
        return work();
    } catch (const Error& error) {
        throw error.code() == ErrorCode::invalid_input ? about(variant, error) : error;
    }
}

/// Trimmed. Empty where it is not set.
std::string variable(const ReadOptions& options, std::string_view name);
std::string home_folder(const ReadOptions& options);

}  // namespace berth::models::readers
