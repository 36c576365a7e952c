#include "os/library.hpp"

#include "os/files.hpp"
#include "os/windows/paths.hpp"
#include "os/windows/unicode.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::os {
namespace {

std::string system_folder() {
    return from_native_path(text_from(::GetSystemDirectoryW));
}

std::string in_system_folder(std::string_view name) {
    return text::concat(system_folder(), "/", name);
}

/// Drivers from before 2019 keep NVML beside nvidia-smi.
std::vector<std::string> nvml_names() {
    std::vector<std::string> names{in_system_folder("nvml.dll")};
    const std::string programs = from_native_path(text_from([](wchar_t* buffer, DWORD size) {
        return ::GetEnvironmentVariableW(L"ProgramW6432", buffer, size);
    }));
    if (is_absolute(programs)) {
        names.push_back(programs + "/NVIDIA Corporation/NVSMI/nvml.dll");
    }
    return names;
}

/// On failure, returns null and sets `error`. The working folder is not searched for dependencies.
HMODULE load(const std::string& path, DWORD& error) {
    DWORD mode = 0;
    ::SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);  // a broken file would open a dialog
    HMODULE module =
        ::LoadLibraryExW(to_native_path(path).c_str(), nullptr,
                         LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    error = ::GetLastError();
    ::SetThreadErrorMode(mode, nullptr);
    return module;
}

}  // namespace

Library::Library(const std::vector<std::string>& names) {
    const LibraryFinder finder(environment());
    std::vector<std::string> failures;
    for (const std::string& name : names) {
        DWORD error = ERROR_FILE_NOT_FOUND;
        if (const auto path = finder.find(name)) {
            handle_ = load(*path, error);
        }
        if (handle_ != nullptr) {
            name_ = name;
            return;
        }
        failures.push_back(text::format("{}: {}", name, describe_error(error)));
    }
    problem_ = names.empty() ? "this system has no such library" : text::join(failures, "; ");
}

void* Library::find(const char* symbol) const {
    if (handle_ == nullptr) {
        return nullptr;
    }
    return reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(handle_), symbol));
}

std::vector<std::string> library_names(KnownLibrary library) {
    switch (library) {
        case KnownLibrary::nvml:
            return nvml_names();
        case KnownLibrary::cuda:
            return {in_system_folder("nvcuda.dll")};
        case KnownLibrary::hip:
            return {"amdhip64_7.dll", "amdhip64_6.dll"};
        case KnownLibrary::level_zero:
            return {"ze_loader.dll"};
        case KnownLibrary::opencl:
            return {"OpenCL.dll"};
        case KnownLibrary::vulkan:
            return {"vulkan-1.dll"};
        case KnownLibrary::onnxruntime:
            return {"onnxruntime.dll"};
        // As vcpkg and conda, curl's own builds, and MSYS2 name it.
        case KnownLibrary::curl:
            return {"libcurl.dll", "libcurl-x64.dll", "libcurl-4.dll"};
        case KnownLibrary::dxgi:
            return {in_system_folder("dxgi.dll")};
        case KnownLibrary::dxcore:
            return {in_system_folder("dxcore.dll")};
        case KnownLibrary::gdi:
            return {in_system_folder("gdi32.dll")};
        case KnownLibrary::sqlite:
        case KnownLibrary::metal:
        case KnownLibrary::objc:
        case KnownLibrary::iokit:
            break;
    }
    return {};
}

/// The loader's order, but without the working folder, where anyone may have left a library.
LibraryFinder::LibraryFinder(const Environment& variables)
    : folders_{folder_of(own_program()), system_folder()} {
    if (const auto list = variables.find("PATH"); list != variables.end()) {
        std::ranges::copy_if(split_search_path(list->second), std::back_inserter(folders_),
                             is_absolute);
    }
}

std::optional<std::string> LibraryFinder::find(const std::string& name) const {
    if (is_absolute(name)) {
        return kind_of(name) == FileKind::file ? std::optional(name) : std::nullopt;
    }
    for (const std::string& folder : folders_) {
        if (std::string path = folder + "/" + name; kind_of(path) == FileKind::file) {
            return path;
        }
    }
    return std::nullopt;
}

}  // namespace berth::os
