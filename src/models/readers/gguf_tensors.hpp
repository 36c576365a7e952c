// ggml's tensor types, and where a GGUF file keeps each tensor.
#pragma once

#include "models/readers/parser.hpp"

namespace berth::models::readers {

struct TensorPlace {
    std::uint32_t type = 0;
    std::uint64_t offset = 0;  ///< From the start of the data.
};

/// Sets each tensor's type and size. Throws Error if tensors overlap or extend past the file.
/// Returns where the last one ends, including padding.
std::uint64_t size_tensors(FileHeader& header, const std::vector<TensorPlace>& places,
                           std::uint64_t header_size, std::uint64_t file_size);

/// llama.cpp's name for the mix of types that `general.file_type` stands for.
std::optional<std::string_view> file_type_name(const Metadata& metadata);

}  // namespace berth::models::readers
