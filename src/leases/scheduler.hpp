// The rules for whose turn it is. They are pure, so every waiter gets the same result from the same
// records.
#pragma once

#include "leases/capacity.hpp"

#include <tuple>

namespace berth::leases {

using RecordList = std::vector<const Record*>;

/// Rounds make users take turns. Each of a user's jobs gets the next round, and a new job queues
/// behind every other user's next job.
std::uint64_t round_for(const Record& newcomer, const RecordList& records);

/// The order of the queue: by round, and then by arrival.
struct ByTurn {
    bool operator()(const Record* left, const Record* right) const {
        const auto key = [](const Record* each) {
            return std::tuple(each->round.value_or(UINT64_MAX), each->arrived,
                              std::string_view(each->id));
        };
        return key(left) < key(right);
    }
};

/// All waiters, in queue order.
RecordList in_order(const Records& records);

/// Goes through the waiters in order. Each one either starts or has room reserved for it.
class Scheduler {
public:
    Scheduler(const Capacity& now, Capacity drained)
        : without_overtaking_(now), with_overtaking_(now), drained_(std::move(drained)) {}

    enum class Turn : std::uint8_t {
        starts,
        blocked,
        ignored,  ///< The waiter cannot start, and does not affect later waiters.
    };

    /// The scheduler keeps a pointer to the waiter.
    Turn serve(const Record& waiter);

    /// What is left if room is reserved for every blocked waiter so far.
    [[nodiscard]] const Capacity& without_overtaking() const { return without_overtaking_; }

    /// What is left if room is reserved only for waiters that have reached `max_overtakes`.
    [[nodiscard]] const Capacity& with_overtaking() const { return with_overtaking_; }

    /// The waiters that have room reserved.
    [[nodiscard]] const RecordList& kept_for() const { return kept_for_; }

private:
    Capacity without_overtaking_;
    Capacity with_overtaking_;
    Capacity drained_;
    RecordList kept_for_;
    std::vector<std::pair<const Demand*, int>> blocked_demands_;
    int blocked_ = 0;
};

}  // namespace berth::leases
