// What macOS calls each library, and where its loader looks.
#include "os/files.hpp"
#include "os/library.hpp"
#include "support/format.hpp"

#include <mach-o/dyld.h>

namespace berth::os {
namespace {

std::string framework(std::string_view name) {
    return text::format("/System/Library/Frameworks/{0}.framework/Versions/A/{0}", name);
}

/// Give the loader only absolute paths, because it would search the working folder for a bare name.
std::vector<std::string> installed_by_user(std::initializer_list<std::string_view> names) {
    std::vector<std::string> folders =
        split_search_path(variable("DYLD_LIBRARY_PATH").value_or(""));
    folders.insert(folders.end(), {"/opt/homebrew/lib", "/usr/local/lib"});
    std::vector<std::string> paths;
    for (const std::string_view name : names) {
        for (const std::string& folder : folders) {
            paths.push_back(text::format("{}/{}", folder, name));
        }
    }
    return paths;
}

}  // namespace

std::vector<std::string> library_names(KnownLibrary library) {
    switch (library) {
        case KnownLibrary::opencl:
            return {framework("OpenCL")};
        // MoltenVK can stand in for the loader.
        case KnownLibrary::vulkan:
            return installed_by_user({"libvulkan.1.dylib", "libMoltenVK.dylib"});
        case KnownLibrary::onnxruntime:
            return installed_by_user({"libonnxruntime.dylib"});
        case KnownLibrary::curl:
            return {"/usr/lib/libcurl.4.dylib"};
        case KnownLibrary::sqlite:
            return {"/usr/lib/libsqlite3.dylib"};
        case KnownLibrary::metal:
            return {framework("Metal")};
        case KnownLibrary::objc:
            return {"/usr/lib/libobjc.A.dylib"};
        case KnownLibrary::iokit:
            return {framework("IOKit")};
        case KnownLibrary::nvml:
        case KnownLibrary::cuda:
        case KnownLibrary::hip:
        case KnownLibrary::level_zero:
        case KnownLibrary::dxgi:
        case KnownLibrary::dxcore:
        case KnownLibrary::gdi:
            break;
    }
    return {};
}

LibraryFinder::LibraryFinder(const Environment& /*variables*/) {}

/// The system's own libraries are not files: they are in the loader's shared cache.
std::optional<std::string> LibraryFinder::find(const std::string& name) const {
    const bool found =
        ::_dyld_shared_cache_contains_path(name.c_str()) || kind_of(name) == FileKind::file;
    return found ? std::optional(name) : std::nullopt;
}

}  // namespace berth::os
