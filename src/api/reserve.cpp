#include "api/reserve.hpp"

#include "api/options.hpp"
#include "discovery/discovery.hpp"
#include "leases/request.hpp"
#include "placement/filter.hpp"

namespace berth {
namespace {

using namespace std::chrono_literals;

leases::Holding& checked(const std::unique_ptr<leases::Holding>& holding) {
    if (!holding) {
        throw Error(ErrorCode::closed, "the lease is no longer held");
    }
    return *holding;
}

void validate(const Requirement& need, const ReserveOptions& how, const Options& options) {
    placement::validate(need);
    discovery::validate(options);
    if (options.root || options.from || !options.assume.empty() || !options.nodes.empty() ||
        need.location == Location::network) {
        throw Error(ErrorCode::invalid_argument, "only this machine's own devices can be reserved",
                    "use a dry run or `berth resolve` to see which devices would be chosen");
    }
    if (how.wait < 0ms) {
        throw Error(ErrorCode::invalid_argument, "the time to wait cannot be negative");
    }
}

}  // namespace

Lease::Lease(std::unique_ptr<leases::Holding> holding) : holding_(std::move(holding)) {}
Lease::Lease(Lease&& other) noexcept = default;
Lease& Lease::operator=(Lease&& other) noexcept = default;
Lease::~Lease() = default;

bool Lease::held() const noexcept {
    return holding_ != nullptr;
}

void Lease::release() noexcept {
    holding_.reset();
}

const std::string& Lease::id() const {
    return checked(holding_).id;
}

const std::vector<Device>& Lease::devices() const {
    return checked(holding_).choice.devices;
}

const std::map<std::string, std::string>& Lease::environment() const {
    return checked(holding_).choice.environment;
}

const std::vector<std::string>& Lease::argv() const {
    return checked(holding_).choice.argv;
}

const std::vector<std::string>& Lease::hints() const {
    return checked(holding_).choice.hints;
}

std::intptr_t Lease::native_handle() const {
    return checked(holding_).handle;
}

void Lease::adopt(int pid) {
    checked(holding_).adopt(pid);
}

leases::Prober prober_for(const Requirement& need, Options options, bool reports_runtimes) {
    options.wake = wakes_for(need, options);
    return {need, std::move(options), reports_runtimes};
}

Lease reserve_here(const Requirement& need, const ReserveOptions& how, const Options& options,
                   bool reports_runtimes) {
    validate(need, how, options);
    if (how.stop.stop_requested()) {
        throw Error(ErrorCode::cancelled, "the wait for a lease was stopped");
    }
    return leases::acquire(need, how, prober_for(need, options, reports_runtimes));
}

Lease reserve(const Requirement& need, const ReserveOptions& how, const Options& options) {
    return reserve_here(need, how, options, true);
}

}  // namespace berth
