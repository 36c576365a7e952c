// Reads a Slurm cluster through the columns of `sinfo`, because its JSON changes with every
// release.
#include "catalog/lookup.hpp"
#include "discovery/discovery.hpp"
#include "fleet/cluster.hpp"
#include "probes/probe.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>
#include <set>

namespace berth::remote {
namespace {

/// Slurm truncates a column to 20 characters unless a colon follows its name. The reason comes
/// last, because it can contain any character.
constexpr std::string_view format =
    "--Format=NodeList:@,Cluster:|,Partition:|,Available:|,StateLong:|,StateComplete:=,"
    "CPUsState:|,Memory:|,AllocMem:|,Gres:|,GresUsed:|,Features:|,Version:|,Reason:";

/// One node in one partition.
struct Row {
    std::string_view node, partition, partition_state, state, cpus, memory, allocated, gres,
        gres_used, features, version, reason;
    std::string_view cluster;  ///< Slurm names it only in a federation.

    /// "mixed+reserved", from Slurm 21.08 on. `state` hides a reservation while a job runs.
    std::string_view complete_state;

    explicit Row(std::string_view line) {
        reason = line;
        for (std::string_view* cell : {&node, &partition, &partition_state, &state, &cpus, &memory,
                                       &allocated, &gres, &gres_used, &features, &version}) {
            if (!text::contains(reason, "|")) {
                throw Error(ErrorCode::invalid_input,
                            "sinfo printed a line that berth cannot read: " + text::excerpt(line));
            }
            std::tie(*cell, reason) = text::cut(reason, '|');
            *cell = text::trim(*cell) == "(null)" ? "" : text::trim(*cell);
            check_length(*cell);
        }
        std::tie(node, cluster) = text::cut(node, '@');
        // StateComplete shares a cell with the CPUs, so that the other columns stay in place on a
        // release that lacks it.
        if (text::contains(cpus, "=")) {
            std::tie(complete_state, cpus) = text::cut(cpus, '=');
        }
    }

    /// The state without the trailing symbols that stand for flags.
    [[nodiscard]] std::string_view bare_state() const {
        return state.substr(0, state.find_last_not_of("*~#!%$@^-+") + 1);
    }

    [[nodiscard]] bool has_state(std::string_view name) const {
        return bare_state() == name || holds(text::split(complete_state, '+'), name);
    }

