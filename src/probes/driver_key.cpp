#include "probes/driver_key.hpp"

#include "support/format.hpp"

namespace berth::probes {
namespace {

std::string stamp_manifest(const os::Machine& machine, const std::string& path,
                           std::string (*library_in)(std::string_view)) {
    const std::string manifest = machine.read(path, 65536).value_or("");
    std::string library = library_in(manifest);
    if (library.starts_with('.')) {
        library = os::folder_of(path) + "/" + library;
    }
    return path + manifest + os::stamp(machine.find_library(library).value_or(library));
}

}  // namespace

ProbePlan plan_for_loader(const os::Machine& machine, os::KnownLibrary loader,
                          std::initializer_list<std::string_view> variable_prefixes) {
    const auto library = machine.find_library(loader);
    if (!library) {
        return {};
    }
    // Installing any driver rewrites the loader's cache.
    std::string key = os::stamp(*library) + os::stamp("/etc/ld.so.cache") + machine.gpu_nodes();
    for (const auto& [name, value] : machine.variables()) {
        for (const std::string_view prefix : variable_prefixes) {
            key += name.starts_with(prefix) ? text::format("{}={}\n", name, value) : "";
        }
    }
    return {.wanted = true, .cache_key = key, .wakes_every_gpu = true};
}

std::string stamp_manifests(const os::Machine& machine, const std::string& path,
                            std::string (*library_in)(std::string_view)) {
    const os::FileKind kind = os::kind_of(path);
    if (kind != os::FileKind::folder) {
        return kind == os::FileKind::file ? stamp_manifest(machine, path, library_in) : "";
    }
    std::string key;
    for (const std::string& entry : machine.list(path)) {
        key += stamp_manifest(machine, text::concat(path, "/", entry), library_in);
    }
    return key;
}

}  // namespace berth::probes
