// berth knows ggml's tensor types up to Q2_0, number 42. A newer type, or a fork's own, is sized by
// the distance to the next tensor. A single file's quantisation is `general.file_type`, or else the
// type that holds the most bytes.
#include "models/readers/gguf_tensors.hpp"

#include "support/format.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace berth::models::readers {
namespace {

struct TensorType {
    std::uint32_t number;
    std::string_view name;
    std::uint32_t block_elements;
    std::uint32_t block_bytes;
};

constexpr auto tensor_types = std::to_array<TensorType>({
    {0, "F32", 1, 4},         {1, "F16", 1, 2},         {2, "Q4_0", 32, 18},
    {3, "Q4_1", 32, 20},      {6, "Q5_0", 32, 22},      {7, "Q5_1", 32, 24},
    {8, "Q8_0", 32, 34},      {9, "Q8_1", 32, 36},      {10, "Q2_K", 256, 84},
    {11, "Q3_K", 256, 110},   {12, "Q4_K", 256, 144},   {13, "Q5_K", 256, 176},
    {14, "Q6_K", 256, 210},   {15, "Q8_K", 256, 292},   {16, "IQ2_XXS", 256, 66},
    {17, "IQ2_XS", 256, 74},  {18, "IQ3_XXS", 256, 98}, {19, "IQ1_S", 256, 50},
    {20, "IQ4_NL", 32, 18},   {21, "IQ3_S", 256, 110},  {22, "IQ2_S", 256, 82},
    {23, "IQ4_XS", 256, 136}, {24, "I8", 1, 1},         {25, "I16", 1, 2},
    {26, "I32", 1, 4},        {27, "I64", 1, 8},        {28, "F64", 1, 8},
    {29, "IQ1_M", 256, 56},   {30, "BF16", 1, 2},       {34, "TQ1_0", 256, 54},
    {35, "TQ2_0", 256, 66},   {39, "MXFP4", 32, 17},    {40, "NVFP4", 64, 36},
    {41, "Q1_0", 128, 18},    {42, "Q2_0", 64, 18},
});

/// Indexed by `llama_ftype`. Withdrawn types are empty.
constexpr auto file_types = std::to_array<std::string_view>({
    "F32",   "F16",     "Q4_0",      "Q4_1",   "",       "",        "",       "Q8_0",   "Q5_0",
    "Q5_1",  "Q2_K",    "Q3_K_S",    "Q3_K_M", "Q3_K_L", "Q4_K_S",  "Q4_K_M", "Q5_K_S", "Q5_K_M",
    "Q6_K",  "IQ2_XXS", "IQ2_XS",    "Q2_K_S", "IQ3_XS", "IQ3_XXS", "IQ1_S",  "IQ4_NL", "IQ3_S",
    "IQ3_M", "IQ2_S",   "IQ2_M",     "IQ4_XS", "IQ1_M",  "BF16",    "",       "",       "",
    "TQ1_0", "TQ2_0",   "MXFP4_MOE", "NVFP4",  "Q1_0",   "Q2_0",
});

std::uint64_t alignment_of(const Metadata& metadata) {
    constexpr std::string_view key = "general.alignment";
    const std::uint64_t alignment = metadata.has(key) ? metadata.count(key).value_or(0) : 32;
    if (!std::has_single_bit(alignment) || alignment > UINT32_MAX) {
        throw_error("the file is corrupt: general.alignment is not a power of two");
    }
    return alignment;
}

[[noreturn]] void refuse_tensor(const Tensor& tensor, const std::string& problem) {
    throw_error("the file is corrupt: tensor " + in_quotes(tensor.name) + " " + problem);
}

void set_known_type(Tensor& tensor, const TensorType& type) {
    const std::uint64_t row = tensor.shape.empty() ? 1 : tensor.shape.front();
    if (row % type.block_elements != 0) {
        refuse_tensor(tensor, text::format("has rows of {}, but {} needs a multiple of {}", row,
                                           type.name, type.block_elements));
    }
    tensor.type = type.name;
    tensor.bytes = tensor.elements() / type.block_elements * type.block_bytes;
}

/// Newer versions and forks of ggml have types of their own.
void set_unknown_type(Tensor& tensor, std::uint32_t number, std::uint64_t room) {
    constexpr std::uint64_t most_elements_in_a_byte = 16;
    tensor.type = text::format("TYPE_{}", number);
    tensor.bytes = std::max(room, tensor.elements() / most_elements_in_a_byte);
}

}  // namespace

std::uint64_t size_tensors(FileHeader& header, const std::vector<TensorPlace>& places,
                           std::uint64_t header_size, std::uint64_t file_size) {
    const std::uint64_t alignment = alignment_of(header.metadata);
    const auto padded = [&](std::uint64_t size) {
        return (size + alignment - 1) & ~(alignment - 1);
    };
    const std::uint64_t start = padded(header_size);

    std::vector<std::size_t> order(places.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return places[index].offset; });

    std::uint64_t end = 0;
    std::string unknown_type;
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
        Tensor& tensor = header.tensors[order[rank]];
        const TensorPlace place = places[order[rank]];
        check_shape(tensor);
        if (place.offset < end) {
            refuse_tensor(tensor, "overlaps the one before it");
        }
        if (place.offset % alignment != 0 || Bytes{place.offset} > max_file_size) {
            refuse_tensor(tensor, text::format("has the impossible offset {}", place.offset));
        }
        const auto type = std::ranges::find(tensor_types, place.type, &TensorType::number);
        if (type != tensor_types.end()) {
            set_known_type(tensor, *type);
        } else {
            const Bytes next = rank + 1 < order.size() ? Bytes{places[order[rank + 1]].offset}
                                                       : Bytes{file_size} - Bytes{start};
            set_unknown_type(tensor, place.type,
                             (std::min(next, max_file_size) - Bytes{place.offset}).count());
            unknown_type = tensor.type;
        }
        end = place.offset + tensor.bytes;
    }
    if (!places.empty() && start + end > file_size) {
        refuse_cut_off(file_size, start + end);
    }
    check_unique_names(header.tensors);
    if (!unknown_type.empty()) {
        header.notes.push_back(
            text::format("tensors of the unknown {} are sized by their offsets, and llama.cpp may "
                         "not load them",
                         unknown_type));
    }
    return padded(start + end);
}

std::optional<std::string_view> file_type_name(const Metadata& metadata) {
    const std::uint64_t number = metadata.count("general.file_type").value_or(file_types.size());
    if (number >= file_types.size() || file_types[number].empty()) {
        return std::nullopt;
    }
    return file_types[number];
}

}  // namespace berth::models::readers
