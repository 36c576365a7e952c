// The format of job requests and answers between two berths over SSH. Arguments and logs can
// contain any bytes, which JSON cannot carry. So a message is a sequence of fields, each written as
// "SIZE:BYTES". A field can contain another message. A later version may add fields at the end of
// any message.
#pragma once

#include "jobs/sent/backend.hpp"

namespace berth::jobs {

/// The line before an answer.
inline constexpr std::string_view answer_mark = "berth-jobs";

/// Enough for the values of the largest sweep, plus framing.
inline constexpr Bytes max_request_size = 512_MiB;

class Message {
public:
    template <class... Fields>
    explicit Message(const Fields&... fields) {
        (add(fields), ...);
    }

    void add(std::string_view field);
    void add(const char* field) { add(std::string_view(field)); }
    void add(const std::string& field) { add(std::string_view(field)); }
    void add(std::int64_t number) { add(std::to_string(number)); }
    void add(int number) { add(std::to_string(number)); }
    void add(Bytes size) { add(std::to_string(size.count())); }
    void add(const Message& inner) { add(inner.text_); }
    void add(const std::vector<std::string>& texts);
    void add(const Report& report);

    /// An empty optional becomes an empty field.
    template <class Value>
    void add(const std::optional<Value>& value) {
        value ? add(*value) : add("");
    }

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    std::string text_;
};

/// Reads the fields in their order, and throws Error for one that is missing or damaged.
class MessageReader {
public:
    explicit MessageReader(std::string_view text) : rest_(text) {}

    [[nodiscard]] bool at_end() const { return rest_.empty(); }

    std::string_view field();
    std::optional<std::int64_t> integer();
    MessageReader message() { return MessageReader(field()); }
    std::vector<std::string> texts();

    /// Long strings are truncated to fit a table.
    Report report();

private:
    std::optional<std::string> short_text();
    std::optional<Bytes> size();

    std::string_view rest_;
};

}  // namespace berth::jobs
