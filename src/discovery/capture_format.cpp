#include "discovery/capture_format.hpp"

#include <berth/error.hpp>

#include "core/json_input.hpp"
#include "core/json_reader.hpp"
#include "probes/probe.hpp"
#include "support/format.hpp"

namespace berth::discovery {
namespace {

os::Environment read_manifest(const std::string& json) {
    const json::Document document(json);
    const json::Value format = document.root()["format"];
    if (format.is_null()) {
        document.root().throw_error(R"(has no "format")");
    }
    if (format.as_uint() != capture_format) {
        format.throw_error(text::format("is {}, but this berth reads only format {}",
                                        format.as_uint().value_or(0), capture_format));
    }
    os::Environment variables;
    for (const json::Value variable : document.root()["variables"].members()) {
        if (const auto value = variable.text()) {
            variables.emplace(variable.key(), *value);
        }
    }
    return variables;
}

}  // namespace

std::string answer_path(std::string_view probe) {
    return text::format("/answers/{}.json", probe);
}

Inventory read_answer(const os::Machine& machine, std::string_view probe) {
    const auto json = machine.read(answer_path(probe), max_inventory_size.count());
    return json ? report_from_json(*json) : Inventory{};
}

os::Machine open_root(const std::string& root) {
    const os::Machine bare = os::Machine::replay(root, {});
    std::string place = root;
    try {
        if (os::kind_of(root) != os::FileKind::folder) {
            throw Error(ErrorCode::invalid_input, "no such folder",
                        root.ends_with(".gz") ? "unpack the archive first" : "");
        }
        const auto manifest = bare.read(std::string(manifest_path));
        if (!manifest && !bare.exists("/sys") && !bare.exists("/proc")) {
            throw Error(ErrorCode::invalid_input, "it holds neither sys/ nor proc/",
                        "name the top folder of a capture");
        }
        place = root + std::string(manifest_path);
        const os::Environment variables = manifest ? read_manifest(*manifest) : os::Environment{};
        for (const probes::Probe& probe : probes::all()) {
            place = root + answer_path(probe.name);
            read_answer(bare, probe.name);
        }
        return os::Machine::replay(root, variables);
    } catch (const Error& error) {
        throw Error(error.code(), text::format("{}: {}", place, error.what()), error.hint());
    }
}

}  // namespace berth::discovery
