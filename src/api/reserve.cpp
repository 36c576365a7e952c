#include <berth/lease.hpp>

#include "api/options.hpp"
#include "core/json_output.hpp"
#include "discovery/discovery.hpp"
#include "leases/waiting.hpp"
#include "placement/filter.hpp"
#include "support/format.hpp"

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
                    "a dry run or `berth resolve` says what would be chosen");
    }
    if (how.wait < 0ms) {
        throw Error(ErrorCode::invalid_argument, "the time to wait cannot be negative");
    }
}

void refuse_if_stopped(const std::stop_token& stop) {
    if (stop.stop_requested()) {
        throw Error(ErrorCode::cancelled, "the wait for a lease was stopped");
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
    return checked(holding_).record.id;
}

const std::vector<Device>& Lease::devices() const {
    return checked(holding_).devices;
}

const std::map<std::string, std::string>& Lease::environment() const {
    return checked(holding_).environment;
}

const std::vector<std::string>& Lease::argv() const {
    return checked(holding_).argv;
}

const std::vector<std::string>& Lease::hints() const {
    return checked(holding_).hints;
}

std::intptr_t Lease::native_handle() const {
    return checked(holding_).file->handle();
}

void Lease::adopt(int pid) {
    leases::Holding& holding = checked(holding_);
    leases::adopt(holding.record, pid);
    holding.file->append(update_line(holding.record));
}

Lease reserve(const Requirement& need, const ReserveOptions& how, const Options& options) {
    validate(need, how, options);
    refuse_if_stopped(how.stop);
    const os::Deadline deadline =
        os::Clock::now() + std::min<std::chrono::milliseconds>(how.wait, std::chrono::years(100));

    Options waking = options;
    waking.wake = wakes_for(need, options);
    leases::Applicant applicant(need, how, waking);
    const bool may_wait = how.wait > 0ms && !applicant.is_nested();
    const bool granted =
        applicant.attempt() || (may_wait && leases::wait_for_turn(applicant, how, deadline));
    leases::wake_others(applicant, applicant.holding().record);
    if (granted) {
        return Lease(applicant.take_holding());
    }
    refuse_if_stopped(how.stop);
    Resolution refusal = applicant.refusal();
    if (may_wait) {
        const std::chrono::duration<double> waited = how.wait;
        refusal.reason = text::format("after {:g} s, {}", waited.count(), refusal.reason);
    }
    throw Unsatisfied(std::move(refusal));
}

std::string to_json(const Lease& lease) {
    return json_document([&](json::Writer& writer) {
        writer.member("id", lease.id());
        writer.member("devices", lease.devices());
        writer.member("environment", lease.environment());
        writer.member("argv", lease.argv());
        writer.member("hints", lease.hints());
    });
}

}  // namespace berth
