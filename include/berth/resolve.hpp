// Chooses where a job should run, without reserving anything. docs/choosing.md has the rules.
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
    std::string name{};  ///< Empty if unknown.
    std::vector<std::string> reasons{};
    std::string short_name{};  ///< The name that berth's tables show: "cuda:1".

    friend bool operator==(const Rejection&, const Rejection&) = default;
};

struct Resolution {
    std::optional<Device> target{};  ///< The first of `devices`.
    std::vector<Device> devices{};
    std::string reason{};
    std::map<std::string, std::string> environment{};  ///< Pins a process to `devices`.
    std::vector<Device> alternatives{};                ///< The next best devices, at most 100.
    std::size_t alternative_count{};  ///< The number of alternatives before that limit.
    std::vector<Rejection> rejected{};
    /// Warnings, and changes that would make a near miss succeed.
    std::vector<std::string> hints{};
    bool complete = true;  ///< This and `diagnostics` come from the inventory.
    std::vector<Diagnostic> diagnostics{};

    /// The memory that the requested model uses on each device, by id. Host memory is under the
    /// CPU's id, even if the CPU is not in `devices`.
    std::map<std::string, Bytes> model_bytes{};

    /// The engine command that runs the requested model within that memory. Run it with
    /// `environment`.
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

/// Pure and deterministic: the order of the inventory's devices does not change the choice. Throws
/// Error if the requirement contradicts itself or names a device ambiguously.
[[nodiscard]] Resolution resolve(const Inventory& inventory, const Requirement& need);

/// True if the node has other GPUs, and `environment` cannot keep a process off them.
[[nodiscard]] bool lacks_pin(const Resolution& resolution, const Inventory& inventory);

// These functions run discovery first, and wake sleeping GPUs to read their free memory. They are
// thread-safe.

[[nodiscard]] Resolution resolve(const Requirement& need, const Options& options = {});
[[nodiscard]] bool check(const Requirement& need, const Options& options = {});
[[nodiscard]] std::optional<Device> prefer(const Requirement& need, const Options& options = {});

/// Throws Unsatisfied if no device meets the need.
Device require(const Requirement& need, const Options& options = {});

}  // namespace berth
