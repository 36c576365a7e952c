#include "probes/cpu/cgroup.hpp"

#include "probes/probe.hpp"
#include "support/lists.hpp"

namespace berth::probes::cpu {
namespace {

struct Mount {
    std::string root;  // the group that is seen at `folder`
    std::string folder;
    bool version2;
    std::string options;
};

bool lists(std::string_view names, std::string_view controller) {
    return holds(text::split(names, ','), controller);
}

/// The kernel writes a space in a mount's path as \040.
std::string unescape(std::string_view path) {
    std::string plain;
    while (!path.empty()) {
        const bool escaped = path.size() >= 4 && path.front() == '\\';
        const auto code =
            escaped ? text::integer<std::uint8_t>(path.substr(1, 3), 8) : std::nullopt;
        plain += code ? static_cast<char>(*code) : path.front();
        path.remove_prefix(code ? 4 : 1);
    }
    return plain;
}

std::vector<Mount> cgroup_mounts(const os::Machine& machine) {
    std::vector<Mount> mounts;
    const auto mountinfo = machine.read("/proc/self/mountinfo");
    const std::string table = mountinfo ? *mountinfo : machine.read("/proc/mounts").value_or("");
    for (const std::string_view line : text::lines(table)) {
        const auto columns = text::words(text::contains(line, "cgroup") ? line : "");
        if (columns.size() < (mountinfo ? 10U : 4U)) {
            continue;
        }
        const std::string_view type = mountinfo ? columns[columns.size() - 3] : columns[2];
        if (type == "cgroup" || type == "cgroup2") {
            mounts.push_back({mountinfo ? unescape(columns[3]) : "/",
                              unescape(columns[mountinfo ? 4 : 1]), type == "cgroup2",
                              std::string(mountinfo ? columns.back() : columns[3])});
        }
    }
    if (mounts.empty()) {
        mounts.push_back({"/", "/sys/fs/cgroup", true, ""});
        for (const std::string controller : {"cpu", "cpuset", "memory"}) {
            mounts.push_back({"/", "/sys/fs/cgroup/" + controller, false, controller});
        }
    }
    return mounts;
}

/// The folders of a group and of its visible ancestors, innermost first.
std::vector<std::string> ancestry(const Mount& mount, std::string group) {
    const bool below_root = group == mount.root || group.starts_with(mount.root + "/");
    if (mount.root != "/") {
        group = below_root ? group.substr(mount.root.size()) : "";
    }
    std::vector<std::string> folders;
    for (; group.size() > 1 && group.starts_with('/'); group = os::folder_of(group)) {
        folders.push_back(mount.folder + group);
    }
    folders.push_back(mount.folder);
    return folders;
}

class Groups {
public:
    explicit Groups(const os::Machine& machine)
        : mounts_(cgroup_mounts(machine)),
          membership_(machine.read("/proc/self/cgroup").value_or("")) {
        if (membership_.empty()) {
            membership_ = "0::" + machine.line("/proc/self/cpuset").value_or("/");
        }
    }

    struct Chain {
        bool version2 = false;
        std::vector<std::string> folders;
    };

