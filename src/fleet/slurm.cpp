// A Slurm cluster, through `sinfo`. Its JSON changes with every release, and its columns do not.
#include "discovery/discovery.hpp"
#include "fleet/cluster.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>
#include <set>

namespace berth::remote {
namespace {

/// Without a colon after it, a column is cut at 20 characters. The reason may hold anything.
constexpr std::string_view format =
    "--Format=NodeList:@,Cluster:|,Partition:|,Available:|,StateLong:|,CPUsState:|,Memory:|,"
    "AllocMem:|,Gres:|,GresUsed:|,Features:|,Version:|,Reason:";

/// One node in one partition.
struct Row {
    std::string_view node, partition, partition_state, state, cpus, memory, allocated, gres,
        gres_used, features, version, reason;
    std::string_view cluster;  ///< Slurm names it only in a federation.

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
    }
};

struct Gres {
    std::string_view type;
    std::size_t count;
    std::string_view indices;  ///< Of those in use: "0,2-3".
    std::string_view shares;   ///< In use, of those that each GPU has: "0/4,2/4".
};

/// "gpu:a100:2(S:0-1),gpu:t4:1(IDX:0,2),shard:8". Only those called `name` are kept.
std::vector<Gres> parse_gres(std::string_view list, std::string_view name = "gpu") {
    std::vector<Gres> found;
    while (!list.empty()) {
        std::size_t end = 0;
        for (int depth = 0; end < list.size() && (list[end] != ',' || depth > 0); ++end) {
            depth += static_cast<int>(list[end] == '(') - static_cast<int>(list[end] == ')');
        }
        std::string_view entry = list.substr(0, end);
        list.remove_prefix(std::min(end + 1, list.size()));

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

/// The GPUs in use, by their index within the node. Empty unless Slurm says so of them all.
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

/// Why the node takes no new job, if it does not. A mark after the state adds a flag to it.
std::string problem_of(const Row& row) {
    const std::size_t marks = row.state.find_last_not_of("*~#!%$@^-+") + 1;
    const std::string_view state = row.state.substr(0, marks);
    const std::string_view flags = row.state.substr(marks);
    std::string problem;
    if (!holds(std::array{"idle", "mixed", "allocated", "completing", "planned"}, state)) {
        problem = text::concat("Slurm has it ", state);
    } else if (text::contains(flags, "*")) {
        problem = "it does not respond to Slurm";
    } else if (text::contains(flags, "$")) {
        problem = "it is reserved for maintenance";
    } else if (row.partition_state != "up") {
        problem = text::concat("its partition is ", row.partition_state);
    }
    const bool has_reason = !problem.empty() && !row.reason.empty() && row.reason != "none";
    return has_reason ? text::concat(problem, ": ", text::excerpt(row.reason, 200)) : problem;
}

/// Whether jobs hold shards or MPS shares of each of the node's GPUs. Slurm does not always say
/// of which.
std::optional<bool> is_shared_out(const Row& row, std::size_t index, std::size_t gpus) {
    std::optional<bool> shared = false;
    for (const char* name : {"shard", "mps"}) {
        for (const Gres& gres : parse_gres(row.gres_used, name)) {
            if (gres.count == 0) {
                continue;
            }
            const auto shares = text::split(gres.shares, ',');
            const bool of_each = shares.size() == gpus && text::contains(gres.shares, "/");
            if (of_each ? !shares[index].starts_with("0/") : gpus == 1) {
                return true;
            }
            shared = of_each ? shared : std::nullopt;
        }
    }
    return shared;
}

/// Slurm's own names for MIG slices hold their profile: "1g.10gb", "a100_3g.20gb".
GpuKind kind_of_type(std::string_view type) {
    const bool sliced = text::contains(type, "g.") && text::contains(type, "gb");
    return {.name = std::string(type), .vendor = sliced ? "nvidia" : "", .whole = !sliced};
}

/// `shortage` says what else a job would lack on the node, if anything.
void add_gpu(Cluster& cluster, const Row& row, std::string_view type, std::optional<bool> held,
             std::string_view shortage) {
    const std::string resource = type.empty() ? "gpu" : text::concat("gpu:", type);
    Device& gpu = cluster.add_gpu(kind_of_type(type), {resource}, shortage.empty() ? held : true,
                                  text::split(row.features, ','));
    if (gpu.status == DeviceStatus::busy) {
        gpu.status_reason = held == true ? "a job holds it" : shortage;
    }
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
            // Those in use come last unless Slurm names them, so the count holds either way.
            const bool taken = left > 0 && (indices.contains(index) || left >= gres.count - copy);
            left -= taken ? 1 : 0;
            add_gpu(cluster, row, gres.type, taken ? true : is_shared_out(row, index, gpus),
                    shortage);
        }
    }
}

void add_node(Cluster& cluster, const Row& row) {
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
    cluster.add_node(std::move(node), problem_of(row));

    const auto cpus = text::split(row.cpus, '/');  // allocated, idle, other, all
    const int idle = cpus.size() == 4 ? text::integer<int>(cpus[1]).value_or(0) : 0;
    const auto mebibytes = [](std::string_view cell) {
        return 1_MiB * text::integer<std::uint32_t>(cell).value_or(0);
    };
    std::string_view shortage;
    if (idle <= 0) {
        shortage = "jobs hold every CPU of its node";
    } else if (mebibytes(row.allocated) >= std::max(mebibytes(row.memory), 1_MiB)) {
        shortage = "jobs hold all the memory of its node";
    }
    add_gpus(cluster, row, shortage);
    cluster.add_cpu(text::integer<std::uint16_t>(cpus.back()).value_or(0), idle,
                    mebibytes(row.memory), mebibytes(row.allocated));
}

/// A node in several partitions is taken in one that is up, and then in the default one.
int merit(const Row& row) {
    return (row.partition_state == "up" ? 2 : 0) + (row.partition.ends_with('*') ? 1 : 0);
}

}  // namespace

Answer read_sinfo(const Address& address, std::string_view output) {
    std::vector<Row> rows;
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
    for (const std::string_view line : text::lines(output)) {
        const Row row(line);
        const auto [place, is_new] = places.try_emplace({row.cluster, row.node}, rows.size());
        if (is_new) {
            rows.push_back(row);
        } else if (merit(row) > merit(rows[place->second])) {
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
            add_node(cluster, row);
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
                    complaint_of(command, outcome));
    }
    return read_sinfo(address, outcome.output);
}

}  // namespace berth::remote
