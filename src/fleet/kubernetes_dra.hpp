// The GPUs of Dynamic Resource Allocation (DRA): the devices in resource slices, minus those that
// are claimed or tainted.
#pragma once

#include "fleet/kubernetes_state.hpp"

namespace berth::remote {

/// A GPU in a resource slice.
struct SliceDevice {
    std::string driver{};
    std::string pool{};
    std::string name{};
    std::uint64_t generation{};
    OfferedGpu offer{};
    std::string taint{};  ///< The key of a taint that blocks claims.
    Amounts counters{};   ///< The pool's counters that a claim on it consumes, by "SET/COUNTER".

    /// Only for a device that several claims can share: its capacity, and the share that berth's
    /// claim would take.
    Amounts capacity{};
    Amounts share{};

    [[nodiscard]] std::string pool_key() const { return driver + "/" + pool; }
    [[nodiscard]] std::string key() const { return pool_key() + "/" + name; }
};

/// read_slice(), read_claim() and read_taint_rule() use different members, so they can run in
/// parallel.
class DraState {
public:
    void read_slice(json::Value item);
    void read_claim(json::Value item);
    void read_taint_rule(json::Value item);

    [[nodiscard]] bool has_slices() const { return !slices_.empty(); }
    [[nodiscard]] bool has_slices_on(const std::string& node) const {
        return slices_.contains(node);
    }
    [[nodiscard]] int claimed_on(const std::string& node) const;

    /// A card may be offered in several overlapping partitions. This lists the claimed ones, and
    /// the largest free ones that can still be allocated together.
    [[nodiscard]] std::vector<OfferedGpu> gpus_on(const std::string& node) const;

private:
    struct Pool {
        std::uint64_t generation{};  ///< The newest.
        Amounts counters{};
    };

    struct Claims {
        bool whole = false;
        Amounts shares{};
    };

    /// An empty name matches everything.
    struct TaintRule {
        std::string driver, pool, device, key;
        bool has_expression;  ///< A CEL condition, which berth cannot evaluate.
    };

    [[nodiscard]] std::vector<const SliceDevice*> devices_on(const std::string& node) const;
    [[nodiscard]] Availability availability_of(const SliceDevice& device) const;

    std::map<std::string, std::vector<SliceDevice>> slices_;  ///< By node.
    std::map<std::string, Pool> pools_;                       ///< By SliceDevice::pool_key().
    std::map<std::string, Claims> claims_;                    ///< By SliceDevice::key().
    std::vector<TaintRule> taint_rules_;
};

}  // namespace berth::remote
