// A lease that was granted, until it is released.
#pragma once

#include <berth/lease.hpp>

#include "leases/store.hpp"

namespace berth::leases {

/// Throws Error unless `pid` is a running process of this user.
void adopt(Record& record, int pid);

struct Holding {
    /// A background thread restores the record whenever it is removed from the store.
    Holding(Store store, Record record, std::unique_ptr<os::LockFile> file, Resolution chosen);
    Holding(const Holding&) = delete;
    Holding& operator=(const Holding&) = delete;
    ~Holding();

    static Lease to_lease(std::unique_ptr<Holding> holding) { return Lease(std::move(holding)); }

    static Holding& of(Lease& lease) { return *lease.holding_; }

    /// `job` is the id of the submitted job that uses the lease from now on.
    void adopt(int pid, const std::string& job = {});
    [[nodiscard]] Record record() const;

    const std::string id;
    const std::intptr_t handle;
    const Resolution choice;  ///< Its environment includes BERTH_LEASE.

private:
    struct Kept;
    std::shared_ptr<Kept> kept_;
};

}  // namespace berth::leases
