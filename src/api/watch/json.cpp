#include <berth/facts.hpp>
#include <berth/watch.hpp>

#include "core/answers.hpp"
#include "discovery/faults.hpp"
#include "support/text.hpp"

#include <cmath>

namespace berth {
namespace {

/// More cards than this help nobody, and the page has a filter.
constexpr std::size_t max_cards = 200;

std::optional<double> rounded(std::optional<double> value) {
    return value ? std::optional(std::round(*value * 100) / 100) : std::nullopt;
}

void write_health(json::Writer& writer, const Health& health) {
    writer.member("healthy", !health.problem);
    writer.member("stale", health.problem.has_value());
    writer.member("age_seconds", rounded(health.age_seconds));
    writer.text_or_null("reason", health.problem.value_or(""));
    writer.member("resting", health.resting);
}

void write_history(json::Writer& writer, const std::vector<Sample>& samples) {
    const auto now = std::chrono::steady_clock::now();
    const auto series = [&](std::string_view key, const auto& figure_of) {
        writer.key(key);
        writer.begin_array();
        for (const Sample& sample : samples) {
            writer.value(rounded(figure_of(sample)));
        }
        writer.end_array();
    };
    writer.key("history");
    writer.begin_object();
    series("age_seconds", [&](const Sample& each) {
        return std::chrono::duration<double>(now - each.time).count();
    });
    series("utilization_ratio", [](const Sample& each) { return each.utilization_ratio; });
    series("temperature_c", [](const Sample& each) { return each.temperature_c; });
    writer.end_object();
}

void write_card(json::Writer& writer, const Device& device, const Watcher& watcher) {
    writer.begin_object();
    writer.member("node", device.node);
    writer.member("id", device.id);
    writer.member("handle", short_name(device, false));
    writer.member("name", display_name(device));
    writer.member("status", device.status);
    writer.member("status_reason", device.status_reason);
    writer.member("total_bytes", device.memory.total_bytes);
    writer.key("memory");
    if (const auto parts = split_memory(device.memory)) {
        writer.begin_object();
        writer.member("used_bytes", parts->used);
        writer.member("leased_bytes", parts->leased);
        writer.member("free_bytes", parts->free);
        writer.end_object();
    } else {
        writer.null();
    }
    writer.member("utilization_ratio", device.metrics.utilization_ratio);
    writer.member("temperature_c", device.metrics.temperature_c);
    writer.member("power_w", device.metrics.power_w);
    writer.member("throttling", device.metrics.throttling);
    writer.member("runtimes", device.runtimes);
    writer.member("processes", device.processes);
    writer.member("faults", discovery::faults_of(device));
    writer.member("idle_bytes", idle_memory(device));
    writer.member("idle_seconds", rounded(watcher.idle_seconds(device)));
    write_history(writer, watcher.history(device.key()));
    writer.end_object();
}

bool matches_filter(const Device& device, std::string_view filter) {
    std::string words =
        text::concat(device.node, "/", device.name, " ", device.id, " ", short_name(device, true));
    if (device.processes) {
        for (const Process& process : *device.processes) {
            words += " " + process.user.value_or("");
        }
    }
    return text::contains_ignoring_case(words, filter);
}

}  // namespace

std::string to_json(const Health& health) {
    return json_document([&](json::Writer& writer) { write_health(writer, health); });
}

std::string to_json(const Watcher& watcher, std::string_view filter) {
    const auto fleet = watcher.fleet();
    return json_document([&](json::Writer& writer) {
        writer.member("name", fleet->nodes.front().name);
        write_health(writer, watcher.health());
        const double seconds = std::chrono::duration<double>(watcher.interval()).count();
        writer.member("interval_seconds", seconds);
        writer.member("history_seconds", seconds * (Watcher::max_samples - 1));
        writer.key("cards");
        writer.begin_array();
        std::uint64_t matches = 0;
        for (const Device& device : fleet->devices) {
            if (matches_filter(device, filter) && ++matches <= max_cards) {
                write_card(writer, device, watcher);
            }
        }
        writer.end_array();
        writer.member("match_count", matches);
        writer.member("device_count", std::uint64_t{fleet->devices.size()});
        writer.member("nodes", fleet->nodes);
        writer.member("leases", fleet->leases);
        writer.member("diagnostics", fleet->diagnostics);
    });
}

}  // namespace berth
