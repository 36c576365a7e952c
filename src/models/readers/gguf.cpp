#include "models/readers/gguf.hpp"

#include "models/readers/gguf_cursor.hpp"
#include "models/readers/gguf_tensors.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <cmath>

namespace berth::models::readers {
namespace {

constexpr Bytes max_header_size = 128_MiB;
constexpr Bytes max_kept_metadata = 16_MiB;
constexpr std::uint64_t max_keys = 65'536;
constexpr std::uint64_t max_tensors = 131'072;
constexpr std::uint64_t max_name_size = 1024;
constexpr std::uint64_t max_kept_string = 1024;  // a longer one is a template or a licence
constexpr std::uint32_t max_dimensions = 4;

constexpr std::uint64_t length_size = sizeof(std::uint64_t);
constexpr std::uint64_t smallest_key = length_size + 4 + 1;
constexpr std::uint64_t smallest_tensor = length_size + 4 + 4 + 8;

/// In the order of GGUF's type numbers.
enum class Kind : std::uint8_t {
    u8,
    i8,
    u16,
    i16,
    u32,
    i32,
    f32,
    boolean,
    text,
    array,
    u64,
    i64,
    f64
};
constexpr std::array<std::uint8_t, 13> smallest_size = {1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};

double read_number(GgufCursor& cursor, Kind kind) {
    switch (kind) {
        case Kind::i8:
            return cursor.read<std::int8_t>();
        case Kind::u16:
            return cursor.read<std::uint16_t>();
        case Kind::i16:
            return cursor.read<std::int16_t>();
        case Kind::u32:
            return cursor.read<std::uint32_t>();
        case Kind::i32:
            return cursor.read<std::int32_t>();
        case Kind::f32:
            return cursor.read<float>();
        case Kind::u64:
            return static_cast<double>(cursor.read<std::uint64_t>());
        case Kind::i64:
            return static_cast<double>(cursor.read<std::int64_t>());
        case Kind::f64:
            return cursor.read<double>();
        default:
            return cursor.read<std::uint8_t>();
    }
}

/// Each step reads one small item, and changes no state until the item is complete. A step that
/// reaches the end of a piece is therefore simply retried on the next piece.
class GgufParser : public Parser {
public:
    GgufParser(std::uint64_t file_size, ArraySizes* arrays)
        : file_size_(file_size),
          limit_(std::min(file_size, max_header_size.count())),
          arrays_(arrays) {}

    std::optional<Range> feed(std::string_view bytes, FileHeader& header) override {
        cursor_.load(bytes, position_);
        try {
            while (step(header)) {
                position_ = cursor_.position();
            }
        } catch (const GgufCursor::NeedsMore& more) {
            check_end(more.end);
            return Range{position_, more.end - position_};
        }
        const std::uint64_t end = size_tensors(header, places_, position_, file_size_);
        if (has_jumped_ && end < file_size_) {
            throw_error("the tensors end before the file does");
        }
        return std::nullopt;
    }

private:
    struct Strings {
        std::string key{};
        std::uint64_t count = 0;
        std::uint64_t left = 0;
        std::uint64_t start = 0;
        std::vector<std::string> kept{};
    };

    bool step(FileHeader& header) {
        if (position_ == 0) {
            read_counts(header);
        } else if (strings_) {
            read_strings(header.metadata);
        } else if (keys_left_ > 0) {
            read_entry(header.metadata);
            --keys_left_;
        } else if (tensors_left_ > 0) {
            read_tensor(header.tensors);
            --tensors_left_;
        } else {
            return false;
        }
        return true;
    }

    void check_end(std::uint64_t end) const {
        if (end > file_size_) {
            refuse_cut_off(file_size_, end);
        }
        if (end > limit_) {
            throw_error("the header is larger than the limit of " + to_string(max_header_size));
        }
    }

