// Reads what `sinfo` does not report from `scontrol`: the user's reservations, and the memory that
// each node reserves for the system.
//
// berth calls `sinfo` once. It calls `scontrol` only if the job names a reservation, or to read
// MemSpecLimit once three quarters of a node's memory is allocated (never for `submit`). Until
// then, that memory counts as available. The reservation comes from --reservation in `srun_options`
// or from SLURM_RESERVATION; for `submit`, from `sbatch_options` or SBATCH_RESERVATION.
#pragma once

#include "fleet/answer.hpp"

namespace berth::remote {

struct Reservation {
    std::optional<std::string> nodes{};  ///< A host list. Empty if scontrol does not answer.
    bool active = true;
    bool confines = true;  ///< Whether its jobs can run only on its nodes.
};

struct SlurmDetails {
    std::vector<Reservation> reservations{};  ///< The reservations that the job would use.
    std::map<std::string, Bytes, std::less<>> specialised_memory{};  ///< By node.
};

/// The reservations named in the job's options or, failing that, in its environment.
std::vector<std::string> reservation_names(const Address& address,
                                           const os::Environment& variables);

/// Parses `scontrol --oneliner show reservation`. Throws Error if a name is not listed.
std::vector<Reservation> read_reservations(const std::vector<std::string>& names,
                                           std::string_view output);

/// Each node's MemSpecLimit, from `scontrol --oneliner show node`.
std::map<std::string, Bytes, std::less<>> read_specialised_memory(std::string_view output);

/// Whether a list such as "login,gpu[01-04,9]" names the node.
bool host_list_holds(std::string_view list, std::string_view node);

/// Splits at the commas that stand outside round and square brackets.
std::vector<std::string_view> split_outside_brackets(std::string_view list);

/// The output of `scontrol --oneliner show THINGS`. Empty if the command fails.
std::optional<std::string> scontrol_show(const std::string& things, os::Deadline deadline);

}  // namespace berth::remote
