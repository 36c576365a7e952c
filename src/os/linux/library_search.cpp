// What Linux calls each library, and where its loader looks.
#include "os/files.hpp"
#include "os/library.hpp"
#include "support/text.hpp"

namespace berth::os {
namespace {

#if defined(__aarch64__)
constexpr std::string_view multiarch = "aarch64-linux-gnu";
#else
constexpr std::string_view multiarch = "x86_64-linux-gnu";
#endif

}  // namespace

std::vector<std::string> library_names(KnownLibrary library) {
    switch (library) {
        // WSL keeps the driver's libraries in a folder that not every user's loader searches.
        case KnownLibrary::nvml:
            return {"libnvidia-ml.so.1", "/usr/lib/wsl/lib/libnvidia-ml.so.1"};
        case KnownLibrary::cuda:
            return {"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1"};
        // ROCm installs itself outside the loader's path.
        case KnownLibrary::hip:
            return {"libamdhip64.so.7",
                    "libamdhip64.so.6",
                    "libamdhip64.so.5",
                    "/opt/rocm/lib/libamdhip64.so.7",
                    "/opt/rocm/lib/libamdhip64.so.6",
                    "/opt/rocm/lib/libamdhip64.so.5"};
        case KnownLibrary::level_zero:
            return {"libze_loader.so.1"};
        case KnownLibrary::opencl:
            return {"libOpenCL.so.1"};
        case KnownLibrary::vulkan:
            return {"libvulkan.so.1"};
        case KnownLibrary::onnxruntime:
            return {"libonnxruntime.so.1", "libonnxruntime.so"};
        case KnownLibrary::curl:
            return {"libcurl.so.4", "libcurl-gnutls.so.4"};
        case KnownLibrary::sqlite:
            return {"libsqlite3.so.0"};
        case KnownLibrary::dxgi:
        case KnownLibrary::dxcore:
        case KnownLibrary::gdi:
        case KnownLibrary::metal:
        case KnownLibrary::objc:
        case KnownLibrary::iokit:
            break;
    }
    return {};
}

LibraryFinder::LibraryFinder(const Environment& variables)
    : last_folders_{"/usr/lib/" + std::string(multiarch), "/usr/lib64", "/usr/lib"},
      loader_cache_(read_file("/etc/ld.so.cache", std::size_t{16} << 20U).value_or("")) {
    // The loader's cache ends in a table of NUL-terminated paths.
    const std::string_view cache = loader_cache_;
    for (std::size_t start = cache.find('/'); start != std::string_view::npos;) {
        const std::size_t end = cache.find('\0', start);
        cached_paths_.push_back(cache.substr(start, end - start));
        start = cache.find('/', end);
    }
    if (const auto list = variables.find("LD_LIBRARY_PATH"); list != variables.end()) {
        for (const std::string_view folder : text::split(list->second, ':')) {
            // The loader treats an empty entry as the working folder, unless the whole list is
            // empty.
            if (!list->second.empty()) {
                folders_.emplace_back(folder.empty() ? "." : folder);
            }
        }
    }
}

std::optional<std::string> LibraryFinder::find(const std::string& name) const {
    if (name.starts_with('/')) {
        return kind_of(name) == FileKind::file ? std::optional(name) : std::nullopt;
    }
    const std::string file = "/" + name;
    std::vector<std::string> folders = folders_;
    for (const std::string_view path : cached_paths_) {
        if (path.ends_with(file)) {
            folders.push_back(folder_of(path));
        }
    }
    folders.insert(folders.end(), last_folders_.begin(), last_folders_.end());
    for (const std::string& folder : folders) {
        if (kind_of(folder + file) == FileKind::file) {
            return folder + file;
        }
    }
    return std::nullopt;
}

}  // namespace berth::os
