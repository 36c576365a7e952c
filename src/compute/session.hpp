// The state that a context shares with its objects. It owns every resource, so that closing can
// free them all. A call in progress on another thread keeps the ones that it needs alive.
#pragma once

#include "compute/backend.hpp"
#include "compute/ledger.hpp"

#include <unordered_map>

namespace berth::compute {

class Session : public std::enable_shared_from_this<Session> {
public:
    Session(Device opened, Accelerator through, std::shared_ptr<Backend> backend);

    [[nodiscard]] bool is_open() const;
    void close();

    // These throw after the session is closed.
    [[nodiscard]] std::shared_ptr<Backend> backend() const;
    [[nodiscard]] std::shared_ptr<Resource> find(const Resource* key) const;
    [[nodiscard]] std::shared_ptr<Ledger> create_ledger();
    [[nodiscard]] ContextMetrics metrics() const;
    void add(std::shared_ptr<Resource> resource);

    void release(const Resource* key) noexcept;

    const Device device;
    const Accelerator accelerator;

private:
    [[nodiscard]] std::unique_lock<std::mutex> lock_open() const;

    const std::shared_ptr<Tally> tally_ = std::make_shared<Tally>();
    mutable std::mutex mutex_;
    std::shared_ptr<Backend> backend_;
    std::unordered_map<const Resource*, std::shared_ptr<Resource>> resources_;
    std::vector<std::weak_ptr<Ledger>> ledgers_;
};

[[noreturn]] void refuse_moved_from();

template <class Kind>
std::shared_ptr<Kind> resource_of(const Claim& claim) {
    return std::static_pointer_cast<Kind>(claim.resource());
}

}  // namespace berth::compute
