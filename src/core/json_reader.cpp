#include "core/json_reader.hpp"

#include <berth/error.hpp>

#include "core/json_scan.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace berth::json {
namespace {

/// Text up to this size is copied and parsed in place, which is faster for a fleet's replies.
/// A larger file is not copied, to save memory.
constexpr std::size_t max_copied_size = std::size_t{1} << 20U;

[[noreturn]] void refuse_at(std::string_view text, std::size_t offset, std::string_view problem) {
    const std::string_view before = text.substr(0, offset);
    const auto line = std::ranges::count(before, '\n') + 1;
    const std::size_t column = before.size() - (before.rfind('\n') + 1) + 1;
    throw Error(ErrorCode::invalid_input,
                text::format("line {}, column {}: {}", line, column, problem));
}

/// `rest` is the text from the error onwards.
std::string explain(rapidjson::ParseErrorCode code, std::string_view rest) {
    const bool wants_more =
        code == rapidjson::kParseErrorObjectMissName || code == rapidjson::kParseErrorValueInvalid;
    if (wants_more && (rest.starts_with('}') || rest.starts_with(']'))) {
        return "not valid JSON: a value is missing, or the comma before this is one too many";
    }
    if (rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#')) {
        return "not valid JSON, which has no comments";
    }
    std::string_view sentence = rapidjson::GetParseError_En(code);
    sentence.remove_suffix(sentence.ends_with('.') ? 1 : 0);
    return "not valid JSON: " + text::lower(sentence);
}

std::optional<std::uint64_t> plain_integer(std::string_view digits) {
    std::uint64_t value = 0;
    const char* last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, value);
    return error == std::errc{} && end == last ? std::optional(value) : std::nullopt;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,bugprone-derived-method-*): RapidJSON's handler concept
class Document::Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
public:
    Builder(Document& document, const RecordReader& read_record)
        : document_(document), read_record_(read_record) {}

    bool Null() { return scalar(Kind::null, {}); }
    bool Bool(bool flag) { return scalar(flag ? Kind::yes : Kind::no, {}); }
    bool RawNumber(const char* text, unsigned size, bool copy) {
        return scalar(Kind::number, keep(text, size, copy));
    }
    bool String(const char* text, unsigned size, bool copy) {
        return scalar(Kind::text, keep(text, size, copy));
    }
    bool Key(const char* text, unsigned size, bool copy) {
        key_ = keep(text, size, copy);
        return true;
    }
    bool StartObject() { return open(Kind::object); }
    bool StartArray() { return open(Kind::array); }
    bool EndObject(unsigned /*size*/) { return close(); }
    bool EndArray(unsigned /*size*/) { return close(); }

    [[nodiscard]] const std::string& problem() const { return problem_; }

private:
    using Kind = Value::Kind;

    struct Open {
        std::uint32_t index;
        std::uint32_t children;
        std::size_t characters;  // how many there were before its first child
    };

    /// A text that was parsed in place is among the document's characters already.
    Span keep(const char* text, unsigned size, bool copy) {
        std::string& characters = document_.characters_;
        if (!copy) {
            return {static_cast<std::uint32_t>(text - characters.data()), size};
        }
        characters.append(text, size);
        return {static_cast<std::uint32_t>(characters.size()) - size, size};
    }

    [[nodiscard]] std::uint32_t next_index() const {
        return static_cast<std::uint32_t>(document_.entries_.size());
    }

    bool add(Kind kind, Span text) {
        const std::uint32_t index = next_index();
        if (index >= max_values) {
            return refuse("one record holds more than {} values", max_values);
        }
        Open& parent = open_[depth_];
        document_.entries_.push_back(
            {kind, parent.index, parent.children++, index + 1, std::exchange(key_, {}), text});
        return true;
    }

    bool scalar(Kind kind, Span text) { return add(kind, text) && finish(next_index() - 1); }

    bool open(Kind kind) {
        if (depth_ == max_depth) {
            return refuse("nested deeper than {} levels", max_depth);
        }
        const bool added = add(kind, {});
        open_[++depth_] = {next_index() - 1, 0, document_.characters_.size()};
        return added;
    }

    bool close() {
        const std::uint32_t index = open_[depth_--].index;
        document_.entries_[index].end = next_index();
        return finish(index);
    }

    bool finish(std::uint32_t index) {
        if (depth_ == 2 && read_record_) {
            hand_over(index);
        }
        return true;
    }

    void hand_over(std::uint32_t index) {
        const Value parent(&document_, open_[depth_].index);
        if (parent.is_array()) {
            read_record_(parent.key(), Value(&document_, index));
            document_.characters_.resize(open_[depth_].characters);
            document_.entries_.resize(index);
        }
    }

    bool refuse(fmt::format_string<const std::size_t&> problem, std::size_t limit) {
        problem_ = text::format(problem, limit);
        return false;
    }

    Document& document_;
    const RecordReader& read_record_;
    std::array<Open, max_depth + 1> open_{};  // the first entry is the root's parent
    std::size_t depth_ = 0;
    Span key_{};
    std::string problem_;
};
// NOLINTEND(readability-identifier-naming,bugprone-derived-method-*)

