#include "catalog/assume.hpp"

#include <berth/error.hpp>

#include "catalog/enrich.hpp"
#include "catalog/lookup.hpp"
#include "core/fields.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::catalog {
namespace {

constexpr std::size_t max_devices = 999;
constexpr std::size_t max_name_size = 200;
constexpr std::string_view digits = "0123456789";

[[noreturn]] void throw_error(std::string_view name, const std::string& problem,
                              const std::string& hint = "") {
    throw Error(ErrorCode::invalid_argument,
                text::format("--assume: '{}' {}", text::excerpt(name), problem), hint);
}

/// Takes "2x " off the front, or " x2" off the end.
std::size_t take_count(std::string& name) {
    for (const std::string_view times : {"x", "*", "\xC3\x97"}) {
        const std::string number = name.substr(0, name.find_first_not_of(digits));
        const std::string_view rest = text::trim(std::string_view(name).substr(number.size()));
        // "7900 XTX" and "7900xt" are names.
        if (!number.empty() && number.size() <= 3 && rest.starts_with(times) &&
            !rest.starts_with("xt")) {
            name = std::string(rest.substr(times.size()));
            return text::integer<std::size_t>(number).value_or(0);
        }
        const std::size_t mark = name.rfind(text::concat(" ", times));
        const auto count = mark == std::string::npos
                               ? std::nullopt
                               : text::integer<std::size_t>(name.substr(mark + 1 + times.size()));
        if (count) {
            name.resize(mark);
            return *count;
        }
    }
    return 1;
}

/// Takes a number with one of the units off the end: "16 GB", "38-core".
std::optional<int> take_suffix(std::string& name, std::initializer_list<std::string_view> units) {
    const std::string_view whole = text::trim(name);
    for (const std::string_view unit : units) {
        const std::string_view before =
            text::trim(whole.substr(0, whole.size() - std::min(whole.size(), unit.size())));
        const std::size_t start = before.find_last_not_of(digits) + 1;
        if (const auto number = text::integer<int>(before.substr(start));
            number > 0 && whole.ends_with(unit)) {
            name = std::string(before.substr(0, start));
            return number;
        }
    }
    return std::nullopt;
}

std::vector<Row> exactly(const std::string& wanted) {
    std::vector<Row> rows;
    std::ranges::copy_if(devices().rows(), std::back_inserter(rows),
                         [&](const Row& row) { return has_name(row, wanted); });
    return rows;
}

/// The words of a name that are left over, if `wanted` is a run of its whole words.
std::optional<std::vector<std::string>> leftovers(std::string_view name,
                                                  const std::string& wanted) {
    const std::vector<std::string> words = name_words(name);
    for (auto first = words.begin(); first != words.end(); ++first) {
        std::string run;
        for (auto last = first; last != words.end() && run.size() < wanted.size(); ++last) {
            if (run += *last; run == wanted) {
                std::vector<std::string> rest(words.begin(), first);
                rest.insert(rest.end(), last + 1, words.end());
                return rest;
            }
        }
    }
    return std::nullopt;
}

/// The rows whose name holds `wanted`, and has only such other words as `may_omit` allows.
template <class MayOmit>
std::vector<Row> rows_with(const std::string& wanted, const MayOmit& may_omit) {
    const auto is_it = [&](std::string_view name) {
        const auto rest = leftovers(name, wanted);
        return rest && std::ranges::all_of(*rest, may_omit);
    };
    std::vector<Row> rows;
    std::ranges::copy_if(devices().rows(), std::back_inserter(rows), [&](const Row& row) {
        return is_it(row.cell("name")) || std::ranges::any_of(row.list("aliases"), is_it);
    });
    return rows;
}

/// Leaving out "RTX" or "PCIe" names the same product. Leaving out "Ti" or "Laptop" does not.
std::vector<Row> rows_meant(const std::string& wanted) {
    const auto is_brand = [](const std::string& word) {
        return holds(std::array{"rtx", "gtx", "rx", "arc"}, word);
    };
    const auto is_packaging = [&](const std::string& word) {
        return is_brand(word) || word == "pcie" || word == "nvl" || word == "jetson" ||
               word.starts_with("sxm") || word.starts_with("hbm") || word.ends_with("gb") ||
               word.ends_with("g");
    };
    std::vector<Row> rows = exactly(wanted);
    rows = rows.empty() ? rows_with(wanted, is_brand) : rows;
    return rows.empty() ? rows_with(wanted, is_packaging) : rows;
}

/// A vendor that is named, or one of its brands.
bool is_of_named_vendor(const Row& row, std::string_view name) {
    constexpr auto brands =
        std::to_array<std::pair<std::string_view, std::string_view>>({{"nvidia", "nvidia"},
                                                                      {"geforce", "nvidia"},
                                                                      {"tesla", "nvidia"},
                                                                      {"amd", "amd"},
                                                                      {"radeon", "amd"},
                                                                      {"instinct", "amd"},
                                                                      {"intel", "intel"},
                                                                      {"apple", "apple"}});
    return std::ranges::all_of(brands, [&](const auto& brand) {
        return !text::contains(name, brand.first) || row.cell("vendor") == brand.second;
    });
}

/// lspci prints "AD102 [GeForce RTX 4090]", and Mesa adds "(RADV NAVI31)".
std::string without_chip(std::string_view name) {
    if (const std::size_t bracket = name.rfind('['); bracket != std::string_view::npos) {
        name = text::cut(name.substr(bracket + 1), ']').first;
    }
    for (const std::string_view addition : {" (radv ", " (nvk ", " (radeonsi", " (dg2", " (bmg"}) {
        name = name.substr(0, name.find(addition));
    }
    return std::string(name);
}

/// The name by which a row can be asked for.
std::string spelling(const Row& row) {
    const std::string_view size = row.cell("memory_gib");
    const std::string_view name = row.cell("name");
    const auto namesakes = std::ranges::count(devices().rows(), name,
                                              [](const Row& each) { return each.cell("name"); });
    return namesakes > 1 && !size.empty() ? text::format("{} {}GB", name, size) : std::string(name);
}

std::vector<std::string> spellings(const std::vector<Row>& rows) {
    std::vector<std::string> names;
    for (const Row& row : rows) {
        add_once(names, spelling(row));
    }
    return names;
}

struct Choice {
    Match product;
    std::optional<int> memory_gib;
};

/// Leaves `name` without the size and cores that it states.
Choice candidates_for(std::string& name) {
    Choice choice{{exactly(simplify_name(name))}, {}};
    std::vector<Row>& rows = choice.product.rows;
    if (rows.empty()) {
        choice.memory_gib = take_suffix(name, {"gib", "gb", "g"});
        const auto units = take_suffix(name, {"-core", "core"});
        rows = rows_meant(simplify_name(name));
        std::erase_if(rows, [&](const Row& row) {
            const auto size = text::integer<int>(row.cell("memory_gib"));
            return (choice.memory_gib && size && size != choice.memory_gib) ||
                   (units && text::integer<int>(row.cell("compute_units")) != units);
        });
    }
    std::erase_if(rows, [&](const Row& row) { return !is_of_named_vendor(row, name); });
    return choice;
}

Choice choose(std::string_view written, std::string name) {
    Choice choice = candidates_for(name);
    const std::vector<Row>& rows = choice.product.rows;
    if (rows.empty()) {
        const auto near_misses =
            spellings(rows_with(simplify_name(name), [](const std::string&) { return true; }));
        throw_error(written, "is not in the catalog",
                    near_misses.empty()
                        ? R"(write a product's name, as in "RTX 4090" or "2x H100 PCIe")"
                        : "it has " + text::excerpt(text::join(near_misses, ", "), 600));
    }
    if (const auto candidates = spellings(rows); candidates.size() > 1) {
        throw_error(written, "is ambiguous; it could be " +
                                 text::excerpt(text::join(candidates, ", "), 1000));
    }
    return choice;
}

/// What a system of that much memory lets its integrated GPU use, by default.
Bytes gpu_share(const Device& device, int system_gib) {
    const std::uint64_t system = (1_GiB * static_cast<std::uint64_t>(system_gib)).count();
    if (device.vendor == "apple") {
        return Bytes{system_gib > 32 ? system / 4 * 3 : system / 3 * 2};
    }
    return Bytes{system / 2};
}

Device idle_device(const Choice& choice) {
    Device device{.vendor = choice.product.text("vendor"),
                  .type = DeviceType::gpu,
                  .status = DeviceStatus::available};
    device.accelerators = {native_accelerator(device.vendor.value_or(""))};
    credit(device, Source::catalog);
    enrich_as(device, choice.product);
    if (choice.memory_gib) {
        fill_fact(device, device.memory.total_bytes, gpu_share(device, *choice.memory_gib),
                  Source::derived);
    }
    device.memory.free_bytes = device.memory.total_bytes;
    device.metrics.utilization_ratio = 0;
    device.processes.emplace();
    return device;
}

}  // namespace

