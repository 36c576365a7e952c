#include "settings/suggestions.hpp"

#include <berth/facts.hpp>

#include "catalog/assume.hpp"
#include "discovery/discovery.hpp"
#include "fleet/config.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::settings {
namespace {

constexpr std::size_t max_jobs_suggested = 200;
constexpr std::chrono::seconds suggestion_probe_timeout{2};

/// Adds the first of a value's spellings that starts with `typed`.
void suggest_spelling(Suggestions& found, const std::vector<std::string>& spellings,
                      std::string_view typed, const std::string& description) {
    const auto match = std::ranges::find_if(spellings, [&](const std::string& each) {
        return !each.empty() && text::starts_with_ignoring_case(each, typed);
    });
    if (match != spellings.end()) {
        found.push_back({*match, description});
    }
}

/// Shortest first: "RTX 4090", "GeForce RTX 4090", "NVIDIA GeForce RTX 4090".
std::vector<std::string> catalog_spellings(std::string_view name) {
    constexpr std::array brands{"NVIDIA", "GeForce", "AMD", "Radeon", "Instinct", "Intel", "Apple"};
    std::vector<std::string> spellings{std::string(name)};
    while (holds(brands, text::cut(name, ' ').first)) {
        name = text::cut(name, ' ').second;
        spellings.emplace(spellings.begin(), name);
    }
    return spellings;
}

}  // namespace

Suggestions suggest_devices(const Options& options, std::string_view typed) {
    const Options local{.timeout = suggestion_probe_timeout,
                        .root = options.root,
                        .from = options.from,
                        .assume = options.assume,
                        .wake = false};
    // Runtimes are skipped, because probing Ollama sends an HTTP request.
    const Inventory inventory =
        discovery::read_source(local, {.runtime_timeout = std::chrono::milliseconds(0)});
    Suggestions found;
    for (const Device& device : inventory.devices) {
        suggest_spelling(found, {short_name(device), device.id, device.pci.value_or("")}, typed,
                         display_name(device));
    }
    return found;
}

Suggestions suggest_catalog_names(std::string_view typed) {
    Suggestions starting;
    Suggestions containing;
    for (const catalog::ProductName& product : catalog::assumable_names()) {
        const std::vector<std::string> spellings = catalog_spellings(product.name);
        const std::string description = product.memory ? to_string(*product.memory) : "";
        suggest_spelling(starting, spellings, typed, description);
        if (text::contains_ignoring_case(spellings.front(), typed)) {
            containing.push_back({spellings.front(), description});
        }
    }
    return starting.empty() ? containing : starting;
}

Suggestions suggest_nodes(std::string_view typed) {
    Suggestions found;
    for (const remote::Address& node : remote::nodes_to_ask({.configured_nodes = true})) {
        suggest_spelling(found, {node.name.empty() ? node.url : node.name}, typed, node.url);
    }
    suggest_spelling(found, {"slurm:"}, typed, "the Slurm cluster");
    suggest_spelling(found, {"kubernetes:"}, typed, "kubectl's current context");
    return found;
}

Suggestions suggest_jobs(JobFilter filter, std::string_view typed) {
    Suggestions found;
    for (const jobs::JobName& job : jobs::names_starting_with(typed, filter, max_jobs_suggested)) {
        found.push_back({job.name, job.description});
    }
    return found;
}

}  // namespace berth::settings
