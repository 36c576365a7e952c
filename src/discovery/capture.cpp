#include <berth/capture.hpp>

#include "core/json_output.hpp"
#include "discovery/anonymize.hpp"
#include "discovery/capture_format.hpp"
#include "discovery/discovery.hpp"
#include "discovery/visibility.hpp"
#include "probes/probe.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

#include <filesystem>
#include <fstream>

namespace berth {
namespace {

namespace fs = std::filesystem;

fs::path utf8_path(std::string_view path) {
    return std::u8string(path.begin(), path.end());
}

void require_empty_folder(const std::string& folder) {
    const os::FileKind kind = os::kind_of(folder);
    const bool is_new = kind == os::FileKind::missing && !folder.empty() && !os::read_link(folder);
    const bool is_empty = kind == os::FileKind::folder && os::list_folder(folder).empty();
    if (!is_new && !is_empty) {
        throw Error(ErrorCode::invalid_input,
                    text::format("'{}' is not a new or empty folder", folder),
                    "berth never overwrites files; choose another folder");
    }
}

std::string manifest_of(const os::Machine& machine) {
    json::Writer writer;
    writer.begin_object();
    writer.member("format", discovery::capture_format);
    writer.member("berth", version());
    writer.key("variables");
    writer.begin_object();
    for (const auto& [name, value] : machine.variables()) {
        if (holds(discovery::visibility_variables, name) || name == "NVIDIA_VISIBLE_DEVICES" ||
            name == "HSA_OVERRIDE_GFX_VERSION") {
            writer.member(name, value);
        }
    }
    writer.end_object();
    writer.end_object();
    return writer.take() + "\n";
}

/// Copies the relevant pci.ids entries, so that a replay does not depend on its machine's copy.
std::string pci_ids_of(const Inventory& inventory) {
    std::map<std::string, std::string> by_vendor;
    for (const Device& device : inventory.devices) {
        if (device.pci_id && device.sources.find("name") == Source::pci_ids) {
            by_vendor[device.pci_id->substr(0, 4)] +=
                text::format("\t{}  {}\n", device.pci_id->substr(5, 4), device.name);
        }
    }
    std::string excerpt = "# The entries of pci.ids that this capture uses.\n";
    for (const auto& [vendor, devices] : by_vendor) {
        excerpt += text::format("{0}  Vendor {0}\n{1}", vendor, devices);
    }
    return excerpt;
}

/// Adds what discovery learnt by other means than reading files.
void complete(os::Recording& recording, const os::Machine& machine, const Inventory& inventory) {
    recording.files[std::string(discovery::manifest_path)] = manifest_of(machine);
    recording.files["/usr/share/misc/pci.ids"] = pci_ids_of(inventory);
    // In a capture that has a dev/ folder, a device file that is absent counts as missing.
    recording.files["/dev/null"] = "granted\n";
    if (const auto cpus = machine.affinity()) {
        std::vector<std::string> numbers;
        std::ranges::transform(*cpus, std::back_inserter(numbers),
                               [](int cpu) { return std::to_string(cpu); });
        recording.files["/proc/self/status"] =
            text::format("Cpus_allowed_list:\t{}\n", text::join(numbers, ","));
    }
    if (discovery::in_container(machine)) {
        recording.files["/.dockerenv"] = "";
    }
}

void write_folder(const fs::path& root, const os::Recording& recording) {
    const auto place = [&](const std::string& path) {
        fs::path target = root / utf8_path(path).relative_path();
        fs::create_directories(target.parent_path());
        return target;
    };
    const auto write = [](const fs::path& target, const std::string& content) {
        if (!(std::ofstream(target, std::ios::binary) << content << std::flush)) {
            throw fs::filesystem_error("", target, std::error_code(errno, std::generic_category()));
        }
    };
    // A PCI device's entry is a link into the tree of bridges, and its files are written through
    // it.
    for (const auto& [path, target] : recording.links) {
        constexpr std::string_view to_tree = "../../../devices/";
        if (os::folder_of(path) == "/sys/bus/pci/devices" && target.starts_with(to_tree) &&
            !text::contains(target.substr(to_tree.size()), "..")) {
            fs::create_directories(place("/sys/devices/" + target.substr(to_tree.size())));
            fs::create_symlink(utf8_path(target), place(path));
        }
    }
    for (const auto& [path, content] : recording.files) {
        write(place(path), content);
    }
    // Writes an empty file for each name, because git and archives drop empty folders. The deepest
    // go first, so that a name with children is already a folder.
    for (auto name = recording.names.rbegin(); name != recording.names.rend(); ++name) {
        if (const fs::path target = place(*name);
            !fs::exists(target) && !recording.links.contains(*name)) {
            write(target, "");
        }
    }
    for (const auto& [path, target] : recording.links) {
        if (const fs::path link = place(path); !fs::exists(link)) {
            fs::create_symlink(utf8_path(target), link);
        }
    }
}

}  // namespace

Inventory capture(const std::string& folder, const Options& options) {
    discovery::validate(options);
    if (options.root || options.from || !options.assume.empty()) {
        throw Error(ErrorCode::invalid_argument, "only this machine can be captured");
    }
    require_empty_folder(folder);
    const os::Machine machine = os::Machine::live();
    const auto shared = std::make_shared<os::Recording>();
    const std::vector<Inventory> reports =
        discovery::run_probes(machine, options, {.checkups = true, .recording = shared});

    // Copy the recording, because a stuck probe may still add to the shared one.
    os::Recording recording;
    {
        const std::scoped_lock lock(shared->mutex);
        recording.files = shared->files;
        recording.links = shared->links;
        recording.names = shared->names;
    }
    discovery::anonymize(recording);
    for (std::size_t index = 0; index < reports.size(); ++index) {
        const probes::Probe& probe = probes::all()[index];
        Inventory answer = reports[index];
        discovery::anonymize(answer, machine);
        // A probe of kernel files is replayed from the files. Its answer is stored only if it did
        // not finish.
        if (probe.reads_only_kernel() ? !answer.complete : answer != Inventory{}) {
            recording.files[discovery::answer_path(probe.name)] = report_to_json(answer) + "\n";
        }
    }
    complete(recording, machine, discovery::build_inventory(reports, machine));
    try {
        write_folder(utf8_path(folder), recording);
    } catch (const fs::filesystem_error& error) {
        throw Error(ErrorCode::system, text::format("cannot write the capture to '{}': {}", folder,
                                                    error.code().message()));
    }
    return discovery::probe_machine(
        {.timeout = std::max(options.timeout, Options{}.timeout), .root = folder});
}

}  // namespace berth
