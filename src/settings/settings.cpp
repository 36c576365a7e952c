#include "settings/settings.hpp"

#include "core/runtime_names.hpp"
#include "models/engine.hpp"
#include "models/quant/quantize.hpp"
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

/// A saved inventory may contain any runtime, so only a misspelling of a known name is rejected.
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

/// Rejects an empty name, so that an unset shell variable does not select the best device.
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

void take_vram(Settings& to, Text value) {
    to.job.auto_vram = text::equals_ignoring_case(text::trim(value), "auto");
    to.need.vram = to.job.auto_vram ? std::nullopt : std::optional(parse_bytes(value));
}

void take_image(Settings& to, Text value) {
    if (value.empty()) {
        throw Error(ErrorCode::invalid_argument, "an image's name cannot be empty");
    }
    to.job.image = value;
}

void take_time_limit(Settings& to, Text value) {
    const auto limit = parse_duration(value);
    to.job.time_limit = limit != forever ? std::optional(limit) : std::nullopt;
}

void add_lora_targets(Settings& to, Text list) {
    const std::string word = text::lower(text::trim(list));
    if (word != "all-linear" && word != "all_linear") {
        add_each(to.model_options.lora_targets, word);
    }
}

/// "NAME=VALUE", whose value is taken as it is, with any commas.
void add_value(Settings& to, Text assignment) {
    const auto [name, value] = text::cut(assignment, '=');
    std::vector<Parameter>& each = to.sweep.each;
    if (each.empty() || each.back().name != name) {
        each.push_back({std::string(name)});
    }
    each.back().values.emplace_back(value);
}

using enum Times;

