#include "probes/vulkan/vulkan.hpp"

#include <berth/error.hpp>

#include "core/json_reader.hpp"
#include "core/pci_address.hpp"
#include "drivers/vulkan.hpp"
#include "probes/driver_key.hpp"
#include "probes/pci/sysfs.hpp"
#include "probes/portable_apis.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

#include <utility>

namespace berth::probes::vulkan {
namespace {

namespace vk = drivers::vulkan;

constexpr std::uint32_t max_items = 4096;
constexpr std::uint32_t vendor_microsoft = 0x1414;

template <class Item, class List>
std::vector<Item> collect(const List& list) {
    std::uint32_t count = 0;
    if (list(&count, nullptr) != vk::success) {
        return {};
    }
    count = std::min(count, max_items);
    std::vector<Item> items(count);
    const vk::Result result = list(&count, items.data());
    items.resize(result == vk::success || result == vk::incomplete
                     ? std::min<std::size_t>(count, items.size())
                     : 0);
    return items;
}

bool lists(const std::vector<vk::Extension>& extensions, std::string_view name) {
    return std::ranges::any_of(
        extensions, [&](const vk::Extension& each) { return text_in(each.name) == name; });
}

class VulkanDevice {
public:
    VulkanDevice(const vk::Api& api, vk::Handle handle) : api_(api), handle_(handle) {
        extensions_ = collect<vk::Extension>([&](std::uint32_t* count, vk::Extension* into) {
            return api.device_extensions(handle, nullptr, count, into);
        });
        // A driver may only be given the structures that it knows, so its version comes first.
        vk::Properties2 query;
        api.properties(handle, &query);
        const auto ask = [&](auto& part, bool known) {
            if (known) {
                part.next = std::exchange(query.next, &part);
            }
        };
        const std::uint32_t version = query.properties.api_version;
        ask(identity_, version >= vk::version_1_1);
        ask(subgroup_, version >= vk::version_1_1);
        ask(driver_, version >= vk::version_1_2 || lists(extensions_, "VK_KHR_driver_properties"));
        ask(address_, lists(extensions_, "VK_EXT_pci_bus_info"));
        api.properties(handle, &query);
        properties_ = query.properties;
    }

    [[nodiscard]] DriverDevice read(const os::Machine& machine, int ordinal) const {
        if (properties_.device_type == vk::type_cpu || properties_.vendor_id == vendor_microsoft) {
            return {driver_.driver_id, as_cpu_accelerator(Accelerator::vulkan, ordinal)};
        }
        Device device{.type = DeviceType::gpu,
                      .accelerators = {Accelerator::vulkan},
                      .ordinals = {{Accelerator::vulkan, ordinal}}};
        read_identity(device);
        read_design(device);
        read_memory(machine, device);
        return {driver_.driver_id, std::move(device)};
    }

private:
    void read_identity(Device& device) const {
        device.name = product_name(text_in(properties_.name));
        if (properties_.vendor_id <= 0xFFFF) {
            device.vendor = pci::vendor_name(properties_.vendor_id);
        }
        if (device.vendor && properties_.device_id != 0 && properties_.device_id <= 0xFFFF) {
            device.pci_id = pci::format_id(properties_.vendor_id, properties_.device_id);
        }
        const PciAddress address{address_.domain, address_.bus, address_.device, address_.function};
        if (address != PciAddress{}) {
            device.pci = to_string(address);
        }
        device.uuid = format_uuid(identity_.uuid);
        device.luid = identity_.luid_is_valid != 0 ? format_luid(identity_.luid) : std::nullopt;
    }

    void read_design(Device& device) const {
        // AMD's and Intel's drivers give a default among several widths, not the hardware's own.
        device.preferred_block_multiple = positive(std::optional(subgroup_.size));
        if (device.vendor != "amd" && device.vendor != "intel") {
            device.warp_size = device.preferred_block_multiple;
        }
        device.max_threads_per_block = positive(std::optional(properties_.work_group_invocations));
        device.shared_memory_per_block_bytes =
            as_bytes(positive(std::optional(properties_.shared_memory_size)));
        vk::Features features{};
        api_.features(handle_, &features);
        device.features[Feature::fp64] = features.float64 != 0;
        device.features[Feature::atomics] = true;
        // Drivers emulate the other ray-tracing extensions on cards without the units.
        if (lists(extensions_, "VK_KHR_ray_query")) {
            device.features[Feature::ray_tracing] = true;
        }
    }

