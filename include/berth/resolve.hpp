// Choosing where a job should run. docs/placement.md has the rules. Nothing here reserves.
#pragma once

#include <berth/discover.hpp>
#include <berth/error.hpp>
#include <berth/inventory.hpp>
#include <berth/requirement.hpp>

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace berth {

struct Rejection {
    std::string node{};
    std::string id{};
    std::string name{};  ///< Empty where it is unknown.
    std::vector<std::string> reasons{};
    std::string short_name{};  ///< What the tables call it: "cuda:1".

    friend bool operator==(const Rejection&, const Rejection&) = default;
};

struct Resolution {
    std::optional<Device> target{};  ///< The first of `devices`.
    std::vector<Device> devices{};
    std::string reason{};
    std::map<std::string, std::string> environment{};  ///< Pins a process to `devices`.
    std::vector<Device> alternatives{};                ///< The next best, 100 at most.
    std::size_t alternative_count{};                   ///< How many there are in all.
    std::vector<Rejection> rejected{};
    std::vector<std::string> hints{};  ///< What would turn a near miss into a yes, and cautions.
    bool complete = true;              ///< As in the inventory, like `diagnostics`.
    std::vector<Diagnostic> diagnostics{};

    /// What the need's model takes of each device, by id. The host's part is under the CPU's id,
    /// even where the CPU is not among `devices`.
    std::map<std::string, Bytes> model_bytes{};

    /// The engine's command that runs the need's model within those bytes, under `environment`.
    std::vector<std::string> argv{};

    friend bool operator==(const Resolution&, const Resolution&) = default;
};

class Unsatisfied : public Error {
public:
    explicit Unsatisfied(Resolution resolution);

    [[nodiscard]] const Resolution& resolution() const noexcept { return *resolution_; }

private:
    std::shared_ptr<const Resolution> resolution_;
};

/// Pure and deterministic; the order of the inventory's devices does not change the choice.
/// Throws Error for a requirement that contradicts itself or names a device ambiguously.
[[nodiscard]] Resolution resolve(const Inventory& inventory, const Requirement& need);

/// Whether nothing keeps a process on the chosen GPUs, though their node has others.
[[nodiscard]] bool lacks_pin(const Resolution& resolution, const Inventory& inventory);

// These discover first, waking sleeping GPUs to read their free memory. They are thread-safe.

[[nodiscard]] Resolution resolve(const Requirement& need, const Options& options = {});
[[nodiscard]] bool check(const Requirement& need, const Options& options = {});
[[nodiscard]] std::optional<Device> prefer(const Requirement& need, const Options& options = {});

/// Throws Unsatisfied where nothing meets the need.
Device require(const Requirement& need, const Options& options = {});

}  // namespace berth
