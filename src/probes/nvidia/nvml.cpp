#include "probes/nvidia/common.hpp"
#include "probes/nvidia/driver_state.hpp"
#include "probes/nvidia/nvidia.hpp"
#include "probes/nvidia/nvml_card.hpp"
#include "probes/nvidia/nvml_links.hpp"
#include "probes/nvidia/smi.hpp"
#include "probes/nvidia/xid_watch.hpp"
#include "probes/pci/sysfs.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

#include <atomic>
#include <mutex>

namespace berth::probes::nvidia {
namespace {

namespace nvml = drivers::nvml;

constexpr unsigned max_cards = 1024;

/// The facts that all of the driver's cards share.
Device blank_card(const nvml::Api& api) {
    Device card = driven_card();
    std::array<char, nvml::text_size + 1> version{};
    if (api.driver_version != nullptr &&
        api.driver_version(version.data(), nvml::text_size) == nvml::success) {
        card.driver_version = non_empty(version.data());
    }
    int cuda_version = 0;
    if (api.cuda_version != nullptr && api.cuda_version(&cuda_version) == nvml::success &&
        cuda_version > 0) {
        card.cuda_version = format_cuda_version(cuda_version);
    }
    return card;
}

class Enumeration {
public:
    Enumeration(const ProbeContext& context, const nvml::Api& api)
        : context_(context),
          api_(api),
          blank_(blank_card(api)),
          on_bus_(pci::functions_of_driver(context.machine, "nvidia")) {}

    void run(unsigned count) {
        // Getting a card's handle wakes it, so go by PCI address and skip sleeping cards.
        if (!context_.may_wake && pci::any_asleep(on_bus_) && api_.handle_by_pci != nullptr) {
            side_by_side(on_bus_.size(), [&](std::size_t index) { read_if_awake(on_bus_[index]); });
        } else {
            side_by_side(std::min(count, max_cards),
                         [&](std::size_t index) { read_by_index(static_cast<unsigned>(index)); });
            report_refused(count);
        }
        std::ranges::sort(whole_cards_, {}, &AnsweredCard::pci);
        report_links(context_, api_, whole_cards_);
    }

    /// The working cards with their addresses, including those in MIG mode.
    [[nodiscard]] const std::map<nvml::Handle, std::string>& working_cards() const {
        return working_cards_;
    }

    /// Whether NVML should be closed and reopened: a card needs a reset, which the driver refuses
    /// while any process has it open, or has a fault that reopening may fix.
    [[nodiscard]] bool needs_fresh_start() const { return needs_fresh_start_; }

private:
    void report_broken(Device card, nvml::Result result) {
        if (result != nvml::no_permission && result != nvml::operating_system) {
            needs_fresh_start_ = true;
        }
        report_broken_card(context_, std::move(card), result, Source::nvml);
    }

    void read_if_awake(const pci::Function& function) {
        if (function.asleep) {
            context_.diagnose(Level::info, "asleep",
                              function.address + " was skipped, to avoid waking it", "");
            return;
        }
        nvml::Handle handle = nullptr;
        const nvml::Result result = api_.handle_by_pci(function.address.c_str(), &handle);
        if (result == nvml::success) {
            read(handle);
        } else if (result != nvml::not_found) {
            Device card = blank_;
            card.pci = function.address;
            report_broken(std::move(card), result);
        }
    }

    void read_by_index(unsigned index) {
        nvml::Handle handle = nullptr;
        const nvml::Result result = api_.handle_by_index(index, &handle);
        if (result == nvml::success) {
            read(handle);
            return;
        }
        const std::scoped_lock lock(mutex_);
        refused_[index] = result;
    }

    void read(nvml::Handle handle) {
        NvmlCard reader(api_, handle);
        Device card = blank_;
        reader.read_card(card);
        const auto slices = reader.read_slices(card);
        if (card.pci) {
            const std::scoped_lock lock(mutex_);
            answered_.push_back(*card.pci);
        }
        if (reader.fault() != nvml::success) {
            if (!card.pci && !card.uuid) {
                card.name = "NVIDIA GPU";
            }
            report_broken(std::move(card), reader.fault());
            return;
        }
        if (reader.has_pending_mig_mode()) {
            needs_fresh_start_ = true;
        }
        if (card.pci) {
            const std::scoped_lock lock(mutex_);
            working_cards_[handle] = *card.pci;
        }
        if (slices) {
            mark_sliced(card);
        } else if (card.pci) {
            const std::scoped_lock lock(mutex_);
            whole_cards_.push_back(
                {handle, *card.pci, card.uuid.value_or("") + card.driver_version.value_or("")});
        }
        name_processes(context_.machine, card, card);
        context_.report(card, Source::nvml);
        for (Device slice : slices.value_or(std::vector<Device>{})) {
            name_processes(context_.machine, card, slice);
            context_.report(std::move(slice), Source::nvml);
        }
    }

