// Whose turn it is. Every waiter works that out from the same records, by these pure rules.
#pragma once

#include "leases/capacity.hpp"

#include <tuple>

namespace berth::leases {

using RecordList = std::vector<const Record*>;

/// A user's jobs take successive rounds, and a newcomer joins behind each other user's next job.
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

/// All waiters, in that order.
RecordList in_order(const Records& records);

/// Lets waiters start, or keeps room for them, one after the other.
class Scheduler {
public:
    Scheduler(const Capacity& now, Capacity drained)
        : without_overtaking_(now), with_overtaking_(now), drained_(std::move(drained)) {}

    enum class Turn : std::uint8_t {
        starts,
        blocked,
        ignored,  ///< It cannot start, and makes no difference to those behind it.
    };

    /// It refers to the waiter from then on.
    Turn serve(const Record& waiter);

    /// What is left when room is kept for all that were served and cannot start.
    [[nodiscard]] const Capacity& without_overtaking() const { return without_overtaking_; }

    /// What is left when it is only kept for those that were overtaken often enough.
    [[nodiscard]] const Capacity& with_overtaking() const { return with_overtaking_; }

    /// Those that room is kept for.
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
