#include "drivers/dxcore.hpp"

#include "probes/windows/common.hpp"
#include "probes/windows/windows.hpp"

#include <algorithm>

namespace berth::probes::windows {
namespace {

namespace com = drivers::com;
namespace dxcore = drivers::dxcore;
using dxcore::Property;

constexpr std::size_t max_name_size = 4096;

class CoreAdapter {
public:
    explicit CoreAdapter(com::Object<dxcore::Adapter>* owned)
        : self_(owned), methods_(*owned->methods) {}

    [[nodiscard]] Adapter read() const {
        const auto id = get<dxcore::HardwareId>(Property::hardware_id);
        return {.name = name(),
                .luid = get<com::Luid>(Property::luid).value_or(com::Luid{}),
                .vendor = id ? id->vendor : 0,
                .device = id ? id->device : 0,
                .revision = id ? id->revision : 0,
                .driver_version = get<std::uint64_t>(Property::driver_version),
                .is_software = flag(Property::is_hardware) == false,
                .is_npu = methods_.has_attribute(self_.get(), &dxcore::npu),
                .is_integrated = flag(Property::is_integrated),
                .dedicated_video_memory = size(Property::dedicated_adapter_memory),
                .dedicated_system_memory = size(Property::dedicated_system_memory),
                .shared_system_memory = size(Property::shared_system_memory),
                .dedicated_in_use = in_use(dxcore::MemoryType::dedicated),
                .shared_in_use = in_use(dxcore::MemoryType::shared)};
    }

private:
    template <class Value>
    [[nodiscard]] std::optional<Value> get(Property property) const {
        Value value{};
        const bool given = methods_.has_property(self_.get(), property) &&
                           methods_.property(self_.get(), property, sizeof value, &value) >= 0;
        return given ? std::optional(value) : std::nullopt;
    }

    [[nodiscard]] std::optional<bool> flag(Property property) const {
        const auto value = get<std::uint8_t>(property);
        return value ? std::optional(*value != 0) : std::nullopt;
    }

    [[nodiscard]] Bytes size(Property property) const {
        return Bytes{get<std::uint64_t>(property).value_or(0)};
    }

    [[nodiscard]] std::string name() const {
        std::size_t length = 0;
        methods_.property_size(self_.get(), Property::description, &length);
        std::string text(std::min(length, max_name_size), '\0');
        methods_.property(self_.get(), Property::description, text.size(), text.data());
        return text.substr(0, text.find('\0'));
    }

    [[nodiscard]] std::optional<Bytes> in_use(dxcore::MemoryType type) const {
        constexpr dxcore::State state = dxcore::State::memory_usage;
        const dxcore::MemoryQuery query{.physical_adapter = 0, .type = type};
        dxcore::MemoryUsage usage{};
        const bool given =
            methods_.has_state(self_.get(), state) &&
            methods_.state(self_.get(), state, sizeof query, &query, sizeof usage, &usage) >= 0;
        return given ? std::optional(Bytes{usage.resident}) : std::nullopt;
    }

    com::Owned<dxcore::Adapter> self_;
    const dxcore::Adapter& methods_;
};

/// Adds the adapters that have this attribute and are not listed yet.
void add_adapters(const com::Owned<dxcore::Factory>& factory, const com::Guid& attribute,
                  std::vector<Adapter>& adapters) {
    com::Object<dxcore::List>* made = nullptr;
    if (factory->methods->list(factory.get(), 1, &attribute, &dxcore::list_id, &made) < 0) {
        return;
    }
    const com::Owned<dxcore::List> list(made);
    const std::uint32_t count = std::min(list->methods->count(list.get()), max_adapters);
    for (std::uint32_t index = 0; index < count; ++index) {
        com::Object<dxcore::Adapter>* found = nullptr;
        if (list->methods->adapter(list.get(), index, &dxcore::adapter_id, &found) < 0) {
            continue;
        }
        Adapter adapter = CoreAdapter(found).read();
        if (std::ranges::count(adapters, adapter.luid, &Adapter::luid) == 0) {
            adapters.push_back(std::move(adapter));
        }
    }
}

}  // namespace

ProbePlan plan_dxcore(const ProbeContext& context) {
    return {.wanted = context.machine.find_library(os::KnownLibrary::dxcore).has_value()};
}

void read_dxcore(const ProbeContext& context) {
    os::Library library(os::library_names(os::KnownLibrary::dxcore));
    dxcore::CreateFactory* create_factory = nullptr;
    library.required(create_factory, dxcore::entry_point);
    if (!library.problem().empty()) {
        diagnose_unusable(context, "DXCore", library.problem());
        return;
    }
    com::Object<dxcore::Factory>* made = nullptr;
    if (const com::Result result = create_factory(&dxcore::factory_id, &made); result < 0) {
        diagnose_unusable(context, "DXCore", describe(result));
        return;
    }
    const com::Owned<dxcore::Factory> factory(made);
    std::vector<Adapter> adapters;
    // Some NPUs have only the second attribute, which older systems do not know.
    add_adapters(factory, dxcore::core_compute, adapters);
    add_adapters(factory, dxcore::generic_machine_learning, adapters);
    report_adapters(context, std::move(adapters), Source::dxcore);
}

}  // namespace berth::probes::windows
