#include "probes/driver_key.hpp"
#include "probes/intel/intel.hpp"
#include "probes/intel/sysman.hpp"
#include "probes/pci/sysfs.hpp"
#include "probes/portable_apis.hpp"
#include "support/format.hpp"

namespace berth::probes::intel {
namespace {

struct Found {
    ze::Handle handle;
    Device device;
};

Device describe(const ze::DeviceProperties& properties) {
    Device device{.name = text_in(properties.name),
                  .vendor = pci::vendor_name(properties.vendor_id),
                  .type = DeviceType::gpu,
                  .accelerators = {Accelerator::oneapi}};
    device.pci_id = pci::format_id(properties.vendor_id, properties.device_id);
    device.uuid = format_uuid(properties.uuid);
    device.clock_mhz = positive(std::optional(properties.clock_mhz));
    const double subslices =
        static_cast<double>(properties.slices) * properties.subslices_per_slice;
    device.compute_units = positive(std::optional(subslices));
    device.cores = positive(
        std::optional(subslices * properties.engines_per_subslice * properties.simd_width));
    device.memory.unified = (properties.flags & ze::flag_integrated) != 0;
    device.memory.ecc = (properties.flags & ze::flag_ecc) != 0;
    if (properties.max_allocation != 0) {
        device.memory.max_allocation_bytes = Bytes{properties.max_allocation};
    }
    return device;
}

void read_design(const ze::Api& api, ze::Handle handle, Device& device) {
    if (const auto pci = get(api.pci, handle)) {
        device.pci = format_address(pci->address);
    } else if (const auto old = get(api.sysman_pci, handle)) {
        device.pci = format_address(old->address);
    }
    if (const auto compute = get(api.compute, handle)) {
        device.max_threads_per_block = positive(std::optional(compute->max_group_size));
        device.shared_memory_per_block_bytes =
            as_bytes(positive(std::optional(compute->shared_memory)));
        device.preferred_block_multiple =
            positive(std::optional(std::ranges::max(compute->subgroup_sizes)));
    }
    if (const auto module = get(api.module, handle)) {
        device.features[Feature::fp16] = (module->flags & ze::module_fp16) != 0;
        device.features[Feature::fp64] = (module->flags & ze::module_fp64) != 0;
        device.features[Feature::int8] = (module->flags & ze::module_int8_dot_product) != 0;
    }
    for (const auto& memory : collect<ze::MemoryProperties>(api.memories, handle)) {
        if (memory.size != 0) {
            device.memory.total_bytes =
                device.memory.total_bytes.value_or(Bytes{}) + Bytes{memory.size};
        }
    }
    // Intel calls the last level L3; it is where other GPUs have their L2.
    for (const auto& cache : collect<ze::CacheProperties>(api.caches, handle)) {
        device.l2_cache_bytes =
            std::max(device.l2_cache_bytes, as_bytes(positive(std::optional(cache.size))));
    }
}

std::vector<Found> find_gpus(const ze::Api& api) {
    std::vector<Found> found;
    for (const ze::Handle driver : collect<ze::Handle>(api.drivers)) {
        for (const ze::Handle handle : collect<ze::Handle>(api.devices, driver)) {
            const auto properties = get(api.properties, handle);
            if (properties && properties->device_type == ze::type_gpu) {
                Device device = describe(*properties);
                device.driver_index = static_cast<int>(found.size());
                read_design(api, handle, device);
                found.push_back({handle, std::move(device)});
            }
        }
    }
    return found;
}

}  // namespace

ProbePlan plan_level_zero(const ProbeContext& context) {
    ProbePlan plan =
        plan_for_loader(context.machine, os::KnownLibrary::level_zero, {"ZE_", "ZES_"});
    if (plan.cache_key) {
        plan.wakes_every_gpu = false;
        plan.would_wake = pci::any_asleep(cards_of(context.machine));
        const std::string others = context.machine.variable("ZE_ENABLE_ALT_DRIVERS").value_or("");
        const auto intel = context.machine.find_library(std::string("libze_intel_gpu.so.1"));
        for (const std::string_view driver : text::split(others, ',')) {
            *plan.cache_key += os::stamp(driver.empty() ? intel.value_or("") : std::string(driver));
        }
    }
    return plan;
}

void read_level_zero(const ProbeContext& context) {
    const ze::Api api = ze::load();
    if (!api.problem.empty()) {
        context.diagnose(Level::warning, "library_unloadable",
                         "Level Zero cannot be loaded: " + api.problem, "reinstall its loader");
        return;
    }
    // Initialisation fails if no driver has a device, which is not an error.
    if (api.init(ze::init_gpus_only) != ze::success) {
        return;
    }
    const std::vector<Found> found = find_gpus(api);
    side_by_side(found.size(), [&](std::size_t index) {
        Device device = found[index].device;
        // By default each tile of a card is a device of its own, at the card's address.
        const auto on_card = [&](const Found& other) {
            return device.pci && other.device.pci == device.pci;
        };
        std::optional<std::size_t> tile;
        if (std::ranges::count_if(found, on_card) > 1) {
            tile = static_cast<std::size_t>(
                std::ranges::count_if(std::span(found).first(index), on_card));
            device.parent = "pci-" + device.pci.value_or("");
            device.partition = std::to_string(*tile);
            device.id = text::format("{}-p{}", *device.parent, *tile);
        }
        // An integrated GPU's free memory is the host's, so its answer can be cached.
        if (device.memory.unified != true) {
            read_sysman(context, api, found[index].handle, tile, device);
        }
        context.report(std::move(device), Source::level_zero);
    });
}

}  // namespace berth::probes::intel
