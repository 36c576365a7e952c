#include "os/background.hpp"

#include <berth/error.hpp>

namespace berth::os {
namespace {

[[noreturn]] void refuse_jobs() {
    throw Error(ErrorCode::unsupported, "submitted jobs and --vram auto need Linux or macOS",
                "use `berth run` here, or run berth under WSL for all features");
}

}  // namespace

void require_background_jobs() {
    refuse_jobs();
}

void make_private_folder(const std::string& /*path*/) {
    refuse_jobs();
}

void make_private_file(const std::string& /*path*/) {
    refuse_jobs();
}

void remove_folder(const std::string& /*path*/) {
    refuse_jobs();
}

NumberedLocks::NumberedLocks(const std::string& /*path*/) {
    refuse_jobs();
}

bool NumberedLocks::try_lock(std::int64_t /*number*/) const {
    refuse_jobs();
}

void NumberedLocks::unlock(std::int64_t /*number*/) const {
    refuse_jobs();
}

bool NumberedLocks::is_locked(std::int64_t /*number*/) const {
    refuse_jobs();
}

int start_in_background(const std::string& /*program*/,
                        const std::vector<std::string>& /*arguments*/,
                        const Environment& /*variables*/, const NumberedLocks& /*locks*/) {
    refuse_jobs();
}

void enter_background() {
    refuse_jobs();
}

void drop_inherited_locks() {
    refuse_jobs();
}

void on_wake(std::function<void()> /*wake*/) {
    refuse_jobs();
}

void wake_process(int /*pid*/) {
    refuse_jobs();
}

void end_process(int /*pid*/, bool /*at_once*/) {
    refuse_jobs();
}

std::string current_limits() {
    refuse_jobs();
}

void apply_limits(std::string_view /*limits*/) {
    refuse_jobs();
}

int current_umask() {
    refuse_jobs();
}

void enter_folder(const std::string& /*folder*/, int /*umask*/) {
    refuse_jobs();
}

std::uint64_t redirect_output(const std::string& /*path*/) {
    refuse_jobs();
}

std::string read_part(const std::string& /*path*/, std::uint64_t /*offset*/, std::size_t /*limit*/,
                      bool /*last*/) {
    refuse_jobs();
}

void write_part(const std::string& /*path*/, std::uint64_t /*offset*/,
                std::string_view /*content*/) {
    refuse_jobs();
}

std::chrono::microseconds processor_time() {
    refuse_jobs();
}

NumberedLocks::~NumberedLocks() = default;

}  // namespace berth::os
