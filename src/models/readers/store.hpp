// Where a model's files are kept: a folder, or a repository on the Hub.
#pragma once

#include <berth/error.hpp>

#include "models/readers/parser.hpp"

#include <algorithm>

namespace berth::models::readers {

/// A fault in one file spoils only the variants that need the file.
using HeaderOrError = std::variant<FileHeader, Error>;

/// Paths are relative to its top.
class Store {
public:
    virtual ~Store() = default;

    /// Sorted.
    [[nodiscard]] virtual const std::vector<std::string>& paths() const = 0;
    [[nodiscard]] virtual bool has(const std::string& path) const {
        return std::ranges::binary_search(paths(), path);
    }

    /// The path as an engine is given it; an empty one stands for the top.
    [[nodiscard]] virtual std::string locate(const std::string& path) const = 0;

    virtual std::uint64_t size_of(const std::string& path) = 0;
    virtual std::string read_text(const std::string& path, Bytes limit) = 0;

    /// In the same order. It throws only for what spoils them all, such as the deadline.
    virtual std::vector<HeaderOrError> read_headers(const std::vector<std::string>& paths) = 0;

    /// Called for each header or copy of one that is kept, to bound the memory of them all.
    void account_for(const Metadata& metadata, std::span<const Tensor> tensors);

private:
    Bytes kept_;
};

/// The same error, with the file or model that it is about before it.
Error about(std::string_view variant, const Error& error);

/// Runs `work`, and names `variant` in any fault that it finds in the input.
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