Document::Document(std::string_view text, const RecordReader& read_record) {
    // Numbers stay text until they are asked for, which keeps 64-bit sizes exact.
    constexpr unsigned flags = rapidjson::kParseNumbersAsStringsFlag;
    Builder builder(*this, read_record);
    rapidjson::MemoryStream bytes(text.data(), text.size());
    rapidjson::ParseResult result;
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        // PowerShell's `>` writes UTF-16.
        rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> stream(bytes);
        rapidjson::GenericReader<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>> reader;
        result = reader.Parse<flags>(stream, builder);
    } else if (text.size() <= max_copied_size && text.starts_with('{')) {
        characters_.reserve(text.size() + PaddedStream::padding);
        characters_.append(text).append(PaddedStream::padding, '\0');
        PaddedStream stream(characters_.data());
        result =
            rapidjson::Reader().Parse < flags | rapidjson::kParseInsituFlag > (stream, builder);
        bytes.src_ += stream.Tell();
    } else {
        rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> stream(bytes);
        result = rapidjson::Reader().Parse<flags>(stream, builder);
    }
    if (!builder.problem().empty()) {
        refuse_at(text, result.Offset(), builder.problem());
    }
    if (result.IsError()) {
        const bool cut_off = !entries_.empty() && result.Offset() >= text.size();
        refuse_at(
            text, result.Offset(),
            cut_off ? "the JSON is cut off"
                    : explain(result.Code(), text.substr(std::min(result.Offset(), text.size()))));
    }
    // RapidJSON stops at a NUL as if the text ended there.
    if (bytes.Tell() < text.size()) {
        refuse_at(text, bytes.Tell(), "not valid JSON: a NUL byte");
    }
}

std::string_view Value::written() const {
    return document_->view(document_->entries_[index_].text);
}

std::vector<Value> Value::children() const {
    std::vector<Value> found;
    if (is_null()) {
        return found;
    }
    const auto& entries = document_->entries_;
    found.reserve(std::min<std::size_t>(entries[index_].end - index_ - 1, 128));
    for (std::uint32_t at = index_ + 1; at < entries[index_].end; at = entries[at].end) {
        found.push_back({document_, at});
    }
    return found;
}

std::vector<Value> Value::members() const {
    if (!is_null() && !is_object()) {
        throw_error("must be an object");
    }
    return children();
}

std::vector<Value> Value::items() const {
    if (!is_null() && !is_array()) {
        throw_error("must be an array");
    }
    return children();
}

Value Value::operator[](std::string_view name) const {
    for (const Value member : members()) {
        if (member.key() == name) {
            return member;
        }
    }
    return {nullptr, 0};
}

std::optional<std::string_view> Value::text() const {
    if (is_null()) {
        return std::nullopt;
    }
    if (!is_text()) {
        throw_error("must be a string");
    }
    return written();
}

std::optional<bool> Value::as_bool() const {
    if (is_null()) {
        return std::nullopt;
    }
    if (!is_bool()) {
        throw_error("must be true or false");
    }
    return kind() == Kind::yes;
}

std::optional<double> Value::number() const {
    if (is_null()) {
        return std::nullopt;
    }
    const auto value = kind() == Kind::number ? text::number(written()) : std::nullopt;
    if (!value) {
        throw_error("must be a number");
    }
    return value;
}

std::optional<std::uint64_t> Value::as_uint(std::uint64_t most) const {
    if (is_null()) {
        return std::nullopt;
    }
    auto whole = kind() == Kind::number ? plain_integer(written()) : std::nullopt;
    if (!whole) {
        // Tools that hold numbers as doubles write 24.0 or 2.5e10.
        const double value = number().value_or(-1);
        if (value >= 0 && value < 0x1p64 && value == std::floor(value)) {
            whole = static_cast<std::uint64_t>(value);
        }
    }
    if (!whole || *whole > most) {
        throw_error(text::format("must be a whole number from 0 to {}, not {}", most,
                                 text::excerpt(written())));
    }
    return whole;
}

void Value::throw_error(std::string_view problem) const {
    std::string place;
    for (std::uint32_t at = index_; at != 0; at = document_->entries_[at].parent) {
        const Document::Entry& entry = document_->entries_[at];
        const bool in_array = Value(document_, entry.parent).is_array();
        place.insert(0, in_array ? text::format("[{}]", entry.position)
                                 : "." + text::excerpt(Value(document_, at).key()));
    }
    place.erase(0, place.starts_with('.') ? 1 : 0);
    throw Error(ErrorCode::invalid_input,
                text::format("{} {}", place.empty() ? "the document" : place, problem));
}

}  // namespace berth::json
