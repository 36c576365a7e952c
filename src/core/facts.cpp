// Formats a device's facts for `berth show`. A fact's label and unit are derived from its key.
#include <berth/facts.hpp>

#include "core/device.hpp"
#include "core/enums.hpp"
#include "core/fields.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

#include <array>

namespace berth {
namespace {

struct Unit {
    std::string_view ending;
    std::string_view symbol;
    double scale;
};

constexpr auto units = std::to_array<Unit>({
    {"_bytes_per_second", " GB/s", 1e-9},
    {"_bytes", "", 1},
    {"_flops", " TFLOP/s", 1e-12},
    {"_mhz", " MHz", 1},
    {"_bits", " bits", 1},
    {"_ratio", "%", 100},
    {"_c", " C", 1},
    {"_w", " W", 1},
    {"_j", " kWh", 1 / 3.6e6},
    {"", "", 1},
});

/// Each heading starts at its key, and ends where the next heading starts.
constexpr auto groups = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"id", "Identity"},
    {"pci", "Connection"},
    {"architecture", "Design"},
    {"memory.total_bytes", "Memory"},
    {"metrics.utilization_ratio", "Now"},
    {"errors.uncorrected_ecc", "Errors"},
    {"measured.read_bytes_per_second", "Measured"},
    {"cpu.packages", "Processor"},
    {"processes", "Software"},
    {"features.fp16", "Features"},
});

/// These facts are not shown when unknown, because most devices simply do not have them.
constexpr std::array incidental{"status_reason",
                                "hidden_by",
                                "lease_count",
                                "single_process",
                                "luid",
                                "parent",
                                "partition",
                                "compute_capability",
                                "gfx_target",
                                "cuda_version",
                                "memory.dedicated_bytes",
                                "memory.max_allocation_bytes",
                                "metrics.throttle_reason",
                                "errors.xids"};

struct InWords {
    const Unit& unit;

    std::string operator()(const std::string& text) const { return text; }
    std::string operator()(bool flag) const { return flag ? "yes" : "no"; }
    std::string operator()(const Process& process) const {
        const std::string used = process.used_bytes ? ", " + to_string(*process.used_bytes) : "";
        const std::string user = process.user ? ", " + *process.user : "";
        const std::string unleased = process.leased == false ? ", no lease" : "";
        return text::format("{} (pid {}{}{}{})", process.name.value_or("unnamed"), process.pid,
                            user, used, process.lease ? ", lease " + *process.lease : unleased);
    }
    std::string operator()(const Xid& xid) const {
        return text::format("{} ({})", xid.code,
                            text::counted(static_cast<std::size_t>(xid.count), "time"));
    }
    std::string operator()(const std::vector<Link>& links) const {
        std::map<LinkKind, std::size_t> counts;
        for (const Link& link : links) {
            ++counts[link.kind];
        }
        std::vector<std::string> parts;
        parts.reserve(counts.size());
        for (const auto& [kind, count] : counts) {
            parts.push_back(text::format("{} to {}", to_string(kind), text::counted(count, "GPU")));
        }
        return parts.empty() ? "none" : text::join(parts, ", ");
    }
    std::string operator()(const std::pair<const Accelerator, int>& ordinal) const {
        return text::format("{}:{}", to_string(ordinal.first), ordinal.second);
    }

    template <class Value>
    std::string operator()(const std::optional<Value>& value) const {
        return (*this)(*value);
    }

    template <class Value>
    std::string operator()(const Value& value) const {
        if constexpr (std::is_arithmetic_v<Value>) {
            return text::format("{:.{}g}{}", static_cast<double>(value) * unit.scale,
                                unit.scale < 1 ? 4 : 10, unit.symbol);
        } else if constexpr (requires { value.begin(); }) {
            std::vector<std::string> parts;
            std::ranges::transform(value, std::back_inserter(parts), *this);
            return parts.empty() ? "none" : text::join(parts, ", ");
        } else {
            return std::string(to_string(value));
        }
    }
};

bool applies(const Field& field, const Device& device, std::string_view group) {
    if (field.known(device)) {
        return true;
    }
    if (is_cpu(device)) {
        return group == "Processor" && field.key() != "cpu.quota";
    }
    return group != "Processor" && group != "Measured" && !field.is_cpu_extension() &&
           !holds(incidental, field.key());
}

}  // namespace

std::vector<Fact> facts(const Device& device) {
    std::vector<Fact> found;
    std::string_view group;
    for (const Field& field : fields()) {
        for (const auto& [first_key, name] : groups) {
            group = field.key() == first_key ? name : group;
        }
        // For these keys an empty list means "none", not "unknown".
        const bool is_list = field.key() == "accelerators" || field.key() == "runtimes" ||
                             field.key() == "capabilities";
        if (!is_list && !applies(field, device, group)) {
            continue;
        }
        const Unit& unit = *std::ranges::find_if(
            units, [&](const Unit& each) { return field.name().ends_with(each.ending); });
        Fact fact{
            .key = std::string(field.key()),
            .group = std::string(group),
            .label = std::string(field.name().substr(0, field.name().size() - unit.ending.size())),
            .source = field.source(device.sources)};
        // A feature keeps its underscores, so that it can be copied into --feature.
        if (group != "Features") {
            std::ranges::replace(fact.label, '_', ' ');
        }
        fact.label += field.key() == "memory.ecc" ? " in use" : "";
        if (is_list || field.known(device)) {
            fact.value = field.visit(InWords{unit}, device);
        }
        found.push_back(std::move(fact));
    }
    return found;
}

}  // namespace berth
