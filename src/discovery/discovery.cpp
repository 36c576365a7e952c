#include <berth/discover.hpp>
#include <berth/json.hpp>

#include "catalog/assume.hpp"
#include "catalog/enrich.hpp"
#include "catalog/pci_names.hpp"
#include "core/json_input.hpp"
#include "discovery/capture_format.hpp"
#include "discovery/discovery.hpp"
#include "discovery/measurements.hpp"
#include "discovery/merge.hpp"
#include "discovery/node_rules.hpp"
#include "discovery/status.hpp"
#include "discovery/visibility.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/times.hpp"

namespace berth {
namespace {

using namespace std::chrono_literals;

constexpr Bytes max_assumed_ram = 65536_GiB;

Inventory load_saved(const std::string& path) {
    try {
        return inventory_from_json(os::read_input(path, max_inventory_size));
    } catch (const Error& error) {
        const std::string place = path == "-" ? "standard input" : path;
        const bool is_folder = os::kind_of(path) == os::FileKind::folder;
        throw Error(error.code(), text::format("{}: {}", place, error.what()),
                    is_folder ? "a capture is read with --root" : error.hint());
    }
}

Inventory assumed(const Options& options) {
    Inventory inventory = catalog::assume(options.assume, options.assume_ram);
    inventory.observed_at = text::utc(std::chrono::system_clock::now());
    discovery::apply_node_rules(inventory, "assumed");
    for (const Device& device : inventory.devices) {
        if (!device.memory.total_bytes) {
            add_once(inventory.diagnostics,
                     {"catalog", Level::warning, "memory_unknown",
                      device.name + " shares its system's memory, whose size is unknown",
                      text::format("add its size in GB: --assume \"{} <N>GB\"", device.name)});
        }
    }
    return inventory;
}

}  // namespace

void discovery::validate(const Options& options) {
    if (options.timeout <= 0ms || options.timeout > 24h) {
        throw Error(ErrorCode::invalid_argument, "the timeout must be above 0 and at most a day");
    }
    const std::array given{options.root.has_value(), options.from.has_value(),
                           !options.assume.empty()};
    if (std::ranges::count(given, true) > 1) {
        throw Error(ErrorCode::invalid_argument, "--root, --from and --assume exclude each other");
    }
    if (options.assume_ram && options.assume.empty()) {
        throw Error(ErrorCode::invalid_argument, "--assume-ram needs --assume",
                    R"(name the machine's GPU: --assume "RTX 4090" --assume-ram 64GiB)");
    }
    if (options.assume_ram &&
        (*options.assume_ram < 1_GiB || *options.assume_ram > max_assumed_ram)) {
        throw Error(ErrorCode::invalid_argument,
                    "--assume-ram must be between 1 GiB and " + to_string(max_assumed_ram));
    }
}

os::Machine discovery::open_machine(const Options& options) {
    return options.root ? open_root(*options.root) : os::Machine::live();
}

Inventory discovery::build_inventory(std::vector<Inventory> reports, const os::Machine& machine) {
    Inventory inventory = merge(std::move(reports));
    std::ranges::for_each(inventory.devices, catalog::enrich);
    catalog::name_from_pci_ids(inventory.devices, machine);
    settle_status(inventory, machine.variables());
    apply_visibility(inventory, machine.variables());
    withdraw_failed(inventory);
    apply_node_rules(inventory, machine.is_live() ? os::host_name() : "capture");
    if (machine.is_live()) {
        inventory.nodes.front().version = version();
        inventory.nodes.front().machine = machine_of(os::boot_identity().value_or(""));
    }
    inventory.observed_at = text::utc(std::chrono::system_clock::now());
    return inventory;
}

Inventory discovery::probe_machine(const Options& options, const Extras& extras) {
    const os::Machine machine = open_machine(options);
    Inventory inventory = build_inventory(run_probes(machine, options, extras), machine);
    attach_measured(inventory, machine);
    return inventory;
}

bool discovery::in_container(const os::Machine& machine) {
    return machine.exists("/.dockerenv") || machine.exists("/run/.containerenv") ||
           machine.variable("KUBERNETES_SERVICE_HOST") || machine.variable("APPTAINER_CONTAINER");
}

Inventory discovery::read_source(const Options& options, const Extras& extras) {
    if (options.from) {
        return load_saved(*options.from);
    }
    return options.assume.empty() ? probe_machine(options, extras) : assumed(options);
}

std::optional<std::string> discovery::machine_of(std::string_view boot_id) {
    boot_id = text::trim(boot_id);
    if (boot_id.empty()) {
        return std::nullopt;
    }
    // FNV-1a, which is the same in every build. The 64-bit hash does not reveal the 122-bit boot
    // id.
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char letter : boot_id) {
        hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
    }
    return text::format("{:016x}", hash);
}

Inventory catalog_devices(std::string_view text) {
    Inventory listing{.observed_at = text::utc(std::chrono::system_clock::now())};
    discovery::apply_node_rules(listing, "assumed");
    for (Device& device : catalog::assumable(text)) {
        // Each device is treated as its own machine, so that they do not count as peers.
        Inventory alone{.devices = {std::move(device)}};
        discovery::apply_node_rules(alone, "assumed");
        listing.devices.push_back(std::move(alone.devices.front()));
    }
    return listing;
}

std::string_view version() {
    return BERTH_VERSION;
}

}  // namespace berth
