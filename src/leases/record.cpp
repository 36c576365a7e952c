#include "leases/record.hpp"

#include <berth/error.hpp>

#include "core/enums.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <climits>

namespace berth::leases {
namespace {

using json::Value;

constexpr std::uint64_t format_version = 1;
constexpr std::size_t max_text = 400;

/// Far below overflow, so that a forged round cannot make later rounds wrap around.
constexpr std::uint64_t max_round = std::uint64_t{1} << 60U;

constexpr std::array<std::string_view, 3> stages{"waiting", "claiming", "held"};

void write_parts(json::Writer& writer, const Parts& parts) {
    writer.key("parts");
    writer.begin_array();
    for (const LeasedDevice& part : parts) {
        writer.begin_object();
        writer.member("id", part.id);
        writer.member("exclusive", part.exclusive);
        writer.member("bytes", part.promised_bytes);
        writer.end_object();
    }
    writer.end_array();
}

void write_changing(json::Writer& writer, const Record& record) {
    writer.member("stage", stages.at(static_cast<std::size_t>(record.stage)));
    writer.member("round", record.round);
    writer.member("granted", record.granted);
    writer.member("job", record.job);
    writer.member("machine", record.machine);
    writer.member("stalled", record.stalled);
    writer.member("bell", record.bell);
    write_parts(writer, record.parts);
    writer.key("processes");
    writer.begin_array();
    for (const ProcessId& process : record.processes) {
        writer.begin_object();
        writer.member("pid", process.pid);
        writer.member("started", process.started);
        writer.end_object();
    }
    writer.end_array();
}

void write_demand(json::Writer& writer, const Demand& demand) {
    writer.begin_object();
    writer.member("groups", demand.groups);
    writer.member("count", std::uint64_t{demand.count});
    writer.member("vram_bytes", demand.vram);
    writer.member("total_vram_bytes", demand.total_vram);
    writer.member("ram_bytes", demand.ram);
    writer.member("exclusive", demand.exclusive);
    writer.member("linked", demand.linked);
    writer.member("policy", demand.policy);
    writer.end_object();
}

void write_lasting(json::Writer& writer, const Record& record) {
    writer.member("format", format_version);
    writer.member("user", record.user);
    writer.member("label", record.label);
    writer.member("command", record.command);
    writer.member("need", record.need);
    writer.member("ancestors", record.ancestors);
    writer.member("view", record.view);
    writer.member("pid_namespace", record.pid_namespace);
    writer.member("arrived", record.arrived);
    writer.key("demand");
    write_demand(writer, record.demand);
    writer.member("flexible", record.flexible);
    writer.member("uses_memory", record.uses_memory);
}

std::string as_line(json::Writer& writer) {
    const std::string indented = writer.take();
    return text::join(text::lines(indented), "") + "\n";
}

std::string text_of(Value value) {
    return std::string(value.text().value_or("").substr(0, max_text));
}

std::vector<std::string> texts_of(Value list) {
    std::vector<std::string> texts;
    std::ranges::transform(list.items(), std::back_inserter(texts), text_of);
    return texts;
}

Bytes size_of(Value value) {
    return Bytes{value.as_uint().value_or(0)};
}

Parts read_parts(Value list) {
    Parts parts;
    for (const Value part : list.items()) {
        parts.push_back({.id = text_of(part["id"]),
                         .exclusive = part["exclusive"].as_bool().value_or(false),
                         .promised_bytes = size_of(part["bytes"])});
    }
    return parts;
}

Demand read_demand(Value value) {
    Demand demand{.count = static_cast<std::size_t>(value["count"].as_uint(INT_MAX).value_or(1)),
                  .vram = size_of(value["vram_bytes"]),
                  .total_vram = size_of(value["total_vram_bytes"]),
                  .ram = size_of(value["ram_bytes"]),
                  .exclusive = value["exclusive"].as_bool().value_or(false),
                  .linked = value["linked"].as_bool().value_or(false),
                  .policy = try_parse<Policy>(text_of(value["policy"])).value_or(Policy{})};
    std::ranges::transform(value["groups"].items(), std::back_inserter(demand.groups), texts_of);
    return demand;
}

Record read_lasting(Value line) {
    if (line["format"].as_uint() != format_version) {
        throw Error(ErrorCode::invalid_input,
                    text::format("it is not in format {}, which this berth reads", format_version));
    }
    return {.user = text_of(line["user"]),
            .label = text_of(line["label"]),
            .command = text_of(line["command"]),
            .need = text_of(line["need"]),
            .ancestors = texts_of(line["ancestors"]),
            .view = text_of(line["view"]),
            .pid_namespace = text_of(line["pid_namespace"]),
            .demand = read_demand(line["demand"]),
            .flexible = line["flexible"].as_bool().value_or(false),
            .uses_memory = line["uses_memory"].as_bool().value_or(false),
            .arrived = line["arrived"].as_uint().value_or(0)};
}

void read_changing(Value line, Record& record) {
    const auto* const stage = std::ranges::find(stages, line["stage"].text().value_or(""));
    if (stage == stages.end()) {
        line["stage"].throw_error("is not a known stage");
    }
    record.stage = static_cast<Stage>(stage - stages.begin());
    record.round = line["round"].as_uint();
    record.round = std::min(record.round, std::optional(max_round));
    record.granted = line["granted"].as_uint().value_or(0);
    record.job = text_of(line["job"]);
    record.machine = text_of(line["machine"]);
    record.stalled = line["stalled"].as_bool().value_or(false);
    record.bell = text_of(line["bell"]);
    record.parts = read_parts(line["parts"]);
    for (const Value process : line["processes"].items()) {
        record.processes.push_back({static_cast<int>(process["pid"].as_uint(INT_MAX).value_or(0)),
                                    process["started"].as_uint().value_or(0)});
    }
}

}  // namespace

const Record* find_record(const Records& records, std::string_view id) {
    const auto found = std::ranges::find(records, id, &Record::id);
    return found != records.end() ? &*found : nullptr;
}

const Record* parent_of(const Record& record, const Records& records) {
    for (const std::string& id : record.ancestors) {
        const Record* parent = find_record(records, id);
        // The parent must be older. That rules out a cycle of leases that are each nested in the
        // next.
        if (parent != nullptr && parent->holds() && parent->account == record.account &&
            parent->arrived < record.arrived) {
            return parent;
        }
    }
    return nullptr;
}

const Record& root_of(const Record& record, const Records& records) {
    const Record* root = &record;
    while (const Record* parent = parent_of(*root, records)) {
        root = parent;
    }
    return *root;
}

std::uint64_t microseconds_now() {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return static_cast<std::uint64_t>(std::chrono::floor<std::chrono::microseconds>(now).count());
}

std::string first_line(const Record& record) {
    json::Writer writer;
    writer.begin_object();
    write_lasting(writer, record);
    write_changing(writer, record);
    writer.end_object();
    return as_line(writer);
}

std::string update_line(const Record& record) {
    json::Writer writer;
    writer.begin_object();
    write_changing(writer, record);
    writer.end_object();
    return as_line(writer);
}

Record parse_record(std::string_view content) {
    const auto lines = text::lines(content.substr(0, content.rfind('\n') + 1));
    if (lines.empty()) {
        throw Error(ErrorCode::invalid_input, "it has no complete line");
    }
    Record record = read_lasting(json::Document(lines.front()).root());
    // The command inherits the file, and may have written to it by accident. Skip such lines, so
    // that the lease survives.
    for (std::size_t index = lines.size() - 1;; --index) {
        try {
            read_changing(json::Document(lines[index]).root(), record);
            return record;
        } catch (const Error&) {
            if (index == 0 || lines[index].starts_with(R"({"stage")")) {
                throw;
            }
        }
    }
}

void write(json::Writer& writer, const Record& record) {
    writer.begin_object();
    write_lasting(writer, record);
    write_changing(writer, record);
    writer.member("id", record.id);
    writer.member("account", record.account);
    writer.member("damage", record.damage);
    writer.member("times_overtaken", record.times_overtaken);
    writer.end_object();
}

Record read_summarised(Value value) {
    Record record = read_lasting(value);
    read_changing(value, record);
    record.id = text_of(value["id"]);
    record.account = text_of(value["account"]);
    record.damage = text_of(value["damage"]);
    record.times_overtaken =
        static_cast<int>(value["times_overtaken"].as_uint(INT_MAX).value_or(0));
    return record;
}

}  // namespace berth::leases