    /// Reads a count, and rejects it unless the file has room for that many items of the smallest
    /// size.
    std::uint64_t read_count(std::string_view what, std::uint64_t smallest,
                             std::uint64_t most = UINT64_MAX) {
        const auto count = cursor_.read<std::uint64_t>();
        if (count > most || count > limit_ || cursor_.position() + count * smallest > limit_) {
            refuse_count(what, count, smallest, most);
        }
        return count;
    }

    [[noreturn]] void refuse_count(std::string_view what, std::uint64_t count,
                                   std::uint64_t smallest, std::uint64_t most) const {
        const bool has_room = count <= (file_size_ - cursor_.position()) / smallest;
        const std::string limit = count > most ? text::format("the limit of {}", most)
                                               : to_string(max_header_size) + " of header can hold";
        throw_error(text::format("the file is {}: at byte {} it claims {} {}, more than {}",
                                 has_room ? "corrupt" : "cut off or corrupt",
                                 cursor_.position() - length_size, count, what,
                                 has_room ? limit : "the rest of it can hold"),
                    "download it again");
    }

    std::string_view read_name() {
        const std::string_view name =
            cursor_.bytes(read_count("bytes in a name", 1, max_name_size));
        if (has_jumped_ && text::printable(name) != name) {
            throw_error("the size of a skipped array was wrong");
        }
        return name;
    }

    /// A long string is skipped, and gives nullopt.
    std::optional<std::string_view> read_string() {
        const std::uint64_t size = read_count("bytes in a string", 1);
        if (size > max_kept_string) {
            cursor_.skip(size);
            return std::nullopt;
        }
        return cursor_.bytes(size);
    }

    Kind read_kind(std::string_view key) {
        const auto number = cursor_.read<std::uint32_t>();
        if (number >= smallest_size.size()) {
            throw_error(text::format("the file is corrupt: key {} has the unknown type {}",
                                     in_quotes(key), number));
        }
        return static_cast<Kind>(number);
    }

    void read_counts(FileHeader& header) {
        cursor_.skip(4);
        auto version = cursor_.read<std::uint32_t>();
        // Only the version shows the byte order.
        if (version != 0 && version % (1U << 24U) == 0) {
            version >>= 24U;
            cursor_.swap_bytes();
            header.notes.emplace_back(
                "the file is big-endian, so it runs only on a big-endian machine");
        }
        if (version != 2 && version != 3) {
            throw_error(text::format(
                "GGUF version {} is not supported; berth reads versions 2 and 3", version));
        }
        tensors_left_ = read_count("tensors", smallest_tensor, max_tensors);
        keys_left_ = read_count("keys", smallest_key, max_keys);
    }

    void spend(std::uint64_t bytes) {
        kept_bytes_ += bytes;
        if (Bytes{kept_bytes_} > max_kept_metadata) {
            throw_error("the names and metadata are larger than the limit of " +
                        to_string(max_kept_metadata));
        }
    }

    void keep(Metadata& metadata, std::string_view key, Metadata::Value value) {
        spend(key.size());
        if (!metadata.values.emplace(key, std::move(value)).second) {
            throw_error("the file is corrupt: it has the key " + in_quotes(key) + " twice");
        }
    }

    void read_entry(Metadata& metadata) {
        const std::string_view key = read_name();
        const Kind kind = read_kind(key);
        if (kind == Kind::array) {
            read_array(metadata, key);
        } else if (kind == Kind::text) {
            if (const auto value = read_string()) {
                spend(value->size());
                keep(metadata, key, std::string(*value));
            }
        } else if (kind == Kind::boolean) {
            keep(metadata, key, read_number(cursor_, kind) != 0);
        } else if (const double value = read_number(cursor_, kind); std::isfinite(value)) {
            keep(metadata, key, value);
        }
    }

