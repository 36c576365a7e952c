// Shared libraries, loaded at run time by versioned name.
#pragma once

#include "os/system.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::os {

/// Never unloaded: drivers leave threads and exit handlers behind.
class Library {
public:
    /// Loads the first of the names or paths that can be loaded.
    explicit Library(const std::vector<std::string>& names);

    template <class Function>
    void optional(Function*& function, const char* symbol) const {
        function = reinterpret_cast<Function*>(find(symbol));
    }

    template <class Function>
    void required(Function*& function, const char* symbol) {
        optional(function, symbol);
        if (function == nullptr && problem_.empty()) {
            problem_ = name_ + " has no " + symbol;
        }
    }

    /// Each name tried and why it failed, or the first required symbol that is missing.
    /// Empty when the library is ready for use.
    [[nodiscard]] const std::string& problem() const { return problem_; }

private:
    [[nodiscard]] void* find(const char* symbol) const;

    void* handle_ = nullptr;
    std::string name_;
    std::string problem_;
};

/// The libraries that berth knows how to load.
enum class KnownLibrary : std::uint8_t {
    nvml,
    cuda,
    hip,
    level_zero,
    opencl,
    vulkan,
    onnxruntime,
    curl,
    sqlite,
    dxgi,
    dxcore,
    gdi,
    metal,
    objc,
    iokit
};

/// The library's names on this system, best first. Empty if the system has no such library.
std::vector<std::string> library_names(KnownLibrary library);

/// Finds the file that the system's loader would load, without loading it.
class LibraryFinder {
public:
    explicit LibraryFinder(const Environment& variables);
    LibraryFinder(const LibraryFinder&) = delete;
    LibraryFinder& operator=(const LibraryFinder&) = delete;

    [[nodiscard]] std::optional<std::string> find(const std::string& name) const;

private:
    std::vector<std::string> folders_;
    std::vector<std::string> last_folders_;
    std::string loader_cache_;
    std::vector<std::string_view> cached_paths_;
};

}  // namespace berth::os
