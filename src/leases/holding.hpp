// A lease that was granted, until it is released.
#pragma once

#include <berth/lease.hpp>

#include "leases/store.hpp"

namespace berth::leases {

/// Throws Error unless it is a running process of this user's.
void adopt(Record& record, int pid);

struct Holding {
    /// It puts the record back whenever that is removed from the store.
    Holding(Store store, Record record, std::unique_ptr<os::LockFile> file, Resolution chosen);
    Holding(const Holding&) = delete;
    Holding& operator=(const Holding&) = delete;
    ~Holding();

    static Lease to_lease(std::unique_ptr<Holding> holding) { return Lease(std::move(holding)); }

    static Holding& of(Lease& lease) { return *lease.holding_; }

    /// `job` names the submitted job that the lease is for from now on.
    void adopt(int pid, const std::string& job = {});
    [[nodiscard]] Record record() const;

    const std::string id;
    const std::intptr_t handle;
    const Resolution choice;  ///< Its environment also names the lease.

private:
    struct Kept;
    std::shared_ptr<Kept> kept_;
};

}  // namespace berth::leases
