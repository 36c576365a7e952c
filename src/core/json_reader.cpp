#include "core/json_reader.hpp"

#include <berth/error.hpp>

#include "support/format.hpp"
#include "support/text.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cmath>

namespace berth::json {
namespace {

/// Parsing a copy in place is quicker, which counts for a fleet's replies. A large file is not
/// worth its memory twice.
constexpr std::size_t max_copied_size = std::size_t{1} << 20U;

[[noreturn]] void refuse_at(std::string_view text, std::size_t offset, std::string_view problem) {
    const std::string_view before = text.substr(0, offset);
    const auto line = std::ranges::count(before, '\n') + 1;
    const std::size_t column = before.size() - (before.rfind('\n') + 1) + 1;
    throw Error(ErrorCode::invalid_input,
                text::format("line {}, column {}: {}", line, column, problem));
}

/// `rest` is the text from the fault on.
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

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,bugprone-derived-method-*): RapidJSON's handler concept
class Document::Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
public:
    Builder(Document& document, const RecordReader& read_record)
        : document_(document), read_record_(read_record) {}

    bool Null() { return scalar(Kind::null, {}); }
    bool Bool(bool flag) { return scalar(Kind::boolean, flag ? "true" : "false"); }
    bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
        return scalar(Kind::number, {text, size});
    }
    bool String(const char* text, unsigned size, bool /*copy*/) {
        return scalar(Kind::text, {text, size});
    }
    bool Key(const char* text, unsigned size, bool /*copy*/) {
        document_.characters_.append(text, size);
        key_size_ = size;
        return true;
    }
    bool StartObject() { return open(Kind::object); }
    bool StartArray() { return open(Kind::array); }
    bool EndObject(unsigned /*size*/) { return close(); }
    bool EndArray(unsigned /*size*/) { return close(); }

    [[nodiscard]] const std::string& problem() const { return problem_; }

private:
    struct Open {
        std::uint32_t index;
        std::uint32_t children;
    };

    [[nodiscard]] std::uint32_t next_index() const {
        return static_cast<std::uint32_t>(document_.entries_.size());
    }

    bool add(Kind kind, std::string_view text) {
        if (next_index() >= max_values) {
            problem_ = text::format("one record holds more than {} values", max_values);
            return false;
        }
        const auto start = static_cast<std::uint32_t>(document_.characters_.size()) - key_size_;
        const Open parent = open_.empty() ? Open{} : open_.back();
        document_.entries_.push_back({kind, parent.index, parent.children, next_index() + 1, start,
                                      key_size_, static_cast<std::uint32_t>(text.size())});
        document_.characters_.append(text);
        key_size_ = 0;
        if (!open_.empty()) {
            ++open_.back().children;
        }
        return true;
    }

    bool scalar(Kind kind, std::string_view text) {
        return add(kind, text) && finish(next_index() - 1);
    }

    bool open(Kind kind) {
        if (open_.size() == max_depth) {
            problem_ = text::format("nested deeper than {} levels", max_depth);
            return false;
        }
        const bool added = add(kind, {});
        open_.push_back({next_index() - 1, 0});
        return added;
    }

    bool close() {
        const std::uint32_t index = open_.back().index;
        open_.pop_back();
        document_.entries_[index].end = next_index();
        return finish(index);
    }

    bool finish(std::uint32_t index) {
        if (!read_record_ || open_.size() != 2) {
            return true;
        }
        const Value parent(&document_, open_.back().index);
        if (parent.is_array()) {
            read_record_(parent.key(), Value(&document_, index));
            document_.characters_.resize(document_.entries_[index].start);
            document_.entries_.resize(index);
        }
        return true;
    }

    Document& document_;
    const RecordReader& read_record_;
    std::vector<Open> open_;
    std::uint32_t key_size_ = 0;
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
        std::string copy(text);
        rapidjson::InsituStringStream stream(copy.data());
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
    // RapidJSON takes a NUL for the end.
    if (bytes.Tell() < text.size()) {
        refuse_at(text, bytes.Tell(), "not valid JSON: a NUL byte");
    }
}

bool Value::is_null() const {
    return document_ == nullptr || document_->entries_[index_].kind == Document::Kind::null;
}

bool Value::is_bool() const {
    return !is_null() && document_->entries_[index_].kind == Document::Kind::boolean;
}

bool Value::is_text() const {
    return !is_null() && document_->entries_[index_].kind == Document::Kind::text;
}

bool Value::is_object() const {
    return !is_null() && document_->entries_[index_].kind == Document::Kind::object;
}

bool Value::is_array() const {
    return !is_null() && document_->entries_[index_].kind == Document::Kind::array;
}

std::string_view Value::key() const {
    if (document_ == nullptr) {
        return {};
    }
    const Document::Entry& entry = document_->entries_[index_];
    return {document_->characters_.data() + entry.start, entry.key_size};
}

std::string_view Value::written() const {
    return {key().data() + key().size(), document_->entries_[index_].text_size};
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
    return written() == "true";
}

std::optional<double> Value::number() const {
    if (is_null()) {
        return std::nullopt;
    }
    const bool is_number = document_->entries_[index_].kind == Document::Kind::number;
    const auto value = is_number ? text::number(written()) : std::nullopt;
    if (!value) {
        throw_error("must be a number");
    }
    return value;
}

std::optional<std::uint64_t> Value::as_uint(std::uint64_t most) const {
    if (is_null()) {
        return std::nullopt;
    }
    auto whole = is_text() ? std::nullopt : text::integer<std::uint64_t>(written());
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
