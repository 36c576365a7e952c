#include "calls.hpp"

#include <berth/bench.hpp>
#include <berth/doctor.hpp>
#include <berth/facts.hpp>
#include <berth/json.hpp>

#include "settings/embedding.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::calls {
namespace {

using settings::Settings;
using settings::Status;
using settings::Topic;

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it throws only if memory runs out
[[maybe_unused]] const bool knows_own_place = settings::note_own_location();

Settings read(const Arguments& arguments, settings::Topics topics, bool discovers) {
    if (discovers) {
        topics.insert(topics.end(), {Topic::sources, Topic::nodes, Topic::probing});
    }
    Settings asked = settings::read(arguments, topics);
    settings::read_model(asked);
    return asked;
}

/// bench takes only a few keys of its topics.
void check_bench_key(const std::string& name) {
    constexpr auto keys = std::to_array<std::string_view>(
        {"device", "accelerator", "duration", "keep", "timeout", "program"});
    if (!holds(keys, name)) {
        throw Error(ErrorCode::invalid_argument, "unknown key '" + text::excerpt(name) + "'",
                    "the keys are " + text::join(keys, ", "));
    }
}

}  // namespace

Options options(const Arguments& arguments) {
    return read(arguments, {}, true).options;
}

Answer catalog(std::string_view text) {
    const Inventory found = catalog_devices(text);
    return {found.devices.empty() ? Status::no : Status::yes, to_json(found)};
}

Answer resolve(const Inventory* inventory, const Arguments& arguments) {
    const Settings asked =
        read(arguments, {Topic::need, Topic::count, Topic::location, Topic::model},
             inventory == nullptr);
    const Resolution resolution = inventory != nullptr ? berth::resolve(*inventory, asked.need)
                                                       : berth::resolve(asked.need, asked.options);
    return {settings::status_of(resolution), to_json(resolution)};
}

Answer fit(const Inventory* inventory, const Arguments& arguments) {
    settings::Topics topics{Topic::model, Topic::count, Topic::location};
    if (inventory == nullptr) {
        topics.insert(topics.end(), {Topic::sources, Topic::nodes, Topic::probing});
    }
    Settings asked = settings::read(arguments, topics);
    if (asked.model) {
        settings::read_model(asked);
    }
    const Fit answer = inventory != nullptr
                           ? settings::fit_at_location(*inventory, asked)
                           : settings::fit_at_location(settings::discover_for_need(asked), asked);
    return {settings::status_of(answer), to_json(answer)};
}

Answer tune(const Inventory* inventory, const Arguments& arguments) {
    const Settings asked = read(arguments, {Topic::kernel}, inventory == nullptr);
    const Device device = inventory != nullptr
                              ? find_device(*inventory, asked.device)
                              : find_device(settings::discover_for_device(asked), asked.device);
    const Tuning tuning = berth::tune(device, asked.kernel);
    return {tuning.possible ? Status::yes : Status::no, to_json(tuning)};
}

Answer doctor(const Arguments& arguments) {
    const Checkup checkup =
        berth::doctor(read(arguments, {Topic::sources, Topic::probing}, false).options);
    const Status if_healthy = checkup.complete ? Status::yes : Status::failure;
    return {checkup.healthy() ? if_healthy : Status::no, to_json(checkup)};
}

Answer bench(const Arguments& arguments, const std::stop_token& stop) {
    for (const settings::Argument& argument : arguments) {
        check_bench_key(argument.name);
    }
    Settings asked =
        read(arguments, {Topic::need, Topic::kernel, Topic::bench, Topic::probing}, false);
    asked.options.wake = true;
    BenchOptions& how = asked.bench;
    how.accelerator = asked.need.accelerator;
    how.progress = [&](std::string_view /*step*/, double /*done*/) {
        if (stop.stop_requested()) {
            throw Error(ErrorCode::cancelled, "the measurement was stopped");
        }
    };
    const Device device = asked.device.empty() ? require(asked.need, asked.options)
                                               : find_device(discover(asked.options), asked.device);
    return {Status::yes, to_json(std::vector{berth::bench(device, how)})};
}

Answer on_jobs(std::string_view name, const Arguments& arguments, std::stop_token stop) {
    if (name == "submit") {
        // The limit is high because each comma in a value counts as another value.
        Settings asked =
            settings::read(arguments,
                           {Topic::need, Topic::count, Topic::location, Topic::model, Topic::lease,
                            Topic::job, Topic::sweep, Topic::nodes, Topic::probing},
                           max_sweep_size * 10);
        settings::read_model(asked);
        return {Status::yes,
                to_json(submit(asked.need, settings::job_of(asked), asked.sweep, asked.options))};
    }
    if (name == "clean") {
        const Settings asked = read(arguments, {Topic::age, Topic::probing}, false);
        return {Status::yes, to_json(clean_jobs(asked.older_than, asked.options))};
    }
    if (name == "jobs") {
        const Settings asked =
            read(arguments, {Topic::job_names, Topic::job_filter, Topic::probing}, false);
        return {Status::yes, to_json(list_jobs(asked.query, asked.options))};
    }
    const Settings asked = read(arguments, {Topic::job_names, Topic::probing}, false);
    if (name == "wait") {
        const JobList finished =
            wait_for_jobs(asked.query.names, {.stop = std::move(stop)}, asked.options);
        return {settings::status_of(finished), to_json(finished)};
    }
    const auto change = name == "cancel" ? cancel_jobs : retry_jobs;
    return {Status::yes, to_json(change(asked.query.names, asked.options))};
}

Lease reserve(const Arguments& arguments, std::stop_token stop,
              std::function<void(const std::string&)> on_wait) {
    Settings asked = read(arguments,
                          {Topic::need, Topic::count, Topic::location, Topic::model, Topic::lease,
                           Topic::holder, Topic::probing},
                          false);
    asked.reserve.stop = std::move(stop);
    asked.reserve.on_wait = std::move(on_wait);
    return berth::reserve(asked.need, asked.reserve, asked.options);
}

}  // namespace berth::calls