Accelerator native_accelerator(std::string_view vendor) {
    if (vendor == "nvidia" || vendor == "amd") {
        return vendor == "nvidia" ? Accelerator::cuda : Accelerator::rocm;
    }
    return vendor == "apple" ? Accelerator::metal : Accelerator::oneapi;
}

Match match_name(std::string_view written) {
    std::string name = text::lower(written.substr(0, max_name_size));
    return simplify_name(name).empty() ? Match{} : candidates_for(name).product;
}

std::vector<Device> assume(const std::vector<std::string>& names) {
    std::vector<Device> assumed;
    std::map<Accelerator, int> counts;
    for (const std::string& written : names) {
        std::string name = text::lower(text::trim(written).substr(0, max_name_size));
        const std::size_t count = take_count(name);
        if (count == 0 || count > max_devices - assumed.size()) {
            throw_error(written,
                        text::format("must bring the devices to between 1 and {}", max_devices));
        }
        Device device = idle_device(choose(written, without_chip(name)));
        for (std::size_t copy = 0; copy < count; ++copy) {
            device.id = text::format("assumed-{:03}", assumed.size());
            device.driver_index = counts[device.accelerators.front()]++;
            device.ordinals[device.accelerators.front()] = *device.driver_index;
            assumed.push_back(device);
        }
    }
    return assumed;
}

}  // namespace berth::catalog
