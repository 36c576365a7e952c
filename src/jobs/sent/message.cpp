#include "jobs/sent/message.hpp"

#include "support/text.hpp"

namespace berth::jobs {
namespace {

constexpr std::size_t max_reported_text = 1000;

[[noreturn]] void refuse_message() {
    throw Error(ErrorCode::invalid_input,
                "the message from the other berth is damaged or truncated");
}

}  // namespace

void Message::add(std::string_view field) {
    text_.append(std::to_string(field.size())).append(":").append(field);
}

void Message::add(const std::vector<std::string>& texts) {
    Message inner;
    for (const std::string& each : texts) {
        inner.add(each);
    }
    add(inner);
}

void Message::add(const Report& report) {
    add(Message(to_string(report.state), report.reason, report.exit_status, report.attempts,
                report.devices, report.device_names, report.reserved_vram, report.peak_vram,
                report.peak_ram, report.started_at, report.ended_at, report.last_line));
}

std::string_view MessageReader::field() {
    const auto [digits, rest] = text::cut(rest_, ':');
    const auto size = text::integer<std::size_t>(digits);
    if (!size || *size > rest.size() || digits.size() == rest_.size()) {
        refuse_message();
    }
    rest_ = rest.substr(*size);
    return rest.substr(0, *size);
}

std::optional<std::int64_t> MessageReader::integer() {
    const std::string_view digits = field();
    const auto number = text::integer<std::int64_t>(digits);
    // With this limit, sums and differences cannot overflow.
    constexpr std::int64_t most = std::int64_t{1} << 46U;
    if (!digits.empty() && (!number || *number < 0 || *number > most)) {
        refuse_message();
    }
    return number;
}

std::vector<std::string> MessageReader::texts() {
    std::vector<std::string> all;
    for (MessageReader inner = message(); !inner.at_end();) {
        all.emplace_back(inner.field());
    }
    return all;
}

std::optional<std::string> MessageReader::short_text() {
    const std::string_view whole = field();
    return whole.empty() ? std::nullopt : std::optional(text::excerpt(whole, max_reported_text));
}

std::optional<Bytes> MessageReader::size() {
    const auto count = integer();
    return count ? std::optional(Bytes{static_cast<std::uint64_t>(*count)}) : std::nullopt;
}

Report MessageReader::report() {
    MessageReader inner = message();
    // A braced list is evaluated left to right, so the fields are read in order.
    return {.state = parse<JobState>(inner.field()),
            .reason = inner.short_text(),
            .exit_status = inner.integer(),
            .attempts = inner.integer().value_or(0),
            .devices = inner.texts(),
            .device_names = inner.texts(),
            .reserved_vram = inner.size(),
            .peak_vram = inner.size(),
            .peak_ram = inner.size(),
            .started_at = inner.integer(),
            .ended_at = inner.integer(),
            .last_line = inner.short_text()};
}

}  // namespace berth::jobs
