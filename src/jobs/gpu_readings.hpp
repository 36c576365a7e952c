// The processes on each GPU. All jobs of a user share one reading, which whichever of them finds it
// old renews, within a fixed share of a processor.
#pragma once

#include <berth/discover.hpp>

namespace berth::jobs {

class GpuReadings {
public:
    explicit GpuReadings(Options options);

    /// The GPUs of the latest reading, if that began after `since`.
    std::optional<Inventory> read(std::chrono::system_clock::time_point since);

private:
    struct Reading {
        std::int64_t started = 0;  ///< In microseconds since 1970.
        std::int64_t budget = 0;   ///< The microseconds of processor time that were left after it.
        std::string json{};
    };

    void load();
    [[nodiscard]] std::optional<std::int64_t> budget_if_due(std::int64_t job_started) const;
    void renew(std::int64_t budget);

    Options options_;
    std::string path_;  ///< Empty where there is no cache folder.
    std::string view_;
    Reading latest_;
};

}  // namespace berth::jobs
