#include "shape.hpp"

#include "api/json.hpp"
#include "compute/json.hpp"
#include "core/answers.hpp"
#include "core/fields.hpp"
#include "core/runtime_names.hpp"
#include "doctor/json.hpp"
#include "jobs/submitted/json.hpp"
#include "placement/model/fit_json.hpp"
#include "settings/json.hpp"

#include <stdexcept>

namespace berth::generate {
namespace {

Shape shape_of(const json::Type& type);

void set_known_values(Shape& shape, json::Names values) {
    if (shape.kind == Kind::list) {
        set_known_values(shape.children.front(), values);
        return;
    }
    shape.known_values = values;
    if (values.data() == known_runtimes.data()) {
        shape.name = "RuntimeName";
    }
    for (const Enumeration& each : enumerations()) {
        if (each.values.data() == values.data()) {
            shape.name = each.name;
        }
    }
}

Shape member_of(const json::Key& key) {
    Shape shape = shape_of(*key.type);
    shape.key = key.name;
    shape.description = key.description;
    shape.required = !key.null_is_left_out;
    shape.nullable = (shape.nullable || key.empty_is_null) && shape.required && !key.is_never_null;
    if (!key.known_values.empty()) {
        set_known_values(shape, key.known_values);
    }
    return shape;
}

Shape member_of(const Field& field) {
    const Device device;
    const json::Type* type =
        field.visit([]<class Value>(const Value&) { return &json::type_of<Value>; }, device);
    Shape shape = member_of({.name = field.name(),
                             .description = field.row().description,
                             .type = type,
                             .known_values = field.row().known_values,
                             .empty_is_null = type->kind == Kind::string && field.key() != "id"});
    shape.required = !field.is_cpu_extension();
    return shape;
}

Shape empty_group(std::string_view key) {
    for (const FieldGroup& group : field_groups()) {
        if (group.key == key) {
            return {.kind = Kind::record,
                    .nullable = key == "cpu",
                    .name = std::string(group.class_name),
                    .summary = std::string(group.description),
                    .key = std::string(key),
                    .description = std::string(group.description)};
        }
    }
    throw std::logic_error(text::concat("field_groups() lacks '", key, "'"));
}

/// Follows write_device() in src/core/json_output.cpp.
Shape device_shape() {
    Shape device{.kind = Kind::record,
                 .name = "Device",
                 .summary = "A CPU, GPU or NPU, as it was when it was discovered."};
    std::vector<Shape>& members = device.children;
    for (const Field& field : fields()) {
        if (field.object().empty()) {
            members.push_back(member_of(field));
            continue;
        }
        if (members.back().key != field.object()) {
            members.push_back(empty_group(field.object()));
        }
        members.back().children.push_back(member_of(field));
    }
    members.push_back(member_of(
        {.name = "sources",
         .description = "Where each fact came from, by its path, such as memory.total_bytes.",
         .type = &json::type_of<std::map<std::string, Source>>}));
    return device;
}

Shape shape_of(const json::Type& type) {
    Shape shape = type.kind == Kind::device ? device_shape() : Shape{.kind = type.kind};
    shape.nullable = type.nullable;
    if (type.enumerators != nullptr) {
        set_known_values(shape, type.enumerators());
    }
    for (const json::Type* child : {type.map_key, type.item}) {
        if (child != nullptr) {
            shape.children.push_back(shape_of(*child));
        }
    }
    if (type.outline != nullptr) {
        const json::Outline outline = type.outline();
        shape.name = outline.name;
        shape.summary = outline.description;
        for (const json::Key& key : outline.keys) {
            shape.children.push_back(member_of(key));
        }
    }
    return shape;
}

}  // namespace

std::vector<Answer> answers() {
    return {
        {"inventory",
         "What `berth list`, `fleet`, `catalog`, `capture` and `top` print, and the reply at "
         "/v1/inventory.",
         shape_of(json::type_of<Inventory>)},
        {"device", "What `berth show` prints.", shape_of(json::device_answer_type())},
        {"topology", "What `berth topology` prints.", shape_of(json::topology_answer_type())},
        {"resolution", "What `berth resolve` and `check` print, and the reply at /v1/resolve.",
         shape_of(json::type_of<Resolution>)},
        {"fit", "What `berth fit` prints.", shape_of(json::fit_answer_type())},
        {"dispatch", "What `berth run --dry-run` prints.", shape_of(json::dispatch_answer_type())},
        {"jobs",
         "What `berth submit`, `jobs`, `logs`, `wait`, `cancel`, `retry` and `clean` print.",
         shape_of(json::jobs_answer_type())},
        {"leases", "What `berth leases` prints.", shape_of(json::leases_answer_type())},
        {"lease", "A lease that the caller holds, as the C and Python interfaces return it.",
         shape_of(json::lease_answer_type())},
        {"tuning", "What `berth tune` prints.", shape_of(json::tuning_answer_type())},
        {"bench", "What `berth bench` prints.", shape_of(json::bench_answer_type())},
        {"doctor", "What `berth doctor` prints.", shape_of(json::doctor_answer_type())},
        {"serve", "What `berth serve` prints once it listens.",
         shape_of(json::serve_answer_type())},
        {"completions", "What `berth completions` prints.",
         shape_of(json::completions_answer_type())},
        {"error",
         "What a command prints when it fails, and the server's reply to a request that it "
         "refuses.",
         shape_of(json::error_answer_type())},
    };
}

std::vector<Enumeration> enumerations() {
    return {
        {"Accelerator", names<Accelerator>()}, {"Capability", names<Capability>()},
        {"DeviceType", names<DeviceType>()},   {"DeviceStatus", names<DeviceStatus>()},
        {"Location", names<Location>()},       {"Policy", names<Policy>()},
        {"VisibleAs", names<VisibleAs>()},     {"Feature", names<Feature>()},
        {"LinkKind", names<LinkKind>()},       {"Source", names<Source>()},
        {"Engine", names<Engine>()},           {"ModelKind", names<ModelKind>()},
        {"TrainMethod", names<TrainMethod>()}, {"Dtype", names<Dtype>()},
        {"Sharding", names<Sharding>()},       {"Optimizer", names<Optimizer>()},
        {"Accuracy", names<Accuracy>()},       {"Strategy", names<Strategy>()},
        {"LeaseState", names<LeaseState>()},   {"JobState", names<JobState>()},
        {"OverLimit", names<OverLimit>()},     {"Level", names<Level>()},
        {"ErrorCode", names<ErrorCode>()},
    };
}

}  // namespace berth::generate
