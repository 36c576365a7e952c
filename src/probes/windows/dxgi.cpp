#include "drivers/dxgi.hpp"

#include "probes/windows/common.hpp"
#include "probes/windows/windows.hpp"

namespace berth::probes::windows {
namespace {

namespace com = drivers::com;
namespace dxgi = drivers::dxgi;

/// DXGI knows only this process's budget of memory, which says nothing of what is free.
Adapter to_adapter(const dxgi::Description& description, std::uint32_t index) {
    return {.name = name_from_utf16({description.name.data(), description.name.size()}),
            .luid = description.luid,
            .vendor = description.vendor,
            .device = description.device,
            .revision = description.revision,
            .index = static_cast<int>(index),
            .is_software = (description.flags & dxgi::software_flag) != 0,
            .dedicated_video_memory = Bytes{description.dedicated_video_memory},
            .dedicated_system_memory = Bytes{description.dedicated_system_memory},
            .shared_system_memory = Bytes{description.shared_system_memory}};
}

std::vector<Adapter> list_adapters(const com::Owned<dxgi::Factory>& factory) {
    std::vector<Adapter> adapters;
    for (std::uint32_t index = 0; index < max_adapters; ++index) {
        com::Object<dxgi::Adapter>* found = nullptr;
        if (factory->methods->adapter(factory.get(), index, &found) < 0) {
            break;
        }
        const com::Owned<dxgi::Adapter> adapter(found);
        dxgi::Description description{};
        if (adapter->methods->describe(adapter.get(), &description) >= 0) {
            adapters.push_back(to_adapter(description, index));
        }
    }
    return adapters;
}

}  // namespace

/// Never cached: restarting a driver changes its adapter's LUID.
ProbePlan plan_dxgi(const ProbeContext& context) {
    return {.wanted = context.machine.find_library(os::KnownLibrary::dxgi).has_value()};
}

void read_dxgi(const ProbeContext& context) {
    os::Library library(os::library_names(os::KnownLibrary::dxgi));
    dxgi::CreateFactory* create_factory = nullptr;
    library.required(create_factory, dxgi::entry_point);
    if (!library.problem().empty()) {
        diagnose_unusable(context, "DXGI", library.problem());
        return;
    }
    com::Object<dxgi::Factory>* factory = nullptr;
    if (const com::Result result = create_factory(&dxgi::factory_id, &factory); result < 0) {
        diagnose_unusable(context, "DXGI", describe(result));
        return;
    }
    report_adapters(context, list_adapters(com::Owned<dxgi::Factory>(factory)), Source::dxgi);
}

}  // namespace berth::probes::windows
