// What DXGI or DXCore reports about an adapter, and its conversion to a Device.
#pragma once

#include <berth/device.hpp>

#include "drivers/d3dkmt.hpp"

namespace berth::probes::windows {

struct Adapter {
    std::string name{};
    drivers::com::Luid luid{};
    std::uint32_t vendor = 0;
    std::uint32_t device = 0;
    std::uint32_t revision = 0;
    std::optional<int> index{};  ///< In DXGI's list.
    std::optional<std::uint64_t> driver_version{};
    std::optional<drivers::d3dkmt::Address> address{};

    bool is_software = false;
    bool is_npu = false;
    /// A remote or USB display, listed under its renderer's name.
    bool is_indirect_display = false;
    std::optional<bool> is_integrated{};

    Bytes dedicated_video_memory{};
    Bytes dedicated_system_memory{};
    Bytes shared_system_memory{};
    std::optional<Bytes> dedicated_in_use{};  ///< By all processes, like `shared_in_use`.
    std::optional<Bytes> shared_in_use{};
};

/// One device for each adapter that is hardware.
std::vector<Device> to_devices(std::vector<Adapter> adapters);

/// A name as DXGI writes it: UTF-16, up to a NUL.
std::string name_from_utf16(std::u16string_view name);

}  // namespace berth::probes::windows
