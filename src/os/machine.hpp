// Discovery's only access to the operating system. It reads this machine, or a recorded one.
#pragma once

#include "os/files.hpp"
#include "os/library.hpp"
#include "os/system.hpp"
#include "support/text.hpp"

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::os {

struct Recording;

/// Cheap to copy, and thread-safe. Paths are absolute, as seen on the machine itself. Anything
/// missing or unreadable gives an empty result, and nothing here throws.
class Machine {
public:
    static constexpr std::size_t max_file_size = std::size_t{4} << 20U;

    static Machine live();

    /// Links are resolved inside `root`, so no file of the real machine is read.
    static Machine replay(std::string root, Environment variables);

    /// A copy that also adds every read to `recording`.
    [[nodiscard]] Machine recorded_in(std::shared_ptr<Recording> recording) const;

    [[nodiscard]] bool is_live() const;

    [[nodiscard]] std::optional<std::string> read(const std::string& path,
                                                  std::size_t limit = max_file_size) const;

    /// The first line of a sysfs attribute, unless it is empty.
    [[nodiscard]] std::optional<std::string> line(const std::string& path) const;

    template <class Integer>
    [[nodiscard]] std::optional<Integer> integer(const std::string& path, int base = 10) const {
        return text::integer<Integer>(line(path), base);
    }

    /// Sorted as text.
    [[nodiscard]] std::vector<std::string> list(const std::string& folder) const;

    /// The numbers of the entries that are named `prefix` and a number, in order.
    [[nodiscard]] std::vector<int> list_numbered(const std::string& folder,
                                                 std::string_view prefix) const;

    [[nodiscard]] std::optional<std::string> link(const std::string& path) const;
    [[nodiscard]] bool exists(const std::string& path) const;

    /// In a replay, a device is a file that contains "granted" or "denied". A replay with no dev/
    /// folder grants access to every device.
    [[nodiscard]] Access device_access(const std::string& path) const;

    [[nodiscard]] const Environment& variables() const;
    [[nodiscard]] std::optional<std::string> variable(std::string_view name) const;

    // A replay has no programs, libraries or affinity.
    [[nodiscard]] std::optional<std::string> find_program(std::string_view name) const;
    [[nodiscard]] std::optional<std::string> find_library(KnownLibrary library) const;
    [[nodiscard]] std::optional<std::string> find_library(const std::string& name) const;
    [[nodiscard]] std::optional<std::vector<int>> affinity() const;

    /// The GPUs' device files and this process's access to each, for cache keys.
    [[nodiscard]] const std::string& gpu_nodes() const;

private:
    struct State;
    explicit Machine(std::shared_ptr<State> state) : state_(std::move(state)) {}

    [[nodiscard]] std::string locate(const std::string& path) const;

    std::shared_ptr<State> state_;
    std::shared_ptr<Recording> recording_;
};

}  // namespace berth::os
