#include "discovery/faults.hpp"

#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::discovery {
namespace {

/// What to do about an Xid error.
struct Remedy {
    Level level;
    std::string_view hint;  ///< The card goes in place of {}.
};

constexpr Remedy debug_program{Level::info,
                               "this is usually a bug in a program, not a fault of the card; run "
                               "the program under compute-sanitizer"};
constexpr Remedy restart_program{Level::info, "restart the program that was stopped"};
constexpr Remedy monitor_card{Level::warning,
                              "the card still works; if this happens again, contact its vendor"};
constexpr Remedy check_cables{Level::warning, "check the card's power cables"};
constexpr Remedy reset_card{Level::error,
                            "stop everything that uses the card, including berth, and run "
                            "`nvidia-smi --gpu-reset -i {}`, or reboot"};
constexpr Remedy reboot_host{Level::error,
                             "reboot; if it happens again, check the card's power and seating"};
constexpr Remedy look_it_up{Level::warning, "look in `dmesg`, and in NVIDIA's Xid catalog"};

struct XidMeaning {
    int code;
    std::string_view words;
    Remedy remedy;
};

/// Based on NVIDIA's Xid catalog. A code counts as a failure if the catalog's immediate action is
/// to reset the card or restart the machine. So do 48 and 74, whose procedures end in a reset.
constexpr auto xid_meanings = std::to_array<XidMeaning>({
    {8, "the GPU stopped a program that timed out", restart_program},
    {11, "a program sent invalid commands", debug_program},
    {13, "a kernel raised an exception", debug_program},
    {25, "a program sent invalid commands", debug_program},
    {31, "a program used an invalid address", debug_program},
    {32, "a program sent invalid commands", debug_program},
    {43, "a program was stopped after a fault", debug_program},
    {45, "the driver cleaned up after a program that was ended", restart_program},
    {46, "the GPU stopped processing", reset_card},
    {48, "an uncorrected error in its memory", reset_card},
    {54, "its auxiliary power is not connected", check_cables},
    {62, "a microcontroller halted", reset_card},
    {63, "faulty memory was marked for replacement", monitor_card},
    {64, "faulty memory could not be replaced", reset_card},
    {68, "the video decoder raised an exception", restart_program},
    {69, "a program sent invalid commands", debug_program},
    {74, "an NVLink failed", reset_card},
    {79, "it has fallen off the bus", reboot_host},
    {92, "many memory errors are being corrected", monitor_card},
    {94, "a memory error stopped one program", monitor_card},
    {95, "a memory error may have reached every program", reset_card},
    {109, "a switch between programs timed out", reset_card},
    {110, "a security fault", reset_card},
    {119, "its firmware does not answer", reset_card},
    {120, "its firmware failed", reset_card},
    {136, "an NVLink could not be started", reset_card},
    {140, "a memory error could not be handled", reset_card},
    {143, "it could not be initialised", reset_card},
    {155, "an NVLink went down", reset_card},
    {156, "a faulty part of it was retired", reset_card},
    {158, "a fatal timeout", reset_card},
});

/// Without `-i`, nvidia-smi would reset every card.
std::string hint_for(const Remedy& remedy, const Device& device) {
    const std::string card = device.pci.value_or(device.id);
    return text::vformat(remedy.hint, fmt::make_format_args(card));
}

Diagnostic xid_fault(const Xid& xid, const Device& device) {
    const auto known = std::ranges::find(xid_meanings, xid.code, &XidMeaning::code);
    const bool is_known = known != xid_meanings.end();
    const Remedy remedy = is_known ? known->remedy : look_it_up;
    const std::string times = xid.count > 1 ? text::format(", {} times", xid.count) : "";
    const std::string when = xid.last_at.empty() ? "" : ", last at " + xid.last_at;
    return {"health", remedy.level, "xid",
            text::format("the driver reported Xid {}{}{}{}{}", xid.code, is_known ? ": " : "",
                         is_known ? known->words : "", times, when),
            hint_for(remedy, device)};
}

}  // namespace

std::vector<Diagnostic> faults_of(const Device& device) {
    const Errors& errors = device.errors;
    const std::string reset = device.vendor == "nvidia" ? hint_for(reset_card, device) : "reboot";
    std::vector<Diagnostic> faults;
    if (errors.row_remap_failed == true) {
        faults.push_back({"health", Level::error, "row_remap_failed",
                          "a faulty row of its memory could not be replaced",
                          "a reset cannot fix this; ask the vendor to replace the card"});
    }
    if (errors.uncorrected_ecc > 0U) {
        faults.push_back(
            {"health", Level::error, "uncorrected_ecc",
             text::format("it has had {} since its driver was loaded",
                          text::counted(*errors.uncorrected_ecc, "uncorrected memory error")),
             reset + "; if the errors return, contact the vendor"});
    } else if (errors.lifetime_uncorrected_ecc > 0U) {
        faults.push_back({"health", Level::info, "past_ecc_errors",
                          text::format("it has had {} in its lifetime",
                                       text::counted(*errors.lifetime_uncorrected_ecc,
                                                     "uncorrected memory error")),
                          "no action is needed unless the number grows"});
    }
    if (errors.row_remap_pending == true) {
        faults.push_back({"health", Level::warning, "row_remap_pending",
                          "a faulty part of its memory is waiting to be replaced",
                          "once it is idle, " + reset});
    }
    for (const Xid& xid : errors.xids.value_or(std::vector<Xid>{})) {
        faults.push_back(xid_fault(xid, device));
    }
    std::ranges::stable_sort(faults, std::greater{}, &Diagnostic::level);
    return faults;
}

}  // namespace berth::discovery
