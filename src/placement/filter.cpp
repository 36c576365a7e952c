#include "placement/filter.hpp"

#include <berth/error.hpp>

#include "core/device.hpp"
#include "core/enums.hpp"
#include "core/runtime_names.hpp"
#include "placement/selector.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

namespace berth::placement {
namespace {

std::string status_reason(const Device& device) {
    if (!device.status) {
        return device.status_reason.value_or("its status is unknown");
    }
    if (device.status == DeviceStatus::hidden && device.status_reason) {
        return *device.status_reason;
    }
    const std::string state = device.status == DeviceStatus::error
                                  ? "cannot be used"
                                  : text::concat("is ", to_string(*device.status));
    return device.status_reason ? text::concat(state, ": ", *device.status_reason) : state;
}

std::string accelerator_reason(const Device& device, Accelerator wanted) {
    if (wanted == Accelerator::none) {
        return "is not the CPU";
    }
    if (is_cpu(device)) {
        return text::concat("is a CPU, needs ", to_string(wanted));
    }
    const std::string has =
        device.accelerators.empty() ? "no accelerator" : join_names(device.accelerators);
    return text::concat("has ", has, ", needs ", to_string(wanted));
}

/// A cluster's scheduler may know a GPU's type but not its memory size.
std::string how_to_supply_memory(const Device& device) {
    const auto source = device.sources.find("type");
    if (device.memory.total_bytes || (source != Source::slurm && source != Source::kubernetes)) {
        return {};
    }
    return text::format(R"(; state it under [gpu_memory] in berth/config.toml: "{}" = "SIZE")",
                        device.name.empty() ? text::cut(device.node, '@').first : device.name);
}

std::string largest_use(const Device& device) {
    const Process* process = largest_process(device);
    if (process == nullptr || !process->used_bytes) {
        return {};
    }
    return text::concat("; ", describe(*process), " uses ", to_string(*process->used_bytes));
}

bool has_runtime(const Device& device, std::string_view wanted) {
    const std::string_view own = own_runtime_name(wanted);
    return std::ranges::any_of(device.runtimes, [&](std::string_view name) {
        return text::equals_ignoring_case(own, name);
    });
}

/// Whether the need can only be met by GPUs.
bool needs_gpu(const Requirement& need) {
    return need.vram || need.total_vram || (need.count && need.accelerator != Accelerator::none);
}

}  // namespace

void validate(const Requirement& need) {
    if (need.count && *need.count < 1) {
        throw Error(ErrorCode::invalid_argument, "count must be at least 1");
    }
    if (need.accelerator == Accelerator::none && need.count > 1) {
        throw Error(ErrorCode::invalid_argument,
                    "count is a number of GPUs, but accelerator 'none' means the CPU");
    }
    if (need.linked && !need.count && !need.total_vram && !need.model) {
        throw Error(ErrorCode::invalid_argument, "--linked applies only to a group of GPUs",
                    "say how many with --count, or give --total-vram or --model");
    }
    if (holds(need.runtimes, "")) {
        throw Error(ErrorCode::invalid_argument, "a runtime's name cannot be empty");
    }
}

std::pair<std::string, std::string> contrast(Bytes has, Bytes needs) {
    std::pair words{to_string(has), to_string(needs)};
    if (words.first == words.second) {
        return {text::format("{} bytes", has.count()), text::format("{} bytes", needs.count())};
    }
    return words;
}

Filter::Filter(const Inventory& inventory, const Requirement& need)
    : inventory_(inventory),
      need_(need),
      vram_text_(to_string(need.vram.value_or(Bytes{}))),
      only_(mark(need.only)),
      excluded_(mark(need.exclude)) {}

std::vector<bool> Filter::mark(const std::vector<std::string>& selectors) {
    std::vector<bool> marked(selectors.empty() ? 0 : inventory_.devices.size());
    for (const std::string& selector : selectors) {
        const auto devices = select(inventory_, selector);
        if (devices.empty()) {
            unmatched_.push_back(selector);
        }
        for (const Device* device : devices) {
            marked[static_cast<std::size_t>(device - inventory_.devices.data())] = true;
        }
    }
    return marked;
}

std::optional<Bytes> Filter::host_available(const Device& device) const {
    if (is_cpu(device)) {
        return device.memory.available_bytes;
    }
    if (!hosts_) {
        hosts_.emplace();
        for (const Device& each : inventory_.devices) {
            if (is_cpu(each)) {
                hosts_->emplace(each.node, &each);
            }
        }
    }
    const auto host = hosts_->find(device.node);
    return host != hosts_->end() ? host->second->memory.available_bytes : std::nullopt;
}

void Filter::check_choice(const Device& device, Reasons& reasons) const {
    const auto index = static_cast<std::size_t>(&device - inventory_.devices.data());
    if (!only_.empty() && !only_[index]) {
        reasons.emplace_back("is not named by --only");
    }
    if (!excluded_.empty() && excluded_[index]) {
        reasons.emplace_back("is named by --exclude");
    }
    if (need_.location != Location::any && device.location != need_.location) {
        const std::string_view place = device.location ? to_string(*device.location) : "unknown";
        reasons.push_back(
            text::concat("its location is ", place, ", needs ", to_string(need_.location)));
    }
}

void Filter::check_kind(const Device& device, Reasons& reasons) const {
    if (need_.accelerator && !device.reachable_by(*need_.accelerator)) {
        reasons.push_back(accelerator_reason(device, *need_.accelerator));
    } else if (needs_gpu(need_) && !is_gpu(device)) {
        const char* other = device.type ? "is an NPU" : "its type is unknown";
        const std::string wanted = need_.vram ? vram_text_ + " of GPU memory" : "a GPU";
        reasons.push_back(text::concat(is_cpu(device) ? "is a CPU" : other, ", needs ", wanted));
    }
    if (needs_gpu(need_) && !need_.accelerator && device.accelerators.empty() &&
        device.status == DeviceStatus::sleeping) {
        reasons.emplace_back("no known compute API can use it");
    }
    if (need_.count > 1 && is_mig_slice(device)) {
        const char* part = device.parent ? "a MIG slice" : "a MIG slice or a share of a card";
        reasons.push_back(
            text::concat("is ", part, ", which a process cannot combine with another GPU"));
    }
}

void Filter::check_vram(const Device& device, Reasons& reasons) const {
    if (!is_gpu(device) || (!need_.vram && !need_.total_vram)) {
        return;
    }
    const std::optional<Bytes>& available = device.memory.available_bytes;
    if (!available) {
        const std::string wanted =
            to_string(need_.vram.value_or(need_.total_vram.value_or(Bytes{})));
        const bool asleep = device.status == DeviceStatus::sleeping;
        reasons.push_back(text::concat("its available memory is unknown",
                                       asleep ? " while it sleeps" : "", ", needs ", wanted,
                                       how_to_supply_memory(device)));
    } else if (need_.vram && *available < *need_.vram) {
        const auto [has, needs] = contrast(*available, *need_.vram);
        reasons.push_back(
            text::concat("has ", has, " available, needs ", needs,
                         device.memory.total_bytes >= need_.vram ? largest_use(device) : ""));
    }
}

void Filter::check_ram(const Device& device, Reasons& reasons) const {
    if (!need_.ram) {
        return;
    }
    const bool shares = need_.vram && is_gpu(device) && draws_on_host(device);
    const Bytes wanted = *need_.ram + (shares ? *need_.vram : Bytes{});
    const std::optional<Bytes> available = host_available(device);
    if (!available) {
        reasons.push_back("its host's available memory is unknown, needs " + to_string(wanted));
    } else if (*available < wanted) {
        const auto [has, needs] = contrast(*available, wanted);
        reasons.push_back(text::concat(
            is_cpu(device) ? "has " : "its host has ", has, " of RAM available, needs ", needs,
            shares ? " for the host and the GPU together, because they share memory" : ""));
    }
}

void Filter::check_abilities(const Device& device, Reasons& reasons) const {
    if (need_.min_compute_capability && device.compute_capability < need_.min_compute_capability) {
        const std::string has =
            device.compute_capability
                ? "has compute capability " + to_string(*device.compute_capability)
                : "has no known compute capability";
        reasons.push_back(text::concat(has, ", needs ", to_string(*need_.min_compute_capability)));
    }
    for (const Feature feature : need_.features) {
        if (!device.supports(feature)) {
            const char* verb = device.features[feature] ? "lacks " : "is not known to have ";
            reasons.push_back(text::concat(verb, to_string(feature)));
        }
    }
    for (const std::string& runtime : need_.runtimes) {
        if (!has_runtime(device, runtime)) {
            reasons.push_back(text::concat("no ", runtime, " runtime can use it"));
        }
    }
    for (const Capability capability : need_.capabilities) {
        if (!holds(device.capabilities, capability)) {
            reasons.push_back(text::concat("no runtime on it supports ", to_string(capability)));
        }
    }
}

std::vector<std::string> Filter::reasons_against(const Device& device) const {
    Reasons reasons;
    check_choice(device, reasons);
    if (!device.usable()) {
        reasons.push_back(status_reason(device));
    }
    // A broken device's missing facts are only symptoms, so they are not listed as reasons.
    if (device.status != DeviceStatus::error) {
        check_kind(device, reasons);
        check_vram(device, reasons);
        check_ram(device, reasons);
        check_abilities(device, reasons);
    }
    return reasons;
}

}  // namespace berth::placement
