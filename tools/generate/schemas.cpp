// Writes schemas/*.schema.json.
#include "layout.hpp"
#include "shape.hpp"

#include <cctype>
#include <stdexcept>

namespace berth::generate {
namespace {

/// A type that is written once under "$defs", and referred to wherever it is used. Other types are
/// written in place. Users refer to these places, so a released definition must not move.
struct Definition {
    std::string_view file;
    std::string_view name;
    std::string_view type;           ///< As signature_of() spells it.
    std::string_view description{};  ///< By default, the record's own.
    bool only_for_its_key = false;   ///< Whether it applies only to keys called `name`.
};

constexpr auto definitions = std::to_array<Definition>({
    {"definitions", "accelerator", "Accelerator",
     "An API that reaches a device. `none` is the CPU, used directly."},
    {"definitions", "status", "DeviceStatus?", "Whether a device or a node can take work."},
    {"definitions", "runtime_name", "RuntimeName", "The name of an AI runtime."},
    {"definitions", "complete", "boolean", "Whether every source answered.", true},
    {"definitions", "environment", "map", "Environment variables, by name.", true},
    {"definitions", "diagnostics", "[Diagnostic]", "Problems and notices."},
    {"definitions", "rejections", "[Rejection]", "Devices that do not meet a requirement."},
    {"definitions", "leases", "[LeaseRecord]", "Held leases, then waiters in queue order."},
    {"device", "device", "Device"},
    {"device", "memory", "Memory"},
    {"device", "features", "object", "", true},
    {"device", "metrics", "Metrics"},
    {"device", "errors", "Errors"},
    {"device", "measured", "Measured"},
    {"device", "cpu", "Cpu?"},
    {"device", "process", "Process"},
    {"device", "links", "[Link]?", "A GPU's connections to the other GPUs of its node."},
    {"inventory", "runtime", "Runtime"},
    {"inventory", "node", "Node"},
    {"fit", "variant", "Variant"},
    {"fit", "model", "ModelFacts"},
    {"fit", "options", "ModelOptions"},
    {"fit", "memory", "ModelMemory"},
    {"fit", "placement", "Placement"},
    {"fit", "part", "PlacedPart"},
    {"jobs", "state", "JobState", "The state of a submitted job."},
    {"jobs", "job", "JobRecord"},
    {"jobs", "submission", "Submission"},
    {"bench", "result", "BenchResult"},
});

std::string_view json_type_of(Kind kind) {
    switch (kind) {
        case Kind::boolean:
            return "boolean";
        case Kind::integer:
            return "integer";
        case Kind::number:
            return "number";
        case Kind::string:
            return "string";
        case Kind::list:
            return "array";
        default:
            return "object";
    }
}

/// Such as "Device", "boolean", or "[Link]?" for a list of links that may be null.
std::string signature_of(const Shape& shape) {
    std::string signature = shape.name;
    if (shape.kind == Kind::list) {
        signature = "[" + signature_of(shape.children.front()) + "]";
    } else if (signature.empty()) {
        signature = shape.kind == Kind::map ? "map" : json_type_of(shape.kind);
    }
    return shape.nullable ? signature + "?" : signature;
}

const Definition* find_definition(const Shape& shape) {
    const std::string signature = signature_of(shape);
    for (const Definition& each : definitions) {
        if (each.type == signature && (!each.only_for_its_key || each.name == shape.key)) {
            return &each;
        }
    }
    return nullptr;
}

const Shape* find_use(const Definition& definition, const Shape& shape) {
    if (find_definition(shape) == &definition) {
        return &shape;
    }
    for (const Shape& child : shape.children) {
        if (const Shape* found = find_use(definition, child)) {
            return found;
        }
    }
    return nullptr;
}

template <class Strings>
Json array_of(const Strings& strings) {
    Json array = Json::array();
    for (const std::string_view each : strings) {
        array.push(Json::string(each));
    }
    return array;
}

/// Writes the schemas of one file.
class SchemaFile {
public:
    explicit SchemaFile(std::string_view name) : name_(name) {}

