// Live values for shell completion: devices, catalog names, nodes and jobs. Nothing here uses the
// network, wakes a GPU or writes to the job store. Every function can throw Error.
#pragma once

#include <berth/discover.hpp>

#include "jobs/submitted/names.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace berth::settings {

struct Suggestion {
    std::string value{};
    std::string description{};
};

using Suggestions = std::vector<Suggestion>;

/// Each function returns the values that start with `typed`, in any letter case.
/// Of `options`, only `root`, `from` and `assume` are used.
Suggestions suggest_devices(const Options& options, std::string_view typed);

/// If no name starts with `typed`, returns the names that contain it.
Suggestions suggest_catalog_names(std::string_view typed);

/// The names of the configured nodes, and the cluster URLs that need no host.
Suggestions suggest_nodes(std::string_view typed);

using jobs::JobFilter;

/// Recent submissions and their labels. After "12.", the jobs of submission 12.
Suggestions suggest_jobs(JobFilter filter, std::string_view typed);

}  // namespace berth::settings
