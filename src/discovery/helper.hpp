// Runs a probe in a child: the berth program itself, or a program that calls host_probes().
#pragma once

#include "discovery/cache.hpp"
#include "os/kept_helper.hpp"
#include "probes/probe.hpp"

namespace berth::discovery {

/// The program in which to run probes, if there is one.
std::optional<std::string> find_helper(const std::optional<std::string>& given);

/// Keeps a helper running for the next reading.
struct KeepAlive {
    os::KeptHelper& helper;
    std::chrono::milliseconds longest_wait;
};

/// Any failure becomes a diagnostic, and findings reported before it are kept. Returns the process
/// that is left stuck in the driver, if any.
std::optional<std::string> run_in_helper(const probes::Probe& probe, const std::string& program,
                                         const Cache& cache, const probes::ProbeContext& context,
                                         const KeepAlive* keep_alive = nullptr);

/// Reports that the probe is skipped, because that process is still stuck in it.
void report_stuck(const probes::Probe& probe, std::string_view pid,
                  const probes::ProbeContext& context);

/// Takes the program's arguments. If they request a probe, runs it and exits.
void host_probes(std::span<const std::string_view> arguments);

}  // namespace berth::discovery
