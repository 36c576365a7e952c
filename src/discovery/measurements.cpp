#include "discovery/measurements.hpp"

#include "core/fields.hpp"
#include "core/json_output.hpp"
#include "core/json_reader.hpp"
#include "support/format.hpp"

#include <array>

namespace berth::discovery {
namespace {

/// Raise this when a change to the kernels makes old figures incomparable with new ones.
constexpr int format_version = 1;
constexpr std::size_t max_size = 65536;

constexpr std::array figures{
    std::pair{"read_bytes_per_second", &Measured::read_bytes_per_second},
    std::pair{"copy_bytes_per_second", &Measured::copy_bytes_per_second},
    std::pair{"fp32_flops", &Measured::fp32_flops},
    std::pair{"fp64_flops", &Measured::fp64_flops},
};

/// Includes the compute units, because a CPU's count depends on what this process may use.
std::string identity_of(const Device& device) {
    return text::format("{} / {} / {} units / driver {}", device.id, device.name,
                        device.compute_units.value_or(0), device.driver_version.value_or("none"));
}

std::string path_of(const std::string& cache, const Device& device) {
    return text::format("{}/berth/{}/measured-{}/{:016x}.json", cache, os::name_of(device.node),
                        format_version, std::hash<std::string>{}(identity_of(device)));
}

std::optional<Measured> parse(const std::string& content, const Device& device) {
    try {
        const json::Document document(content);
        if (document.root()["device"].text() != identity_of(device)) {
            return std::nullopt;
        }
        Measured measured;
        for (const auto& [key, member] : figures) {
            measured.*member = document.root()[key].as_uint();
        }
        return measured;
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace

bool keep_measured(const Device& device, const Measured& measured) {
    const std::string content = json_document([&](json::Writer& writer) {
        writer.member("device", identity_of(device));
        for (const auto& [key, member] : figures) {
            writer.member(key, measured.*member);
        }
    });
    const auto cache = os::cache_folder(os::environment());
    return cache && os::write_file(path_of(*cache, device), content + "\n");
}

void attach_measured(Inventory& inventory, const os::Machine& machine) {
    const auto cache = machine.is_live() ? os::cache_folder(machine.variables()) : std::nullopt;
    if (!cache) {
        return;
    }
    for (Device& device : inventory.devices) {
        const auto content = os::read_file(path_of(*cache, device), max_size);
        if (const auto measured = content ? parse(*content, device) : std::nullopt) {
            for (const auto& [key, member] : figures) {
                set_fact(device, device.measured.*member, *measured.*member, Source::measured);
            }
        }
    }
}

}  // namespace berth::discovery