constexpr auto table = std::to_array<Setting>({
    {"accelerator", Topic::need,
     [](Settings& to, Text value) { to.need.accelerator = parse<Accelerator>(value); }, once, "",
     names<Accelerator>},
    {"vram", Topic::need, take_vram},
    {"capabilities", Topic::need,
     [](Settings& to, Text value) { add_each(to.need.capabilities, value); }, repeatedly,
     "capability", names<Capability>},
    {"runtimes", Topic::need, add_runtimes, repeatedly, "runtime", runtime_names},
    {"features", Topic::need, [](Settings& to, Text value) { add_each(to.need.features, value); },
     repeatedly, "feature", names<Feature>},
    {"count", Topic::count,
     [](Settings& to, Text value) { to.need.count = parse_whole(value, 1); }},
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
    {"dtype", Topic::model,
     [](Settings& to, Text value) { to.model_options.dtype = parse<Dtype>(value); }, once, "",
     names<Dtype>},
    {"packed", Topic::model,
     [](Settings& to, Text value) { to.model_options.packed = parse_switch(value); }},
    {"train", Topic::model,
     [](Settings& to, Text value) { to.model_options.train = parse<TrainMethod>(value); }, once, "",
     names<TrainMethod>},
    {"batch", Topic::model,
     [](Settings& to, Text value) { to.model_options.batch = parse_whole(value, 1); }},
    {"sequence", Topic::model,
     [](Settings& to, Text value) { to.model_options.sequence = parse_tokens(value); }},
    {"gradient_checkpointing", Topic::model,
     [](Settings& to,
        Text value) { to.model_options.gradient_checkpointing = parse_switch(value); }},
    {"optimizer", Topic::model,
     [](Settings& to, Text value) { to.model_options.optimizer = parse<Optimizer>(value); }, once,
     "", names<Optimizer>},
    {"accumulation", Topic::model,
     [](Settings& to, Text value) { to.model_options.accumulation = parse_whole(value, 1); }},
    {"lora_rank", Topic::model,
     [](Settings& to, Text value) { to.model_options.lora_rank = parse_whole(value, 1); }},
    {"quant", Topic::model,
     [](Settings& to, Text value) { to.model_options.quant = text::trim(value); }, once, "",
     models::quant::mix_names},
    {"lora_targets", Topic::model, add_lora_targets, repeatedly},
    {"sharding", Topic::model,
     [](Settings& to, Text value) { to.model_options.sharding = parse<Sharding>(value); }, once, "",
     names<Sharding>},

    {"visible_as", Topic::need,
     [](Settings& to, Text value) { to.need.visible_as = parse<VisibleAs>(value); }, once, "",
     names<VisibleAs>},

    {"wait", Topic::holder,
     [](Settings& to, Text value) { to.reserve.wait = parse_duration(value); }},
    {"exclusive", Topic::lease,
     [](Settings& to, Text value) { to.reserve.exclusive = parse_switch(value); }},
    {"label", Topic::lease, [](Settings& to, Text value) { to.reserve.label = value; }},
    {"adopt", Topic::holder, add_process, repeatedly},

    {"command", Topic::job, [](Settings& to, Text value) { to.job.command.emplace_back(value); },
     repeatedly},
    {"time_limit", Topic::job, take_time_limit},
    {"image", Topic::job, take_image},
    {"over_limit", Topic::job,
     [](Settings& to, Text value) { to.job.over_limit = parse<OverLimit>(value); }, once, "",
     names<OverLimit>},
    {"bind_cpus", Topic::job,
     [](Settings& to, Text value) { to.job.bind_cpus = parse_switch(value); }},
    {"each", Topic::sweep,
     [](Settings& to, Text value) { to.sweep.each.push_back(parse_parameter(value)); }, repeatedly},
    {"each_value", Topic::sweep, add_value, repeatedly},
    {"after", Topic::sweep, [](Settings& to, Text value) { to.sweep.after.emplace_back(value); },
     repeatedly},
    {"at_once", Topic::sweep,
     [](Settings& to, Text value) { to.sweep.at_once = parse_whole(value, 1); }},
    {"retries", Topic::sweep,
     [](Settings& to, Text value) { to.sweep.retries = parse_whole(value, 0); }},

    {"jobs", Topic::job_names, [](Settings& to, Text value) { to.query.names.emplace_back(value); },
     at_least_once, "job"},
    {"all", Topic::job_filter,
     [](Settings& to, Text value) { to.query.all = parse_switch(value); }},
    {"fetch_logs", Topic::job_filter,
     [](Settings& to, Text value) { to.query.fetch_logs = parse_switch(value); }},
    {"state", Topic::job_filter,
     [](Settings& to, Text value) { to.query.state = parse<JobState>(value); }, once, "",
     names<JobState>},
    {"older_than", Topic::age,
     [](Settings& to, Text value) { to.older_than = parse_duration(value); }},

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

    {"duration", Topic::bench,
     [](Settings& to, Text value) { to.bench.duration = parse_seconds(value); }},
    {"keep", Topic::bench, [](Settings& to, Text value) { to.bench.keep = parse_switch(value); }},

    {"root", Topic::sources, [](Settings& to, Text value) { to.options.root = parse_path(value); }},
    {"from", Topic::sources, [](Settings& to, Text value) { to.options.from = parse_path(value); }},
    {"assume", Topic::sources, [](Settings& to, Text value) { add_each(to.options.assume, value); },
     at_least_once},
    {"nodes", Topic::nodes, [](Settings& to, Text value) { to.options.nodes.emplace_back(value); },
     repeatedly, "node"},
    {"assume_ram", Topic::sources,
     [](Settings& to, Text value) { to.options.assume_ram = parse_bytes(value); }},
    {"configured_nodes", Topic::sources,
     [](Settings& to, Text value) { to.options.configured_nodes = parse_switch(value); }},

    {"timeout", Topic::probing,
     [](Settings& to,
        Text value) { to.given_timeout = to.options.timeout = parse_seconds(value); }},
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

Job job_of(const Settings& settings) {
    Job job = settings.job;
    job.reserve = settings.reserve;
    return job;
}

void refuse_auto_vram(const Settings& settings) {
    if (settings.job.auto_vram) {
        throw Error(ErrorCode::invalid_argument, "vram: auto works only with `run` and `submit`",
                    "give a size, such as 8GiB");
    }
}

void read_model(Settings& settings, const Model::Progress& progress) {
    if (settings.model) {
        settings.model_options.count = settings.need.count;
        settings.need.model.emplace(*settings.model, settings.model_options, progress,
                                    settings.given_timeout);
    } else if (settings.model_options != ModelOptions{}) {
        throw Error(ErrorCode::invalid_argument, "model options were given without a model",
                    "add --model MODEL");
    }
}

}  // namespace berth::settings
