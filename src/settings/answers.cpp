#include "settings/answers.hpp"

#include "api/options.hpp"
#include "placement/filter.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::settings {
namespace {

/// The flags that were given, among those that have no meaning without a model.
std::vector<std::string_view> flags_that_need_a_model(const Settings& settings) {
    const ModelOptions& given = settings.model_options;
    const ModelOptions usual;
    const auto flags = std::to_array<std::pair<std::string_view, bool>>({
        {"--engine", given.engine.has_value()},
        {"--quant", given.quant.has_value()},
        {"--count", settings.need.count.has_value()},
        {"--dtype", given.dtype.has_value()},
        {"--packed", given.packed},
        {"--train", given.train.has_value()},
        {"--batch", given.batch.has_value()},
        {"--sequence", given.sequence.has_value()},
        {"--gradient-checkpointing", given.gradient_checkpointing},
        {"--optimizer", given.optimizer != usual.optimizer},
        {"--accumulation", given.accumulation != usual.accumulation},
        {"--lora-rank", given.lora_rank != usual.lora_rank},
        {"--lora-targets", !given.lora_targets.empty()},
        {"--sharding", given.sharding != usual.sharding},
    });
    std::vector<std::string_view> names;
    for (const auto& [name, is_given] : flags) {
        if (is_given) {
            names.push_back(name);
        }
    }
    return names;
}

Fit fit_one_or_all(const Inventory& inventory, const Settings& settings) {
    if (settings.need.model) {
        return fit(inventory, *settings.need.model);
    }
    if (const auto flags = flags_that_need_a_model(settings); !flags.empty()) {
        throw Error(
            ErrorCode::invalid_argument, "fit needs a MODEL for " + text::join(flags, ", "),
            "without a MODEL, fit takes --context, --parallel, --kv-type and --flash-attention");
    }
    return fit_known_models(inventory, settings.model_options);
}

}  // namespace

Status status_of(const Resolution& resolution) {
    if (resolution.target) {
        return Status::yes;
    }
    return resolution.complete ? Status::no : Status::failure;
}

Status status_of(const Fit& answer) {
    if (answer.best) {
        return Status::yes;
    }
    return answer.complete ? Status::no : Status::failure;
}

Status status_of(const JobList& finished) {
    const auto has_succeeded = [](const JobRecord& job) {
        return job.state == JobState::succeeded;
    };
    return std::ranges::all_of(finished.jobs, has_succeeded) ? Status::yes : Status::no;
}

Status status_of(const Error& error) {
    if (const auto* refusal = dynamic_cast<const Unsatisfied*>(&error)) {
        return refusal->resolution().complete ? Status::no : Status::failure;
    }
    if (error.code() == ErrorCode::unsatisfied) {
        return Status::no;
    }
    const bool users_fault =
        error.code() == ErrorCode::invalid_argument || error.code() == ErrorCode::invalid_input;
    return users_fault ? Status::bad_usage : Status::failure;
}

Inventory discover_for_need(const Settings& settings) {
    placement::validate(settings.need);
    return discover(options_for(settings.need, settings.options));
}

Inventory discover_fleet(const Settings& settings) {
    return discover(with_fleet(settings.options));
}

bool asks_configured_nodes(const Settings& settings) {
    return with_fleet(settings.options).configured_nodes == true;
}

Inventory discover_for_device(const Settings& settings) {
    const bool names_node = text::contains(settings.device, "/");
    return names_node ? discover_fleet(settings) : discover(settings.options);
}

Fit fit_at_location(const Inventory& inventory, const Settings& settings) {
    const Location wanted = settings.need.location;
    if (wanted == Location::any) {
        return fit_one_or_all(inventory, settings);
    }
    Inventory there = inventory;
    std::erase_if(there.devices, [&](const Device& each) { return each.location != wanted; });
    return fit_one_or_all(there, settings);
}

}  // namespace berth::settings
