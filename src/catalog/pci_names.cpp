#include "catalog/pci_names.hpp"

#include "core/fields.hpp"
#include "support/format.hpp"

namespace berth::catalog {
namespace {

/// pci.ids is not specific to a machine, so a replay that lacks it uses this machine's copy.
std::string read_database(const os::Machine& probed) {
    for (const os::Machine& machine : {probed, os::Machine::live()}) {
        for (const char* folder : {"/usr/share/misc", "/usr/share/hwdata", "/usr/share"}) {
            if (auto database = machine.read(text::concat(folder, "/pci.ids"))) {
                return std::move(*database);
            }
        }
    }
    return {};
}

/// A vendor's line starts at the margin, and its devices follow with one tab each.
std::string look_up(std::string_view database, std::string_view vendor, std::string_view device) {
    const std::size_t start = database.find(text::concat("\n", vendor, "  "));
    if (start == std::string_view::npos) {
        return {};
    }
    auto [heading, rest] = text::cut(database.substr(start + 1), '\n');
    const std::string_view maker = text::trim(heading.substr(vendor.size()));
    const std::string wanted = text::concat("\t", device, "  ");
    while (rest.starts_with('\t') || rest.starts_with('#')) {
        const auto [line, after] = text::cut(rest, '\n');
        if (line.starts_with(wanted)) {
            return std::string(text::trim(line.substr(wanted.size())));
        }
        rest = after;
    }
    return text::format("{} device {}", maker, device);
}

}  // namespace

void name_from_pci_ids(std::vector<Device>& devices, const os::Machine& machine) {
    std::optional<std::string> database;
    for (Device& device : devices) {
        if (!device.name.empty() || !device.pci_id) {
            continue;
        }
        if (!database) {
            database = read_database(machine);
        }
        const auto [vendor, rest] = text::cut(*device.pci_id, ':');
        const std::string_view number = text::cut(rest, ':').first;
        fill_fact(device, device.name, look_up(*database, vendor, number), Source::pci_ids);
        fill_fact(device, device.name, text::format("PCI device {}:{}", vendor, number),
                  Source::derived);
    }
}

}  // namespace berth::catalog