    /// A card without a handle has only its index. Its address follows by elimination.
    void report_refused(unsigned count) {
        std::erase_if(on_bus_, [&](const auto& each) { return holds(answered_, each.address); });
        const bool by_elimination = on_bus_.size() == refused_.size();
        auto unanswered = on_bus_.begin();
        for (const auto& [index, result] : refused_) {
            Device card = blank_;
            if (by_elimination) {
                card.pci = (unanswered++)->address;
            } else {
                card.id = text::format("nvml-{}", index);
                card.name = text::format("NVIDIA GPU {} of {}", index, count);
            }
            report_broken(std::move(card), result);
        }
    }

    const ProbeContext& context_;
    const nvml::Api& api_;
    const Device blank_;
    std::vector<pci::Function> on_bus_;
    std::mutex mutex_;
    std::vector<std::string> answered_;
    std::vector<AnsweredCard> whole_cards_;
    std::map<unsigned, nvml::Result> refused_;
    std::map<nvml::Handle, std::string> working_cards_;
    std::atomic<bool> needs_fresh_start_ = false;
};

/// If NVML cannot start, reports what it can without NVML and returns nullopt.
std::optional<nvml::Api> start_nvml(const ProbeContext& context) {
    nvml::Api api = nvml::load();
    if (!api.problem.empty()) {
        read_smi(context, api.problem);
        return std::nullopt;
    }
    if (const nvml::Result started = api.init(); started != nvml::success) {
        diagnose_driver(context, started);
        return std::nullopt;
    }
    return api;
}

/// Returns whether the driver may stay open. If so, `xids` then watches the cards.
bool read_nvml_cards(const ProbeContext& context, const nvml::Api& api, XidWatch* xids) {
    unsigned count = 0;
    if (const nvml::Result counted = api.device_count(&count); counted != nvml::success) {
        diagnose_driver(context, counted);
        return false;
    }
    Enumeration cards(context, api);
    cards.run(count);
    if (xids == nullptr || cards.needs_fresh_start()) {
        return false;
    }
    for (const auto& [handle, pci] : cards.working_cards()) {
        xids->watch(context, handle, pci);
    }
    return true;
}

}  // namespace

ProbePlan plan_nvml(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    const bool has_library = machine.find_library(os::KnownLibrary::nvml).has_value();
    if (!has_library && !find_smi(machine)) {
        return {};
    }
    const auto cards = pci::functions_of_driver(machine, "nvidia");
    const bool can_avoid_sleepers =
        has_library && !std::ranges::all_of(cards, &pci::Function::asleep);
    return {.wanted = true, .would_wake = pci::any_asleep(cards) && !can_avoid_sleepers};
}

void read_nvml(const ProbeContext& context) {
    if (const auto api = start_nvml(context)) {
        read_nvml_cards(context, *api, nullptr);
        api->shutdown();
    }
}

std::optional<std::string> nvml_session_key(const os::Machine& machine) {
    const auto library = machine.find_library(os::KnownLibrary::nvml);
    if (!library) {
        return std::nullopt;
    }
    // NVML keeps showing the MIG slices that existed when it started.
    std::string key = os::stamp(*library) + driver_state(machine);
    for (const pci::Function& card : pci::functions_of_driver(machine, "nvidia")) {
        // An open handle would keep it awake.
        const std::string power = text::concat("/proc/driver/nvidia/gpus/", card.address, "/power");
        if (card.asleep || (machine.line(card.folder + "/power/control") == "auto" &&
                            suspends_when_idle(machine.read(power, 4096).value_or("")))) {
            return std::nullopt;
        }
        key += card.address;
    }
    return key;
}

bool read_nvml_in_session(const ProbeContext& context) {
    static const std::optional<nvml::Api> api = start_nvml(context);
    if (!api) {
        return false;
    }
    static XidWatch xids;
    // Report Xid errors first, because the card that raised one may hang when it is read.
    xids.report_new(context);
    if (read_nvml_cards(context, *api, &xids)) {
        return true;
    }
    xids.report_new(context);
    api->shutdown();
    return false;
}

}  // namespace berth::probes::nvidia
