#include "flags.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::app {
namespace {

std::string summary(const Checkup& checkup) {
    const auto count = [](const auto& items, const auto& test) {
        return static_cast<std::size_t>(std::ranges::count_if(items, test));
    };
    // A server's display chip is not worth counting.
    const auto is_gpu = [](const Device& each) {
        const bool computes =
            each.vendor == "nvidia" || each.vendor == "amd" || each.vendor == "intel";
        return each.type == DeviceType::gpu && (computes || !each.accelerators.empty());
    };
    const auto works = [&](const Device& each) {
        return is_gpu(each) && each.usable() && !each.accelerators.empty();
    };
    const std::size_t gpus = count(checkup.inventory.devices, is_gpu);
    const std::size_t faults =
        count(checkup.findings, [](const Diagnostic& each) { return each.level != Level::info; });

    const std::string verdict =
        faults == 0 ? "No fault found" : text::counted(faults, "fault") + " found";
    const std::string devices =
        gpus == 0 ? "berth sees no GPU on this machine"
                  : text::format("{} of {} usable", count(checkup.inventory.devices, works),
                                 text::counted(gpus, "GPU"));
    return text::format("{}{}; {}.", verdict,
                        checkup.complete ? "" : ", but not every check finished", devices);
}

Exit run_doctor(const Invocation& invocation) {
    const Checkup checkup = doctor(invocation.options);
    if (invocation.json) {
        print_json(invocation, to_json(checkup));
    } else {
        for (const Diagnostic& finding : checkup.findings) {
            print_problem(invocation.out, finding.level, finding.message, finding.hint);
            invocation.out.write("\n");
        }
        invocation.out.paragraph("", summary(checkup));
    }
    if (!checkup.healthy()) {
        return Exit::no;
    }
    return checkup.complete ? Exit::yes : Exit::failure;
}

}  // namespace

Command doctor_command() {
    std::vector<Flag> flags = source_flags();
    std::erase_if(flags, [](const Flag& flag) { return flag.name == "--node"; });
    return {.name = "doctor",
            .summary = "Find out why a GPU is not usable, and how to fix it",
            .details =
                "Exits with 1 if it finds a fault, and with 3 if it finds none but a check "
                "did not finish.",
            .examples =
                "berth doctor\n"
                "berth doctor --timeout 60         # if PyTorch is slow to import\n"
                "berth doctor --root my-machine    # a folder from `berth capture`",
            .flags = std::move(flags),
            .run = run_doctor};
}

}  // namespace berth::app
