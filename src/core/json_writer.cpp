#include "core/json_writer.hpp"

#include "support/text.hpp"

#include <rapidjson/prettywriter.h>

#include <algorithm>
#include <cmath>

namespace berth::json {
namespace {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON's stream concept
struct Output {
    using Ch = char;
    void Put(char letter) { text.push_back(letter); }
    void Flush() {}
    friend void PutUnsafe(Output& output, char letter) { output.Put(letter); }
    friend void PutN(Output& output, char letter, std::size_t count) {
        output.text.append(count, letter);
    }

    std::string text;
};
// NOLINTEND(readability-identifier-naming)

class Pretty : public rapidjson::PrettyWriter<Output, rapidjson::UTF8<>, rapidjson::ASCII<>> {
public:
    using PrettyWriter::PrettyWriter;

    /// Nearly all text needs no escape, and need not be written a letter at a time.
    void write_plain(std::string_view text) {
        PrettyPrefix(rapidjson::kStringType);
        os_->Put('"');
        os_->text.append(text);
        os_->Put('"');
    }
};

}  // namespace

struct Writer::State {
    Output output;
    Pretty writer{output};
};

Writer::Writer() : state_(std::make_unique<State>()) {
    state_->writer.SetIndent(' ', 2);
}

Writer::~Writer() = default;

void Writer::begin_object() {
    state_->writer.StartObject();
}

void Writer::end_object() {
    state_->writer.EndObject();
}

void Writer::begin_array() {
    state_->writer.StartArray();
}

void Writer::end_array() {
    state_->writer.EndArray();
}

void Writer::key(std::string_view name) {
    value(name);
}

void Writer::null() {
    state_->writer.Null();
}

void Writer::value(std::string_view text) {
    const auto is_plain = [](char letter) {
        return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    };
    if (std::ranges::all_of(text, is_plain)) {
        state_->writer.write_plain(text);
        return;
    }
    const std::string valid = text::valid_utf8(text);
    state_->writer.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
}

void Writer::value(bool flag) {
    state_->writer.Bool(flag);
}

void Writer::value(int number) {
    state_->writer.Int(number);
}

void Writer::value(std::uint64_t number) {
    state_->writer.Uint64(number);
}

void Writer::value(double number) {
    std::isfinite(number) ? state_->writer.Double(number) : state_->writer.Null();
}

void Writer::text_or_null(std::string_view name, std::string_view text) {
    key(name);
    text.empty() ? null() : value(text);
}

std::string Writer::take() {
    return std::move(state_->output.text);
}

}  // namespace berth::json
