// What NVML, nvidia-smi and the CUDA driver have in common.
#pragma once

#include "drivers/nvml.hpp"
#include "probes/probe.hpp"

namespace berth::probes::nvidia {

/// A card that the NVIDIA driver reports, and that CUDA can therefore use.
Device driven_card();

/// "12.4" from 12040.
std::string format_cuda_version(int version);

/// From Ampere on, cards with ECC remap faulty memory rows. Earlier cards retire pages.
bool remaps_rows(const Device& card);

/// Sets the status that the card's compute mode implies.
void apply_compute_mode(Device& card, int mode);

/// Names the processes of a card or slice, if the driver's pids are valid in this namespace.
void name_processes(const os::Machine& machine, const Device& card, Device& device);

/// For a card in MIG mode, whose slices take the work.
void mark_sliced(Device& card);

/// Reports that the driver as a whole cannot be used. nvidia-smi exits with the same codes.
void diagnose_driver(const ProbeContext& context, drivers::nvml::Result result);

/// Reports a card that the driver has but cannot read.
void report_broken_card(const ProbeContext& context, Device card, drivers::nvml::Result result,
                        Source source);

inline constexpr std::string_view mismatch_hint =
    "the driver was probably upgraded while its old kernel module stayed loaded: reboot, or "
    "reload the nvidia modules";

}  // namespace berth::probes::nvidia
