#include "discovery/sessions.hpp"

#include "discovery/helper.hpp"

#include <utility>

namespace berth::discovery {
namespace {

/// Empty if the helper must exit after each reading.
std::optional<std::string> session_key_of(const probes::Probe& probe, const os::Machine& machine) {
    if (!os::helpers_can_stay()) {
        return std::nullopt;
    }
    if (probe.kind == probes::Probe::Kind::sensors) {
        return "";  // they hold nothing open
    }
    return probe.session_key != nullptr ? probe.session_key(machine) : std::nullopt;
}

/// A context that keeps only Xid errors, for the last reading of an outdated helper.
probes::ProbeContext only_for_xids(const probes::Probe& probe,
                                   const probes::ProbeContext& context) {
    const os::Deadline now = os::Clock::now();
    return {probe.name, context.machine, now + (context.deadline - now) / 4, context.may_wake,
            [&context](Inventory findings) {
                std::erase_if(findings.devices, [](const Device& each) {
                    return !each.errors.xids || each.errors.xids->empty();
                });
                context.pass_on({.devices = std::move(findings.devices)});
            }};
}

}  // namespace

Sessions::Sessions(std::chrono::milliseconds interval)
    : longest_wait_(interval + std::chrono::minutes(1)), sessions_(probes::all().size()) {}

Sessions::Session& Sessions::session_of(const probes::Probe& probe) {
    return sessions_.at(static_cast<std::size_t>(&probe - probes::all().data()));
}

void Sessions::read(const probes::Probe& probe, const std::string& program, const Cache& cache,
                    const probes::ProbeContext& context) {
    Session& session = session_of(probe);
    const std::optional<std::string> key = session_key_of(probe, context.machine);
    const std::scoped_lock lock(session.mutex);
    const auto ask = [&](const probes::ProbeContext& reading) {
        if (session.survivor && os::still_alive(*session.survivor)) {
            report_stuck(probe, text::cut(*session.survivor, ' ').first, reading);
            return;
        }
        const KeepAlive keep_alive{session.helper, longest_wait_};
        session.survivor =
            run_in_helper(probe, program, cache, reading, session.key ? &keep_alive : nullptr);
    };
    if (key != session.key && session.helper.is_waiting()) {
        // The change may be due to an error that only the old helper has seen.
        ask(only_for_xids(probe, context));
        session.helper.stop();
    }
    session.key = key;
    ask(context);
}

void Sessions::end(const probes::Probe& probe) {
    Session& session = session_of(probe);
    const std::scoped_lock lock(session.mutex);
    session.helper.stop();
}

void Sessions::end_all() {
    for (const probes::Probe& probe : probes::all()) {
        end(probe);
    }
}

void Sessions::add_xids(std::vector<Inventory>& reports) {
    const auto nvml = std::ranges::find(probes::all(), "nvml", &probes::Probe::name);
    Inventory& place = reports.at(static_cast<std::size_t>(nvml - probes::all().begin()));
    Inventory report = std::exchange(place, {});
    const std::scoped_lock lock(xids_mutex_);
    xids_.update(report, reports);
    place = std::move(report);
}

std::chrono::microseconds Sessions::processor_time() {
    std::chrono::microseconds sum{};
    for (Session& session : sessions_) {
        const std::scoped_lock lock(session.mutex);
        sum += session.helper.processor_time();
    }
    return sum;
}

}  // namespace berth::discovery
