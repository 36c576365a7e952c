#include "leases/poll_files.hpp"

#include "core/json_input.hpp"
#include "core/json_output.hpp"
#include "leases/checked_file.hpp"
#include "os/files.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <utility>

namespace berth::leases {
namespace {

void write_answer(json::Writer& writer, const Answer& answer) {
    writer.begin_object();
    writer.member("id", answer.id);
    writer.member("round", answer.round);
    writer.member("ahead", std::optional<std::uint64_t>(answer.ahead));
    writer.member("may_claim", answer.may_claim);
    writer.member("checked_claim", answer.checked_claim);
    writer.end_object();
}

Answer read_answer(json::Value value) {
    return {.id = std::string(value["id"].text().value_or("")),
            .round = value["round"].as_uint(),
            .ahead = value["ahead"].as_uint(),
            .may_claim = value["may_claim"].as_bool().value_or(false),
            .checked_claim = value["checked_claim"].as_uint().value_or(0)};
}

}  // namespace

std::optional<MachineProbe> PollFiles::read_probe() const {
    const auto content = read_checked(lock_path_ + "-probe");
    if (!content) {
        return std::nullopt;
    }
    try {
        const auto [started, json] = text::cut(*content, '\n');
        return MachineProbe{text::integer<std::uint64_t>(started).value_or(0),
                            report_from_json(json)};
    } catch (const Error&) {
        return std::nullopt;
    }
}

bool PollFiles::write(const MachineProbe& probe) const {
    return write_checked(lock_path_ + "-probe",
                         text::format("{}\n{}", probe.started, report_to_json(probe.inventory)));
}

std::optional<Summary> PollFiles::read_summary() const {
    const auto content = read_checked(lock_path_ + "-queue");
    if (!content) {
        return std::nullopt;
    }
    try {
        Summary summary;
        const json::Document document(*content, [&](std::string_view array, json::Value item) {
            if (array == "records") {
                summary.records.push_back(read_summarised(item));
            } else {
                summary.answers.push_back(read_answer(item));
            }
        });
        summary.total = document.root()["total"].as_uint().value_or(0);
        summary.last_left = document.root()["last_left"].as_uint().value_or(0);
        return summary;
    } catch (const Error&) {
        return std::nullopt;
    }
}

bool PollFiles::write(const Summary& summary) {
    std::string json = json_document([&](json::Writer& writer) {
        writer.member("total", std::uint64_t{summary.total});
        writer.member("last_left", summary.last_left);
        writer.member("records", summary.records);
        writer.key("answers");
        writer.begin_array();
        for (const Answer& answer : summary.answers) {
            write_answer(writer, answer);
        }
        writer.end_array();
    });
    if (json != summary_written_) {
        summary_written_ = write_checked(lock_path_ + "-queue", json) ? std::move(json) : "";
    }
    return !summary_written_.empty();
}

bool PollFiles::forget_if_removed() {
    const bool is_missing = os::kind_of(lock_path_ + "-probe") == os::FileKind::missing ||
                            os::kind_of(lock_path_ + "-queue") == os::FileKind::missing;
    return is_missing && !std::exchange(summary_written_, "").empty();
}

void PollFiles::remove_probe_and_summary() const {
    os::remove_file(lock_path_ + "-probe");
    os::remove_file(lock_path_ + "-queue");
}

}  // namespace berth::leases
