// What CUDA and HIP do differently. A `Vendor` below derives from Driver, and adds:
//
//     api                    its streams::Api
//     address(Place)         the device's pointer to a place in a buffer
//     call_host(...)         queues a host callback
//     prepare_launch(...)    checks and sets up what the launch itself does not
#pragma once

#include "compute/backend.hpp"
#include "core/pci_address.hpp"
#include "drivers/streams.hpp"
#include "support/text.hpp"

namespace berth::compute::gpu {

namespace streams = drivers::streams;

/// One open device. Every object created on it keeps it alive.
class Driver : public Resource {
public:
    /// Makes the device current on this thread, and returns what leave() needs to undo that.
    [[nodiscard]] virtual std::optional<int> enter() const noexcept = 0;
    virtual void leave(int entered) const noexcept = 0;

    /// In the driver's own words.
    [[nodiscard]] virtual std::string describe(streams::Result result) const = 0;

    void check(streams::Result result, std::string_view action,
               ErrorCode code = ErrorCode::device_failed) const {
        if (result != streams::success) {
            throw Error(result == streams::out_of_memory ? ErrorCode::out_of_memory : code,
                        text::concat("cannot ", action, ": ", describe(result)));
        }
    }

    int ordinal = 0;
    void* handle = nullptr;
};

/// Makes the device current, and restores the previous one afterwards. If that fails, as while the
/// driver unloads, the calls that follow report the error.
class Current {
public:
    explicit Current(const Driver& driver) : driver_(driver), entered_(driver.enter()) {}
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
        if (entered_) {
            driver_.leave(*entered_);
        }
    }

    [[nodiscard]] bool entered() const { return entered_.has_value(); }

private:
    const Driver& driver_;
    std::optional<int> entered_;
};

/// Owns a driver handle, and releases it with the device current.
template <class Handle>
class Owned {
public:
    using Release = streams::Result (*)(Handle);

    Owned(std::shared_ptr<const Driver> driver, Release release)
        : driver_(std::move(driver)), release_(release) {}
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() {
        if (handle != Handle{}) {
            const Current current(*driver_);
            release_(handle);
        }
    }

    Handle handle{};

private:
    std::shared_ptr<const Driver> driver_;
    Release release_;
};

/// Whether the driver's device is at this PCI address. Drivers do not report the PCI function.
template <class Attribute, class Api>
bool is_at(const Api& api, int device, const PciAddress& address) {
    const auto has = [&](Attribute attribute, std::uint32_t wanted) {
        int value = 0;
        return api.attribute(&value, attribute, device) == streams::success &&
               static_cast<std::uint32_t>(value) == wanted;
    };
    return has(Attribute::pci_domain, address.domain) && has(Attribute::pci_bus, address.bus) &&
           has(Attribute::pci_slot, address.device);
}

}  // namespace berth::compute::gpu
