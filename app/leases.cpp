#include "flags.hpp"
#include "lease_table.hpp"
#include "process_table.hpp"
#include "report.hpp"

#include <algorithm>

namespace berth::app {
namespace {

void print_leases(const Terminal& out, const Inventory& inventory) {
    if (inventory.leases.empty()) {
        out.write(inventory.complete ? "No leases.\n" : "No leases are known.\n");
    } else {
        lease_table(inventory).print(out);
    }
    const std::string processes = process_table(out, inventory, has_several_nodes(inventory));
    out.write(processes.empty() ? "" : "\n" + processes);
}

Exit run_leases(const Invocation& invocation) {
    const Inventory inventory = discover(invocation.options);
    const auto is_failure = [](const Diagnostic& each) {
        return each.source == "leases" && each.level == Level::error;
    };
    if (invocation.json) {
        print_json(invocation, leases_to_json(inventory));
    } else {
        print_leases(invocation.out, inventory);
        print_diagnostics(invocation, inventory.diagnostics);
    }
    const bool store_failed =
        inventory.leases.empty() && std::ranges::any_of(inventory.diagnostics, is_failure);
    return store_failed ? Exit::failure : Exit::yes;
}

}  // namespace

Command leases_command() {
    return {.name = "leases",
            .summary = "Show who has reserved each GPU, who uses it, and who is waiting",
            .details = "A lease is a reservation of devices for a job. The list covers all users.",
            .examples =
                "berth leases\n"
                "berth leases --json",
            .flags = source_flags(),
            .run = run_leases};
}

}  // namespace berth::app
