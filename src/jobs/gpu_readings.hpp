// Reads the processes on each GPU. All of a user's jobs share one reading. It is renewed when a job
// finds it out of date, within a fixed CPU budget. One job, the keeper, holds the driver open and
// renews the reading for all of them.
#pragma once

#include <berth/discover.hpp>

#include <memory>

namespace berth::jobs {

class GpuReadings {
public:
    explicit GpuReadings(Options options);
    GpuReadings(const GpuReadings&) = delete;
    GpuReadings& operator=(const GpuReadings&) = delete;
    ~GpuReadings();

    /// The GPUs from the latest reading, if that reading began after `since`.
    std::optional<Inventory> read(std::chrono::system_clock::time_point since);

private:
    class SharedReading;
    struct Keeper;

    [[nodiscard]] bool become_keeper();
    [[nodiscard]] bool has_keeper() const;
    void have_renewed();

    std::unique_ptr<SharedReading> reading_;
    std::shared_ptr<Keeper> keeper_;  ///< Null unless this job is the keeper.
};

}  // namespace berth::jobs