    /// A controller is on version 1 if a line names it, and otherwise on version 2.
    [[nodiscard]] Chain chain(std::string_view controller) const {
        Chain found{.version2 = true, .folders = {}};
        std::string_view group;
        for (const std::string_view line : text::lines(membership_)) {
            const auto [controllers, path] = text::cut(text::cut(line, ':').second, ':');
            if (lists(controllers, controller) || (controllers.empty() && found.version2)) {
                found.version2 = controllers.empty();
                group = path;
            }
        }
        for (const Mount& mount : mounts_) {
            if (found.version2 ? mount.version2 : lists(mount.options, controller)) {
                found.folders = ancestry(mount, std::string(group));
                break;
            }
        }
        return found;
    }

private:
    std::vector<Mount> mounts_;
    std::string membership_;
};

template <class Value>
void tighten(std::optional<Value>& limit, const std::optional<Value>& other) {
    if (other && (!limit || *other < *limit)) {
        limit = other;
    }
}

std::optional<CpuList> read_cpuset(const os::Machine& machine, const Groups::Chain& chain) {
    for (const std::string& folder : chain.folders) {
        for (const char* file : {"/cpuset.cpus.effective", "/cpuset.effective_cpus"}) {
            if (auto cpus = parse_cpu_list(machine.line(folder + file))) {
                return cpus;
            }
        }
        if (auto cpus = parse_cpu_list(machine.line(folder + "/cpuset.cpus"))) {
            return cpus;
        }
    }
    return std::nullopt;
}

std::optional<double> read_quota(const os::Machine& machine, const Groups::Chain& chain) {
    std::optional<double> tightest;
    for (const std::string& folder : chain.folders) {
        const std::string line =
            machine.line(folder + (chain.version2 ? "/cpu.max" : "/cpu.cfs_quota_us")).value_or("");
        const auto [quota_text, period_text] = text::cut(line, ' ');
        const auto quota = text::integer<std::uint64_t>(quota_text);
        if (quota.value_or(0) == 0) {
            continue;
        }
        const auto period =
            positive(chain.version2 ? text::integer<int>(period_text)
                                    : machine.integer<int>(folder + "/cpu.cfs_period_us"));
        tighten(tightest, period ? divided(quota, *period) : std::nullopt);
    }
    return tightest;
}

/// Version 1 writes a number near 2^63 for "none".
std::optional<Bytes> as_limit(std::optional<std::string_view> written) {
    const auto count = text::integer<std::uint64_t>(written);
    return count < (std::uint64_t{1} << 62U) ? as_bytes(count) : std::nullopt;
}

void read_memory(const os::Machine& machine, const Groups::Chain& chain, CgroupLimits& limits) {
    bool use_is_known = true;
    for (const std::string& folder : chain.folders) {
        std::optional<Bytes> limit;
        std::optional<std::string> statistics;
        if (chain.version2) {
            // Past memory.high a job is throttled to a crawl, so it counts as a limit too.
            tighten(limit, as_limit(machine.line(folder + "/memory.max")));
            tighten(limit, as_limit(machine.line(folder + "/memory.high")));
        } else {
            tighten(limit, as_limit(machine.line(folder + "/memory.limit_in_bytes")));
        }
        // Only this figure shows the limit of an ancestor that a container cannot see.
        const bool shows_ancestors = !chain.version2 && folder == chain.folders.back();
        if (limit || shows_ancestors) {
            statistics = machine.read(folder + "/memory.stat");
        }
        const auto statistic = [&](std::string_view key) {
            return statistics ? text::value_of(*statistics, key) : std::nullopt;
        };
        if (shows_ancestors) {
            tighten(limit, as_limit(statistic("hierarchical_memory_limit")));
        }
        if (!limit) {
            continue;
        }
        tighten(limits.memory, limit);
        const auto used = as_limit(
            machine.line(folder + (chain.version2 ? "/memory.current" : "/memory.usage_in_bytes")));
        // The kernel reclaims both lists of cached files before it kills a process. MemAvailable
        // assumes the same.
        Bytes reclaimable;
        for (const char* list : {"inactive_file", "active_file"}) {
            const std::string key = text::concat(chain.version2 ? "" : "total_", list);
            reclaimable = reclaimable + as_limit(statistic(key)).value_or(Bytes{});
        }
        use_is_known = use_is_known && used;
        tighten(limits.headroom, std::optional(*limit - (used.value_or(Bytes{}) - reclaimable)));
    }
    if (!use_is_known) {
        limits.headroom.reset();
    }
}

}  // namespace

CgroupLimits read_cgroup_limits(const os::Machine& machine) {
    const Groups groups(machine);
    CgroupLimits limits;
    // A live affinity mask already reflects the cpuset.
    if (!machine.affinity()) {
        limits.cpus = read_cpuset(machine, groups.chain("cpuset"));
    }
    limits.quota = read_quota(machine, groups.chain("cpu"));
    read_memory(machine, groups.chain("memory"), limits);
    return limits;
}

}  // namespace berth::probes::cpu