    [[nodiscard]] HostMemory host_memory() const {
        const auto mebibytes = [](std::string_view cell) {
            return probes::as_bytes(text::integer<std::uint32_t>(cell), 1_MiB);
        };
        return {.total = mebibytes(memory), .allocated = mebibytes(allocated)};
    }
};

struct Gres {
    std::string_view type;
    std::size_t count;
    std::string_view indices;  ///< The indices in use: "0,2-3".
    std::string_view shares;   ///< Used and total shares for each GPU: "0/4,2/4".
};

/// "gpu:a100:2(S:0-1),gpu:t4:1(IDX:0,2),shard:8". Only those called `name` are kept.
std::vector<Gres> parse_gres(std::string_view list, std::string_view name = "gpu") {
    std::vector<Gres> found;
    for (std::string_view entry : split_outside_brackets(list)) {
        std::string_view note;
        if (const std::size_t open = entry.rfind('(');
            entry.ends_with(')') && open < entry.size()) {
            note = entry.substr(open + 1, entry.size() - open - 2);
            entry = entry.substr(0, open);
        }
        auto parts = text::split(entry, ':');
        std::erase(parts, "no_consume");
        const auto count =
            parts.empty() ? std::nullopt : text::integer<std::uint32_t>(parts.back());
        if (count && parts.front() == name) {
            found.push_back({parts.size() > 2 && parts[1] != "(null)" ? parts[1] : "", *count,
                             note.starts_with("IDX:") ? note.substr(4) : "", note});
        }
    }
    return found;
}

/// The indices of the node's GPUs that are in use. Empty unless Slurm lists all of them.
std::set<std::size_t> indices_in_use(const std::vector<Gres>& used) {
    std::set<std::size_t> indices;
    std::size_t expected = 0;
    for (const Gres& gres : used) {
        expected += gres.count;
        for (const std::string_view range : text::split(gres.indices, ',')) {
            const auto first = text::integer<std::uint8_t>(text::cut(range, '-').first);
            const auto last = text::integer<std::uint8_t>(text::cut(range, '-').second);
            for (std::size_t index = first.value_or(0); first && index <= last.value_or(*first);
                 ++index) {
                indices.insert(index);
            }
        }
    }
    return indices.size() == expected ? indices : std::set<std::size_t>{};
}

/// How the job's reservations affect a node.
struct ReservationAccess {
    bool inside = false;
    std::string problem{};   ///< Why the job cannot run there.
    std::string shortage{};  ///< What the job would have to wait for.
};

ReservationAccess reservation_access_of(const Row& row,
                                        const std::vector<Reservation>& reservations) {
    ReservationAccess access;
    bool may_run = reservations.empty();
    bool may_start = may_run;
    for (const Reservation& each : reservations) {
        const bool inside = !each.nodes || host_list_holds(*each.nodes, row.node);
        access.inside = access.inside || inside;
        may_run = may_run || inside || !each.confines;
        may_start = may_start || (inside && each.active) || !each.confines;
    }
    if (!may_run) {
        access.problem = "it is outside the job's reservation";
    } else if (!may_start) {
        access.shortage = "the job's reservation has not begun";
    }
    return access;
}

/// Why the node accepts no new job, or an empty string.
std::string problem_of(const Row& row, const ReservationAccess& access) {
    const std::string_view state = row.bare_state();
    const std::string_view flags = row.state.substr(state.size());
    constexpr std::array takes_jobs{"idle",    "mixed",    "allocated", "completing",
                                    "planned", "reserved", "maint"};
    std::string problem;
    // "maint" and "reserved" can hide that a node is down or drained as well.
    if (!holds(takes_jobs, state)) {
        problem = text::concat("its Slurm state is ", state);
    } else if (row.has_state("down") || row.has_state("drain") || row.has_state("fail")) {
        problem = text::concat("its Slurm state is ", row.complete_state);
    } else if (text::contains(flags, "*")) {
        problem = "it does not respond to Slurm";
    } else if (!access.inside && (state == "maint" || text::contains(flags, "$"))) {
        problem = "it is reserved for maintenance";
    } else if (!access.inside && row.has_state("reserved")) {
        problem = "it is reserved in Slurm";
    } else if (row.partition_state != "up") {
        problem = text::concat("its partition is ", row.partition_state);
    } else {
        return access.problem;
    }
    const bool has_reason = !row.reason.empty() && row.reason != "none";
    return has_reason ? text::concat(problem, ": ", text::excerpt(row.reason, 200)) : problem;
}

/// Whether jobs hold shards or MPS shares of this GPU. Empty if Slurm does not say which GPU they
/// are on.
std::optional<bool> is_shared_out(const Row& row, std::size_t index, std::size_t gpus) {
    std::optional<bool> shared = false;
    for (const char* name : {"shard", "mps"}) {
        for (const Gres& gres : parse_gres(row.gres_used, name)) {
            if (gres.count == 0) {
                continue;
            }
            const auto shares = text::split(gres.shares, ',');
            const std::set<std::size_t> indices = indices_in_use({gres});
            std::optional<bool> held;
            if (gpus == 1) {
                held = true;
            } else if (shares.size() == gpus && text::contains(gres.shares, "/")) {
                held = !shares[index].starts_with("0/");
            } else if (!indices.empty() && parse_gres(row.gres).size() == 1) {
                // The indices count only GPUs that have shares, so they are reliable only if the
                // node has one GPU type.
                held = indices.contains(index);
            }
            if (held == true) {
                return true;
            }
            shared = held ? shared : std::nullopt;
        }
    }
    return shared;
}

/// A MIG slice's type contains its profile, sometimes after the card's name: "1g.10gb",
/// "a100_3g.20gb", "h100-1g10gb". Some sites just use "mig".
GpuKind kind_of_type(std::string_view type) {
    std::vector<std::string> words = catalog::name_words(type);
    const auto starts_profile = [](const std::string& word) {
        return word.size() >= 2 && word[0] >= '1' && word[0] <= '7' && word[1] == 'g' &&
               word.substr(1) != "gb";
    };
    const auto slice = std::ranges::find_if(words, [&](const std::string& word) {
        return word.starts_with("mig") || starts_profile(word);
    });
    if (slice == words.end()) {
        return {.name = std::string(type)};
    }
    words.erase(slice, words.end());
    return {.name = std::string(type),
            .vendor = "nvidia",
            .model = text::join(words, " "),
            .whole = false};
}

/// `shortage` says what else a job would lack on the node, if anything.
void add_gpu(Cluster& cluster, const Row& row, std::string_view type, std::optional<bool> held,
             std::string_view shortage) {
    Availability availability;
    if (held == true || !shortage.empty()) {
        availability = Availability::busy(std::string(held == true ? "a job holds it" : shortage));
    } else if (held) {
        availability = Availability::free();
    }
    const std::string resource = type.empty() ? "gpu" : text::concat("gpu:", type);
    cluster.add_gpu(kind_of_type(type), {resource}, availability, text::split(row.features, ','));
}

void add_gpus(Cluster& cluster, const Row& row, std::string_view shortage) {
    const std::vector<Gres> used = parse_gres(row.gres_used);
    const std::set<std::size_t> indices = indices_in_use(used);
    std::map<std::string_view, std::size_t> left_in_use;
    for (const Gres& gres : used) {
        left_in_use[gres.type] += gres.count;
    }
    const std::vector<Gres> offered = parse_gres(row.gres);
    std::size_t gpus = 0;
    for (const Gres& gres : offered) {
        gpus += gres.count;
    }
    std::size_t index = 0;
    for (const Gres& gres : offered) {
        std::size_t& left = left_in_use[left_in_use.contains(gres.type) ? gres.type : ""];
        for (std::size_t copy = 0; copy < gres.count; ++copy, ++index) {
            // If Slurm does not say which GPUs are in use, mark the last ones, so that the count is
            // still right.
            const bool taken = left > 0 && (indices.contains(index) || left >= gres.count - copy);
            left -= taken ? 1 : 0;
            add_gpu(cluster, row, gres.type, taken ? true : is_shared_out(row, index, gpus),
                    shortage);
        }
    }
}

void add_node(Cluster& cluster, const Row& row, const SlurmDetails& details) {
    const std::string_view partition = text::cut(row.partition, '*').first;
    Node node{.name = std::string(row.node),
              .machine = discovery::machine_of(text::concat("slurm ", row.cluster, " ", row.node)),
              .labels = {{"partition", std::string(partition)},
                         {"state", std::string(row.state)},
                         {"gres", std::string(row.gres)},
                         {"features", std::string(row.features)}}};
    if (!row.version.empty() && row.version != "N/A") {
        node.version = row.version;
    }
    const ReservationAccess access = reservation_access_of(row, details.reservations);
    cluster.add_node(std::move(node), problem_of(row, access));

    const auto cpus = text::split(row.cpus, '/');  // allocated, idle, other, all
    const int idle = cpus.size() == 4 ? text::integer<int>(cpus[1]).value_or(0) : 0;
    HostMemory memory = row.host_memory();
    if (const auto kept = details.specialised_memory.find(row.node);
        kept != details.specialised_memory.end()) {
        memory.reserved = kept->second;
    }
    std::string shortage = access.shortage;
    // Specialised cores are counted as idle, but Slurm ignores them when it marks a node as
    // allocated.
    if (idle <= 0 || row.has_state("allocated")) {
        shortage = "jobs hold every CPU of its node";
    } else if (memory.allocated > Bytes{} && memory.available() == Bytes{}) {
        shortage = "jobs hold all the memory of its node";
    }
    // Slurm reports 1 MB for a node whose RealMemory is not set.
    if (memory.total <= 1_MiB) {
        memory = {};
    }
    add_gpus(cluster, row, shortage);
    cluster.add_cpu(text::integer<std::uint16_t>(cpus.back()).value_or(0), memory,
                    shortage.empty() ? Availability::free() : Availability::busy(shortage));
}

/// Whether the node's remaining memory could be just what Slurm reserves for the system.
bool is_nearly_full(std::string_view line) {
    const Row row(line);
    const HostMemory memory = row.host_memory();
    return !row.has_state("allocated") && memory.available() > Bytes{} &&
           *memory.available() * 4 <= *memory.total;
}

/// For a node in several partitions, prefer a partition that is up, and then the default partition.
int partition_rank(const Row& row) {
    return (row.partition_state == "up" ? 2 : 0) + (row.partition.ends_with('*') ? 1 : 0);
}

}  // namespace

Answer read_sinfo(const Address& address, std::string_view output, const SlurmDetails& details) {
    std::vector<Row> rows;
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
    for (const std::string_view line : text::lines(output)) {
        const Row row(line);
        const auto [place, is_new] = places.try_emplace({row.cluster, row.node}, rows.size());
        if (is_new) {
            rows.push_back(row);
        } else if (partition_rank(row) > partition_rank(rows[place->second])) {
            rows[place->second] = row;
        }
    }
    if (rows.empty() && !address.target.empty()) {
        throw Error(ErrorCode::invalid_input,
                    text::format("no partition called '{}' has any nodes", address.target),
                    "`sinfo` lists the partitions");
    }
    Cluster cluster(address, Source::slurm);
    for (const Row& row : rows) {
        if (!row.node.empty()) {
            add_node(cluster, row, details);
        }
    }
    return cluster.finish();
}

Answer ask_slurm(const Address& address, os::Deadline deadline) {
    os::Command command = tool("sinfo", {"--noheader", "--Node", std::string(format)});
    std::erase_if(command.environment,
                  [](const auto& variable) { return variable.first.starts_with("SINFO_"); });
    if (!address.target.empty()) {
        command.arguments.push_back("--partition=" + address.target);
    }
    const os::ProcessResult outcome = run_tool(command, deadline);
    if (outcome.status != 0) {
        const bool offline = text::contains(outcome.errors, "Unable to contact");
        throw Error(offline ? ErrorCode::network : ErrorCode::system,
                    error_message_of(command, outcome));
    }
    SlurmDetails details;
    if (const auto names = reservation_names(address, command.environment); !names.empty()) {
        const auto output = scontrol_show("reservation", deadline);
        details.reservations =
            output ? read_reservations(names, *output) : std::vector{Reservation{}};
    }
    // Skip this call for sbatch: a batch job waits for its memory anyway, and submitting must be
    // quick.
    if (!address.uses_sbatch && std::ranges::any_of(text::lines(outcome.output), is_nearly_full)) {
        details.specialised_memory =
            read_specialised_memory(scontrol_show("node", deadline).value_or(""));
    }
    return read_sinfo(address, outcome.output, details);
}

}  // namespace berth::remote
