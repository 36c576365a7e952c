#include "discovery/cache.hpp"

#include <berth/json.hpp>

#include "core/json_input.hpp"
#include "core/json_output.hpp"
#include "os/process.hpp"
#include "support/format.hpp"

namespace berth::discovery {
namespace {

/// Several entries let alternating environments each keep one, while the folder stays bounded.
constexpr std::size_t entries_per_probe = 16;

}  // namespace

Cache::Cache(const os::Machine& machine) {
    const auto base = machine.is_live() ? os::cache_folder(machine.variables()) : std::nullopt;
    const auto boot = base ? os::boot_identity() : std::nullopt;
    if (!base || !boot) {
        return;
    }
    // The machines of a cluster share one home folder.
    folder_ = text::format("{}/berth/{}", *base, os::name_of(os::host_name()));
    shared_key_ = text::format("{} {} {}", BERTH_VERSION, *boot,
                               machine.variable("LD_LIBRARY_PATH").value_or(""));
}

Cache::Entry Cache::entry(std::string_view probe, const std::string& key) const {
    const std::size_t digest = std::hash<std::string>{}(shared_key_ + "\n" + key);
    return {text::format("{}/{}.{}", folder_, probe, digest % entries_per_probe),
            text::format("berth cache {:016x}\n", digest)};
}

std::optional<Inventory> Cache::load(std::string_view probe, const std::string& key) const {
    if (folder_.empty()) {
        return std::nullopt;
    }
    const Entry wanted = entry(probe, key);
    const auto content = os::read_file(wanted.path, os::Machine::max_file_size);
    if (!content || !content->starts_with(wanted.heading)) {
        return std::nullopt;
    }
    try {
        return report_from_json(std::string_view(*content).substr(wanted.heading.size()));
    } catch (const Error&) {
        return std::nullopt;
    }
}

void Cache::store(std::string_view probe, const std::string& key, const Inventory& report) const {
    if (!folder_.empty()) {
        const Entry place = entry(probe, key);
        os::write_file(place.path, place.heading + report_to_json(report));
    }
}

std::string Cache::stuck_path(std::string_view probe) const {
    return text::format("{}/{}.stuck", folder_, probe);
}

std::optional<std::string> Cache::stuck_process(std::string_view probe) const {
    const auto survivor = folder_.empty() ? std::nullopt : os::read_file(stuck_path(probe), 256);
    if (!survivor) {
        return std::nullopt;
    }
    if (!os::still_alive(*survivor)) {
        os::remove_file(stuck_path(probe));
        return std::nullopt;
    }
    return std::string(text::cut(*survivor, ' ').first);
}

void Cache::note_stuck_process(std::string_view probe, const std::string& survivor) const {
    if (!folder_.empty()) {
        os::write_file(stuck_path(probe), survivor);
    }
}

}  // namespace berth::discovery
