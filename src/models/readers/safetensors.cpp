#include "models/readers/safetensors.hpp"

#include <berth/error.hpp>

#include "core/json_reader.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::models::readers {
namespace {

constexpr Bytes max_json_size = 32_MiB;
constexpr std::uint64_t prefix_size = 8;

/// A type's name has its number of bits after the letters: BF16, F8_E4M3, F4, C64.
std::optional<std::uint64_t> bits_of_type(std::string_view type) {
    if (type == "BOOL") {
        return 8;
    }
    const std::string_view first = text::cut(type, '_').first;
    const std::size_t digits = std::min(first.find_first_of("123456789"), first.size());
    return text::integer<std::uint8_t>(first.substr(digits));
}

struct Extent {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    auto operator<=>(const Extent&) const = default;
};

std::uint64_t read_count(json::Value value, std::uint64_t most = UINT64_MAX) {
    if (value.is_null()) {
        value.throw_error("must be a number");
    }
    return *value.as_uint(most);
}

Tensor read_tensor(json::Value entry, std::vector<Extent>& extents) {
    Tensor tensor{std::string(entry.key()), std::string(entry["dtype"].text().value_or(""))};
    const std::vector<json::Value> offsets = entry["data_offsets"].items();
    if (tensor.type.empty() || !entry["shape"].is_array() || offsets.size() != 2) {
        entry.throw_error("must have a dtype, a shape and two data_offsets");
    }
    for (const json::Value extent : entry["shape"].items()) {
        tensor.shape.push_back(read_count(extent));
    }
    check_shape(tensor);

    const Extent extent{read_count(offsets[0]), read_count(offsets[1], max_file_size.count())};
    const auto bits = bits_of_type(tensor.type);
    if (!bits) {
        entry.throw_error("has the unknown dtype " + in_quotes(tensor.type));
    }
    tensor.bytes = extent.end - extent.begin;
    if (extent.begin > extent.end || tensor.elements() * *bits != tensor.bytes * 8) {
        entry.throw_error(text::format("has {} elements of {}, which do not match its data_offsets",
                                       tensor.elements(), text::excerpt(tensor.type)));
    }
    extents.push_back(extent);
    return tensor;
}

/// Returns the size of the data, which the tensors must cover exactly.
std::uint64_t read_tensors(std::string_view text, std::vector<Tensor>& tensors) {
    const json::Document document(text);
    std::vector<Extent> extents;
    for (const json::Value entry : document.root().members()) {
        if (entry.key() != "__metadata__") {
            tensors.push_back(read_tensor(entry, extents));
        }
    }
    check_unique_names(tensors);
    std::ranges::sort(extents);
    std::uint64_t end = 0;
    for (const Extent& extent : extents) {
        if (extent.begin != end) {
            throw_error(text::format("the tensors {} at byte {} of the data",
                                     extent.begin < end ? "overlap" : "leave a gap", end));
        }
        end = extent.end;
    }
    return end;
}

class SafetensorsParser : public Parser {
public:
    explicit SafetensorsParser(std::uint64_t file_size) : file_size_(file_size) {}

    std::optional<Range> feed(std::string_view bytes, FileHeader& header) override {
        const std::uint64_t length = read_length(bytes);
        if (bytes.size() < prefix_size + length) {
            return Range{0, prefix_size + length};
        }
        header.format = Format::safetensors;
        std::uint64_t end = prefix_size + length;
        try {
            end += read_tensors(bytes.substr(prefix_size, length), header.tensors);
        } catch (const Error& error) {
            throw_error(text::concat("the safetensors header is corrupt: ", error.what()));
        }
        if (end > file_size_) {
            refuse_cut_off(file_size_, end);
        }
        return std::nullopt;
    }

private:
    [[nodiscard]] std::uint64_t read_length(std::string_view bytes) const {
        std::uint64_t length = 0;
        for (std::size_t index = 0; index < prefix_size; ++index) {
            length |= std::uint64_t{static_cast<unsigned char>(bytes[index])} << (8 * index);
        }
        if (length > file_size_ - prefix_size) {
            throw_error(text::format("the file is cut off or corrupt: it claims a header of {} "
                                     "bytes, but has only {} in total",
                                     length, file_size_),
                        "download it again");
        }
        if (Bytes{length} > max_json_size) {
            throw_error(text::format("it claims a header of {}, but the limit is {}",
                                     to_string(Bytes{length}), to_string(max_json_size)));
        }
        return length;
    }

    std::uint64_t file_size_;
};

}  // namespace

std::unique_ptr<Parser> make_safetensors_parser(std::uint64_t file_size) {
    return std::make_unique<SafetensorsParser>(file_size);
}

}  // namespace berth::models::readers