    void read_array(Metadata& metadata, std::string_view key) {
        const Kind kind = read_kind(key);
        if (kind == Kind::array) {
            throw_error("key " + in_quotes(key) +
                        " holds nested arrays, which llama.cpp cannot load");
        }
        const std::uint64_t item_size = smallest_size[static_cast<std::size_t>(kind)];
        const std::uint64_t count = read_count("items in an array", item_size);
        if (kind == Kind::text) {
            begin_strings(key, count);
        } else if (count > Metadata::max_kept_items) {
            cursor_.skip(count * item_size);
            keep(metadata, key, Metadata::Length{count});
        } else {
            cursor_.require(count * item_size);
            std::vector<double> items(count);
            std::ranges::generate(items, [&] { return read_number(cursor_, kind); });
            spend(count * sizeof(double));
            if (std::ranges::all_of(items, [](double item) { return std::isfinite(item); })) {
                keep(metadata, key, std::move(items));
            }
        }
    }

    void begin_strings(std::string_view key, std::uint64_t count) {
        strings_ = Strings{std::string(key), count, count, cursor_.position()};
        if (arrays_ == nullptr) {
            return;
        }
        if (const auto known = arrays_->find({strings_->key, count}); known != arrays_->end()) {
            check_end(cursor_.position() + known->second);
            cursor_.skip(known->second);
            strings_->left = 0;
            has_jumped_ = true;
        }
    }

    void read_strings(Metadata& metadata) {
        Strings& array = *strings_;
        const bool is_long = array.count > Metadata::max_kept_items;
        if (array.left > 0 && is_long) {
            // Nearly all parsing time is spent here, on the vocabulary.
            do {
                cursor_.skip(read_count("bytes in a string", 1));
            } while (--array.left > 0 && cursor_.holds(length_size));
        } else if (array.left > 0) {
            array.kept.emplace_back(read_string().value_or(""));
            spend(sizeof(std::string) + array.kept.back().size());
            --array.left;
        } else {
            if (is_long && arrays_ != nullptr) {
                arrays_->insert({{array.key, array.count}, cursor_.position() - array.start});
            }
            keep(metadata, array.key,
                 is_long ? Metadata::Value(Metadata::Length{array.count}) : std::move(array.kept));
            strings_.reset();
        }
    }

    void read_tensor(std::vector<Tensor>& tensors) {
        Tensor tensor{.name = std::string(read_name())};
        const auto dimensions = cursor_.read<std::uint32_t>();
        if (tensor.name.empty() || tensor.name.find('\0') != std::string::npos) {
            throw_error(
                text::format("the file is corrupt: tensor {} of the {} that it claims has no name",
                             tensors.size() + 1, tensors.size() + tensors_left_));
        }
        if (dimensions > max_dimensions) {
            throw_error(text::format(
                "the file is corrupt: tensor {} has {} dimensions, but the limit is {}",
                in_quotes(tensor.name), dimensions, max_dimensions));
        }
        tensor.shape.resize(dimensions);
        std::ranges::generate(tensor.shape, [&] { return cursor_.read<std::uint64_t>(); });
        const auto type = cursor_.read<std::uint32_t>();
        places_.push_back({type, cursor_.read<std::uint64_t>()});
        spend(tensor.name.size());
        tensors.push_back(std::move(tensor));
    }

    std::uint64_t file_size_;
    std::uint64_t limit_;  // the header must end by this offset
    ArraySizes* arrays_;
    GgufCursor cursor_;
    std::uint64_t position_ = 0;  // after the last whole step
    std::uint64_t keys_left_ = 0;
    std::uint64_t tensors_left_ = 0;
    std::uint64_t kept_bytes_ = 0;
    bool has_jumped_ = false;
    std::optional<Strings> strings_;
    std::vector<TensorPlace> places_;
};

}  // namespace

std::unique_ptr<Parser> make_gguf_parser(std::uint64_t file_size, ArraySizes* arrays) {
    return std::make_unique<GgufParser>(file_size, arrays);
}

}  // namespace berth::models::readers
