#include "catalog/lookup.hpp"

#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>
#include <map>

namespace berth::catalog {
namespace {

constexpr auto filler_words =
    std::to_array<std::string_view>({"nvidia", "geforce", "tesla", "amd", "radeon", "instinct",
                                     "intel", "apple", "graphics", "gpu", "generation", "r", "tm"});

bool is_letter_or_digit(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
}

template <class Keep>
void narrow(Match& match, const Keep& keep) {
    if (std::ranges::any_of(match.rows, keep)) {
        std::erase_if(match.rows, [&](const Row& row) { return !keep(row); });
    }
}

/// `id` is "73bf" or "73bf:c0". A missing revision, in the row or in `id`, matches any revision.
bool has_pci_id(const Row& row, std::string_view id) {
    return text::contains(row.line(), id.substr(0, 4)) &&
           std::ranges::any_of(row.list("pci_ids"), [&](std::string_view listed) {
               return id.starts_with(listed) || listed.starts_with(id);
           });
}

/// A device reports less than its advertised size, because the driver, firmware and ECC take some.
bool has_memory(const Row& row, Bytes total) {
    const double sold = text::number(row.cell("memory_gib")).value_or(0) * 0x1p30;
    const auto reported = static_cast<double>(total.count());
    return reported >= sold * 0.8 && reported <= sold * 1.05;
}

}  // namespace

std::vector<std::string> name_words(std::string_view name) {
    std::string spaced = text::lower(name);
    std::ranges::replace_if(spaced, std::not_fn(is_letter_or_digit), ' ');
    std::vector<std::string> words;
    for (const std::string_view word : text::words(spaced)) {
        if (!holds(filler_words, word)) {
            words.emplace_back(word);
        }
    }
    return words;
}

std::string simplify_name(std::string_view name) {
    return text::join(name_words(name), "");
}

bool has_letters_of(std::string_view name, std::string_view simple_name) {
    for (const char letter : name) {
        const char lower =
            letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
        simple_name.remove_prefix(simple_name.starts_with(lower) ? 1 : 0);
    }
    return simple_name.empty();
}

bool has_name(const Row& row, const std::string& simple_name) {
    const auto is_it = [&](std::string_view name) {
        return has_letters_of(name, simple_name) && simplify_name(name) == simple_name;
    };
    return is_it(row.cell("name")) || std::ranges::any_of(row.list("aliases"), is_it);
}

Match match_device(const Device& device) {
    const std::string id(text::cut(device.pci_id.value_or(""), ':').second);
    const std::string name = simplify_name(device.name);
    const auto is_named = [&](const Row& row) { return !name.empty() && has_name(row, name); };
    Match match;
    std::ranges::copy_if(devices().rows(), std::back_inserter(match.rows),
                         [&](const Row& row) { return row.cell("vendor") == device.vendor; });

    const auto by_id = [&](const Row& row) { return id.size() >= 4 && has_pci_id(row, id); };
    if (std::ranges::any_of(match.rows, by_id)) {
        narrow(match, by_id);
        narrow(match, is_named);
    } else {
        std::erase_if(match.rows, std::not_fn(is_named));
    }
    if (device.parent) {
        return match;
    }
    // A different unit count means a different product with the same name, such as a laptop part.
    std::erase_if(match.rows, [&](const Row& row) {
        const auto units = text::integer<int>(row.cell("compute_units"));
        const auto cores = text::integer<int>(row.cell("cores"));
        return (units && device.compute_units && units != device.compute_units) ||
               (cores && device.cores && cores != device.cores);
    });
    if (const auto total = device.memory.total_bytes) {
        narrow(match, [&](const Row& row) { return has_memory(row, *total); });
    }
    return match;
}

const Row* find_instance(std::string_view type) {
    static const auto by_type = [] {
        std::map<std::string, const Row*> index;
        for (const Row& row : instances().rows()) {
            for (const std::string_view each : row.list("types")) {
                index.emplace(text::lower(each), &row);
            }
        }
        return index;
    }();
    const auto found = by_type.find(text::lower(type));
    return found == by_type.end() ? nullptr : found->second;
}

Match match_architecture(std::string_view target) {
    Match match;
    std::ranges::copy_if(architectures().rows(), std::back_inserter(match.rows),
                         [&](const Row& row) { return row.cell("target") == target; });
    return match;
}

}  // namespace berth::catalog

bool berth::Device::is_model(std::string_view model) const {
    const std::string wanted = catalog::simplify_name(model);
    const std::vector<catalog::Row> rows = catalog::match_device(*this).rows;
    const auto is_it = [&](const catalog::Row& row) {
        const std::string size = text::concat(row.cell("memory_gib"), "gb");
        return catalog::has_name(row, wanted) ||
               (wanted.ends_with(size) &&
                catalog::has_name(row, wanted.substr(0, wanted.size() - size.size())));
    };
    return !wanted.empty() && (catalog::simplify_name(name) == wanted ||
                               (!rows.empty() && std::ranges::all_of(rows, is_it)));
}
