#include "core/json_output.hpp"

#include "core/answers.hpp"
#include "core/device.hpp"
#include "core/fields.hpp"

#include <algorithm>

namespace berth {
namespace {

template <class Value>
void write_value(json::Writer& writer, const Value& value) {
    writer.value(value);
}

void write_value(json::Writer& writer, const std::string& text) {
    text.empty() ? writer.null() : writer.value(text);
}

enum class Unknown : std::uint8_t { as_null, left_out };

void write_fields(json::Writer& writer, std::span<const Field> run, const Device& device,
                  Unknown unknown) {
    for (const Field& field : run) {
        if (field.known(device) || (unknown == Unknown::as_null && !field.is_cpu_extension())) {
            writer.key(field.name());
            field.visit([&](const auto& value) { write_value(writer, value); }, device);
        }
    }
}

void write_sources(json::Writer& writer, const Device& device) {
    writer.key("sources");
    writer.begin_object();
    for (const Field& field : fields()) {
        if (const auto source = field.source(device.sources)) {
            writer.member(field.key(), *source);
        }
    }
    writer.end_object();
}

void write_device(json::Writer& writer, const Device& device, Unknown unknown) {
    writer.begin_object();
    for (std::span<const Field> rest = fields(); !rest.empty();) {
        const std::string_view object = rest.front().object();
        const auto end = std::ranges::find_if(
            rest, [&](const Field& field) { return field.object() != object; });
        const std::span<const Field> run(rest.begin(), end);
        rest = {end, rest.end()};
        if (object.empty()) {
            write_fields(writer, run, device, unknown);
            continue;
        }
        writer.key(object);
        if (object == "cpu" && !is_cpu(device) && device.cpu == Cpu{}) {
            writer.null();
            continue;
        }
        writer.begin_object();
        write_fields(writer, run, device, unknown);
        writer.end_object();
    }
    write_sources(writer, device);
    writer.end_object();
}

}  // namespace

void json::write(Writer& writer, const Device& device) {
    write_device(writer, device, Unknown::as_null);
}

std::string report_to_json(const Inventory& report) {
    return json_document([&](json::Writer& writer) {
        writer.member("complete", report.complete);
        writer.key("devices");
        writer.begin_array();
        for (const Device& device : report.devices) {
            write_device(writer, device, Unknown::left_out);
        }
        writer.end_array();
        writer.member("runtimes", report.runtimes);
        writer.member("diagnostics", report.diagnostics);
    });
}

}  // namespace berth
