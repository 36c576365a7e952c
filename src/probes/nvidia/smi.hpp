// nvidia-smi, for machines where NVML cannot be loaded.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes::nvidia {

std::optional<std::string> find_smi(const os::Machine& machine);

void read_smi(const ProbeContext& context, const std::string& nvml_problem);

/// The columns to ask for. The name comes last, since it may hold a comma.
std::vector<std::string_view> smi_columns(bool with_compute_capability);

/// Reads one line of `--query-gpu` in the format "csv,noheader,nounits".
std::optional<Device> parse_smi_card(std::string_view line,
                                     const std::vector<std::string_view>& columns,
                                     const std::map<std::string, std::vector<Process>>* processes);

/// `--query-gpu` has remapped rows only in recent drivers.
inline constexpr std::string_view smi_rows_query =
    "--query-remapped-rows=gpu_uuid,remapped_rows.pending,remapped_rows.failure";

/// Adds the card's facts from the output of that query.
void parse_smi_rows(std::string_view answer, Device& card);

/// Reads the slices of one card from the output of `nvidia-smi -L`.
std::vector<Device> parse_smi_slices(std::string_view listing, const Device& card);

}  // namespace berth::probes::nvidia
