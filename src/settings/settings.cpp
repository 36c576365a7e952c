#include "settings/settings.hpp"

#include "core/runtime_names.hpp"
#include "models/memory/rules.hpp"
#include "settings/values.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::settings {
namespace {

using Text = std::string_view;

/// People also write "fp64,bf16".
template <class Enum>
void add_each(std::vector<Enum>& values, Text list) {
    for (const Text name : text::split(list, ',')) {
        values.push_back(parse<Enum>(name));
    }
}

void add_each(std::vector<std::string>& names, Text list) {
    for (const Text name : text::split(list, ',')) {
        if (text::trim(name).empty()) {
            throw Error(ErrorCode::invalid_argument, "a name cannot be empty");
        }
        names.emplace_back(text::trim(name));
    }
}

/// A saved inventory may hold any runtime, so only a slip of a known name is refused.
void add_runtimes(Settings& to, Text list) {
    for (const Text part : text::split(list, ',')) {
        const Text name = text::trim(part);
        if (const auto meant = runtime_meant_by(name)) {
            throw Error(ErrorCode::invalid_argument, text::concat("unknown runtime '", name, "'"),
                        text::concat("did you mean ", *meant, "?"));
        }
    }
    add_each(to.need.runtimes, list);
}

void take_location(Settings& to, Text value) {
    to.need.location = parse<Location>(value);
    to.location_given = true;
}

/// An unset shell variable must not come to mean the best device.
void take_device(Settings& to, Text name) {
    if (text::trim(name).empty()) {
        throw Error(ErrorCode::invalid_argument, "a name cannot be empty");
    }
    to.device = name;
}

void add_process(Settings& to, Text value) {
    const auto pid = text::integer<int>(value);
    if (!pid) {
        throw_error(value, "a process id");
    }
    to.reserve.adopt.push_back(*pid);
}

using enum Times;

constexpr auto table = std::to_array<Setting>({
    {"accelerator", Topic::need,
     [](Settings& to, Text value) { to.need.accelerator = parse<Accelerator>(value); }, once, "",
     names<Accelerator>},
    {"vram", Topic::need, [](Settings& to, Text value) { to.need.vram = parse_bytes(value); }},
    {"capabilities", Topic::need,
     [](Settings& to, Text value) { add_each(to.need.capabilities, value); }, repeatedly,
     "capability", names<Capability>},
    {"runtimes", Topic::need, add_runtimes, repeatedly, "runtime", runtime_names},
    {"features", Topic::need, [](Settings& to, Text value) { add_each(to.need.features, value); },
     repeatedly, "feature", names<Feature>},
    {"count", Topic::need, [](Settings& to, Text value) { to.need.count = parse_whole(value, 1); }},
    {"total_vram", Topic::need,
     [](Settings& to, Text value) { to.need.total_vram = parse_bytes(value); }},
    {"linked", Topic::need, [](Settings& to, Text value) { to.need.linked = parse_switch(value); }},
    {"ram", Topic::need, [](Settings& to, Text value) { to.need.ram = parse_bytes(value); }},
    {"min_compute_capability", Topic::need,
     [](Settings& to, Text value) {
         to.need.min_compute_capability = parse_compute_capability(value);
     }},
    {"location", Topic::location, take_location, once, "", names<Location>},
    {"policy", Topic::need, [](Settings& to, Text value) { to.need.policy = parse<Policy>(value); },
     once, "", names<Policy>},
    {"only", Topic::need, [](Settings& to, Text value) { add_each(to.need.only, value); },
     at_least_once},
    {"exclude", Topic::need, [](Settings& to, Text value) { add_each(to.need.exclude, value); },
     repeatedly},

    {"model", Topic::model, [](Settings& to, Text value) { to.model = value; }},
    {"engine", Topic::model,
     [](Settings& to, Text value) { to.model_options.engine = parse<Engine>(value); }, once, "",
     names<Engine>},
    {"context", Topic::model,
     [](Settings& to, Text value) { to.model_options.context = parse_tokens(value); }},
    {"parallel", Topic::model,
     [](Settings& to, Text value) { to.model_options.parallel = parse_whole(value, 1); }},
    {"kv_type", Topic::model, [](Settings& to, Text value) { to.model_options.kv_type = value; },
     once, "", models::cache_type_names},
    {"flash_attention", Topic::model,
     [](Settings& to, Text value) { to.model_options.flash_attention = parse_switch(value); }},

    {"visible_as", Topic::need,
     [](Settings& to, Text value) { to.need.visible_as = parse<VisibleAs>(value); }, once, "",
     names<VisibleAs>},

    {"wait", Topic::lease,
     [](Settings& to, Text value) { to.reserve.wait = parse_duration(value); }},
    {"exclusive", Topic::lease,
     [](Settings& to, Text value) { to.reserve.exclusive = parse_switch(value); }},
    {"label", Topic::lease, [](Settings& to, Text value) { to.reserve.label = value; }},
    {"adopt", Topic::lease, add_process, repeatedly},

    {"device", Topic::kernel, take_device},
    {"threads", Topic::kernel,
     [](Settings& to, Text value) { to.kernel.threads = parse_whole(value, 1); }},
    {"registers", Topic::kernel,
     [](Settings& to, Text value) { to.kernel.registers = parse_whole(value, 0); }},
    {"shared_bytes", Topic::kernel,
     [](Settings& to, Text value) { to.kernel.shared_bytes = parse_small_size(value); }},
    {"elements", Topic::kernel,
     [](Settings& to, Text value) { to.kernel.elements = parse_large_count(value); }},
    {"data_bytes", Topic::kernel,
     [](Settings& to, Text value) { to.kernel.data_bytes = parse_bytes(value); }},

    {"root", Topic::sources, [](Settings& to, Text value) { to.options.root = parse_path(value); }},
    {"from", Topic::sources, [](Settings& to, Text value) { to.options.from = parse_path(value); }},
    {"assume", Topic::sources, [](Settings& to, Text value) { add_each(to.options.assume, value); },
     at_least_once},
    {"nodes", Topic::sources,
     [](Settings& to, Text value) { to.options.nodes.emplace_back(value); }, repeatedly, "node"},
    {"configured_nodes", Topic::sources,
     [](Settings& to, Text value) { to.options.configured_nodes = parse_switch(value); }},

    {"timeout", Topic::probing,
     [](Settings& to, Text value) { to.options.timeout = parse_seconds(value); }},
    {"program", Topic::probing,
     [](Settings& to, Text value) { to.options.program = parse_path(value); }},
    {"wake", Topic::probing,
     [](Settings& to, Text value) { to.options.wake = parse_switch(value); }},
});

}  // namespace

std::span<const Setting> all() {
    return table;
}

const Setting* find(std::string_view name) {
    std::string wanted = text::lower(name);
    std::ranges::replace(wanted, '-', '_');
    for (const Setting& setting : table) {
        if (setting.key == wanted || (!wanted.empty() && setting.flag == wanted)) {
            return &setting;
        }
    }
    return nullptr;
}

void read_model(Settings& settings, const Model::Progress& progress) {
    if (settings.model) {
        settings.need.model.emplace(*settings.model, settings.model_options, progress);
    } else if (settings.model_options != ModelOptions{}) {
        throw Error(ErrorCode::invalid_argument, "a model's options are given, but no model",
                    "the engine, context, parallel, KV type and flash attention are a model's");
    }
}

}  // namespace berth::settings
