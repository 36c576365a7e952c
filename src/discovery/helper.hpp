// Runs a probe in a child: the berth program itself, or a program that calls host_probes().
#pragma once

#include "discovery/cache.hpp"
#include "probes/probe.hpp"

namespace berth::discovery {

/// The program in which to probe, unless there is none.
std::optional<std::string> find_helper(const std::optional<std::string>& given);

/// Whatever goes wrong becomes a diagnostic, beside the findings that came before it.
void run_in_helper(const probes::Probe& probe, const std::string& program, const Cache& cache,
                   const probes::ProbeContext& context);

/// Takes the program's arguments, and does not return where they ask for a probe.
void host_probes(std::span<const std::string_view> arguments);

}  // namespace berth::discovery
