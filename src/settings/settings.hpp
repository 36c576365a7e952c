// The table of all named settings. The command's flags, the server's queries, the C interface's
// JSON and Python's keywords are all parsed through it, so they accept the same values.
#pragma once

#include <berth/bench.hpp>
#include <berth/jobs.hpp>
#include <berth/tune.hpp>

#include <span>

namespace berth::settings {

struct Settings {
    Options options{};
    Requirement need{};
    bool location_given = false;
    std::optional<std::chrono::milliseconds> given_timeout{};  ///< If set, it also limits the Hub.
    std::optional<std::string> model{};  ///< read_model() puts it into `need`.
    ModelOptions model_options{};
    ReserveOptions reserve{};
    std::string device{};
    KernelUse kernel{};
    BenchOptions bench{};
    Job job{};  ///< `job.reserve` is unused: job_of() replaces it with `reserve` above.
    Sweep sweep{};
    JobQuery query{};
    std::chrono::milliseconds older_than{};
};

/// Each call takes the settings of some topics.
enum class Topic : std::uint8_t {
    need,
    count,
    location,
    model,
    lease,
    holder,
    job,
    sweep,
    job_names,
    job_filter,
    age,
    kernel,
    bench,
    sources,
    nodes,
    probing
};

/// How many values a setting takes, if it is given.
enum class Times : std::uint8_t {
    once,
    repeatedly,
    at_least_once,  ///< An empty list is an error, so that it cannot be mistaken for "all".
};

struct Setting {
    std::string_view key{};  ///< The name of the C++ member: "total_vram", "features".
    Topic topic{};
    void (*take)(Settings&, std::string_view){};  ///< Throws Error for a bad value.
    Times times = Times::once;
    std::string_view flag{};  ///< The flag's name, if it differs from the key: "feature".
    std::span<const std::string_view> (*choices)(){};
};

std::span<const Setting> all();

/// Finds a setting by its key or its flag's name, in any letter case and with dashes or
/// underscores.
const Setting* find(std::string_view name);

Job job_of(const Settings& settings);

/// Throws Error if `vram` is "auto". For calls that run no job.
void refuse_auto_vram(const Settings& settings);

/// Reads the headers of the model that is named, if any.
void read_model(Settings& settings, const Model::Progress& progress = {});

}  // namespace berth::settings
