#include "probes/windows/common.hpp"

#include "probes/windows/windows.hpp"
#include "support/format.hpp"

namespace berth::probes::windows {
namespace {

namespace d3dkmt = drivers::d3dkmt;

template <class Answer>
std::optional<Answer> ask(const d3dkmt::Api& api, d3dkmt::Handle adapter,
                          d3dkmt::Question question) {
    Answer answer{};
    const d3dkmt::Query query{adapter, question, &answer, sizeof answer};
    return api.query(&query) >= 0 ? std::optional(answer) : std::nullopt;
}

/// The PCI address matches an adapter with NVML's card, which has no LUID. It also survives a
/// reboot.
void locate(std::vector<Adapter>& adapters) {
    os::Library library(os::library_names(os::KnownLibrary::gdi));
    d3dkmt::Api api{};
    library.required(api.open, "D3DKMTOpenAdapterFromLuid");
    library.required(api.query, "D3DKMTQueryAdapterInfo");
    library.required(api.close, "D3DKMTCloseAdapter");
    if (!library.problem().empty()) {
        return;
    }
    for (Adapter& adapter : adapters) {
        d3dkmt::Opening opened{.luid = adapter.luid, .adapter = 0};
        if (api.open(&opened) < 0) {
            continue;
        }
        adapter.address = ask<d3dkmt::Address>(api, opened.adapter, d3dkmt::Question::address);
        const auto type = ask<std::uint32_t>(api, opened.adapter, d3dkmt::Question::type);
        adapter.is_indirect_display = (type.value_or(0) & d3dkmt::indirect_display_type) != 0;
        api.close(&opened.adapter);
    }
}

}  // namespace

void report_adapters(const ProbeContext& context, std::vector<Adapter> adapters, Source source) {
    locate(adapters);
    for (Device& device : to_devices(std::move(adapters))) {
        context.report(std::move(device), source);
    }
}

void diagnose_unusable(const ProbeContext& context, std::string_view api, const std::string& why) {
    context.diagnose(Level::warning, "directx_unusable",
                     text::format("{} cannot be used: {}", api, why), std::string(hint));
}

std::string describe(drivers::com::Result result) {
    return text::format("error {:#010x}", static_cast<std::uint32_t>(result));
}

}  // namespace berth::probes::windows