    void read_memory(const os::Machine& machine, Device& device) const {
        const bool integrated = properties_.device_type == vk::type_integrated;
        if (integrated || properties_.device_type == vk::type_discrete) {
            device.memory.unified = integrated;
        }
        // The budget is only an estimate, and it is live, so it prevents caching. Use it only if
        // neither the host's memory nor the kernel driver gives a better figure.
        const auto kernel_driver =
            machine.link(text::format("/sys/bus/pci/devices/{}/driver", device.pci.value_or("")));
        const bool better_known = integrated || holds(std::array{"nvidia", "amdgpu"},
                                                      os::name_of(kernel_driver.value_or("")));
        const bool has_budget = !better_known && lists(extensions_, "VK_EXT_memory_budget");
        vk::MemoryBudget budget;
        vk::MemoryProperties2 query{.next = has_budget ? &budget : nullptr};
        api_.memory(handle_, &query);

        Bytes total;
        Bytes free;
        for (std::size_t index = 0; index < std::min<std::size_t>(query.memory.heap_count, 16);
             ++index) {
            const vk::Heap& heap = query.memory.heaps.at(index);
            const Bytes left = Bytes{budget.budget.at(index)} - Bytes{budget.usage.at(index)};
            if (integrated) {
                total = total + Bytes{heap.size};
            } else if ((heap.flags & vk::heap_is_device_local) != 0 && Bytes{heap.size} > total) {
                // A second device-local heap is a window onto the first.
                total = Bytes{heap.size};
                free = left;
            }
        }
        if (total > Bytes{}) {
            device.memory.total_bytes = total;
            device.memory.free_bytes = has_budget ? std::optional(free) : std::nullopt;
        }
    }

    const vk::Api& api_;
    vk::Handle handle_;
    std::vector<vk::Extension> extensions_;
    vk::Properties properties_{};
    vk::IdProperties identity_;
    vk::SubgroupProperties subgroup_;
    vk::DriverProperties driver_;
    vk::PciProperties address_;
};

vk::Result create_instance(const vk::Api& api, vk::Instance& instance) {
    const vk::ApplicationInfo application{.name = "berth", .api_version = vk::version_1_2};
    vk::InstanceInfo info{.application = &application};
    // MoltenVK hides itself from a program that does not ask for it.
    const char* const portability = "VK_KHR_portability_enumeration";
    const auto extensions = collect<vk::Extension>([&](std::uint32_t* count, vk::Extension* into) {
        return api.instance_extensions(nullptr, count, into);
    });
    if (lists(extensions, portability)) {
        info.flags = vk::enumerate_portability;
        info.extension_count = 1;
        info.extensions = &portability;
    }
    return api.create_instance(&info, nullptr, &instance);
}

std::string library_in(std::string_view manifest) {
    try {
        return std::string(
            json::Document(manifest).root()["ICD"]["library_path"].text().value_or(""));
    } catch (const Error&) {
        return {};
    }
}

/// Where the loader looks for drivers' manifests.
std::vector<std::string> manifest_places(const os::Machine& machine) {
    const auto folders = [&](std::string_view variable, const std::string& otherwise) {
        return os::split_search_path(non_empty(machine.variable(variable)).value_or(otherwise));
    };
    const std::string home = machine.variable("HOME").value_or("");
    std::vector<std::string> places;
    for (const auto& bases :
         {folders("XDG_CONFIG_HOME", home + "/.config"), folders("XDG_CONFIG_DIRS", "/etc/xdg"),
          std::vector<std::string>{"/etc"}, folders("XDG_DATA_HOME", home + "/.local/share"),
          folders("XDG_DATA_DIRS", "/usr/local/share:/usr/share")}) {
        for (const std::string& base : bases) {
            places.push_back(base + "/vulkan/icd.d");
        }
    }
    for (const char* variable : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES"}) {
        std::ranges::move(folders(variable, ""), std::back_inserter(places));
    }
    return places;
}

}  // namespace

ProbePlan plan_vulkan(const ProbeContext& context) {
    ProbePlan plan = plan_for_loader(context.machine, os::KnownLibrary::vulkan,
                                     {"VK_", "MESA_", "DRI_PRIME", "__NV_", "__VK_"});
    if (plan.cache_key) {
        for (const std::string& place : manifest_places(context.machine)) {
            *plan.cache_key += stamp_manifests(context.machine, place, library_in);
        }
    }
    return plan;
}

void read_vulkan(const ProbeContext& context) {
    const vk::Api api = vk::load();
    if (!api.problem.empty()) {
        context.diagnose(Level::warning, "library_unloadable",
                         "Vulkan cannot be loaded: " + api.problem,
                         "install a loader for Vulkan 1.1 or later");
        return;
    }
    vk::Instance instance = nullptr;
    if (const vk::Result result = create_instance(api, instance); result != vk::success) {
        // These two mean that no driver is installed, or that none has a device.
        if (result != vk::incompatible_driver && result != vk::initialization_failed) {
            context.diagnose(Level::warning, "driver_error",
                             text::format("Vulkan gave error {}", result), std::string(hint));
        }
        return;
    }
    std::vector<DriverDevice> driver_devices;
    for (const vk::Handle handle : collect<vk::Handle>([&](std::uint32_t* count, vk::Handle* into) {
             return api.devices(instance, count, into);
         })) {
        driver_devices.push_back(
            VulkanDevice(api, handle)
                .read(context.machine, static_cast<int>(driver_devices.size())));
    }
    for (Device& device : deduplicate(std::move(driver_devices))) {
        context.report(std::move(device), Source::vulkan);
    }
}

}  // namespace berth::probes::vulkan