    /// `root` is null for the file that has only definitions.
    [[nodiscard]] std::string format(std::string_view description, const Shape* root,
                                     const std::vector<Answer>& all) const {
        std::string title = root != nullptr ? std::string(name_) : "shared definitions";
        title.front() = static_cast<char>(std::toupper(title.front()));
        Json schema = Json::object();
        schema.add("$schema", "https://json-schema.org/draft/2020-12/schema");
        schema.add("$comment", notice).add("title", title).add("description", description);
        if (root != nullptr) {
            schema.add("type", "object");
            add_members(schema, *root, true);
        }
        if (std::ranges::count(definitions, name_, &Definition::file) > 0) {
            schema.add("$defs", own_definitions(all));
        }
        return schema.format() + "\n";
    }

private:
    [[nodiscard]] Json own_definitions(const std::vector<Answer>& all) const {
        Shape everything;
        for (const Answer& answer : all) {
            everything.children.push_back(answer.shape);
        }
        Json own = Json::object();
        for (const Definition& each : definitions) {
            if (each.file != name_) {
                continue;
            }
            const Shape* shape = find_use(each, everything);
            if (shape == nullptr) {
                throw std::logic_error(text::concat("no answer has the type ", each.type));
            }
            const std::string_view summary = shape->summary;
            own.add(each.name,
                    in_place(*shape, each.description.empty() ? summary : each.description));
        }
        return own;
    }

    [[nodiscard]] std::string path_to(const Definition& definition) const {
        const std::string file =
            definition.file == name_ ? "" : text::concat(definition.file, ".schema.json");
        return text::concat(file, "#/$defs/", definition.name);
    }

    [[nodiscard]] Json schema_of(const Shape& shape) const {
        Shape not_null = shape;
        not_null.nullable = false;
        Json schema = Json::object();
        if (const Definition* exact = find_definition(shape)) {
            schema.add("$ref", path_to(*exact));
        } else if (const Definition* inner = find_definition(not_null)) {
            Json choices = Json::array();
            choices.push(Json::object().add("$ref", path_to(*inner)));
            choices.push(Json::object().add("type", "null"));
            schema.add("anyOf", choices);
        } else {
            return in_place(shape, shape.key.empty() ? shape.summary : shape.description);
        }
        return shape.key.empty() ? schema : schema.add("description", shape.description);
    }

    [[nodiscard]] Json in_place(const Shape& shape, std::string_view description) const {
        const std::string_view type = json_type_of(shape.kind);
        Json schema = Json::object();
        schema.add("type", shape.nullable ? array_of(std::array<std::string_view, 2>{type, "null"})
                                          : Json::string(type));
        if (!description.empty()) {
            schema.add("description", description);
        }
        if (!shape.known_values.empty()) {
            // Not "enum", so that the values of later releases are valid too.
            schema.add("examples", array_of(shape.known_values));
        }
        if (shape.kind == Kind::list) {
            schema.add("items", schema_of(shape.children.front()));
        } else if (shape.kind == Kind::map) {
            if (!shape.children.front().known_values.empty()) {
                schema.add("propertyNames", schema_of(shape.children.front()));
            }
            schema.add("additionalProperties", schema_of(shape.children.back()));
        } else if (shape.kind == Kind::record) {
            add_members(schema, shape, false);
        }
        return schema;
    }

    void add_members(Json& schema, const Shape& record, bool is_document) const {
        Json required = Json::array();
        Json properties = Json::object();
        if (is_document) {
            required.push(Json::string("schema"));
            properties.add("schema", Json::object()
                                         .add("const", Json::number(json::schema))
                                         .add("description", about_schema));
        }
        for (const Shape& member : record.children) {
            if (member.required) {
                required.push(Json::string(member.key));
            }
            properties.add(member.key, schema_of(member));
        }
        schema.add("required", required).add("properties", properties);
    }

    std::string_view name_;
};

}  // namespace

Files schema_files() {
    const std::vector<Answer> all = answers();
    Files files;
    for (const Answer& answer : all) {
        files["schemas/" + answer.name + ".schema.json"] =
            SchemaFile(answer.name).format(answer.description, &answer.shape, all);
    }
    constexpr std::string_view conventions =
        "In every schema, null means unknown unless a description says otherwise, and later "
        "releases may add keys. `examples` lists the known values of an enumeration, and later "
        "releases may add values.";
    files["schemas/definitions.schema.json"] =
        SchemaFile("definitions").format(conventions, nullptr, all);
    return files;
}

}  // namespace berth::generate
