// A name may leave out words such as PCIe, SXM, Blackwell and Server Edition. It may also leave out
// Laptop, Quadro, Pro and Ada, if no row matches without leaving them out.
#include "catalog/names.hpp"

#include "catalog/lookup.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>
#include <ranges>

namespace berth::catalog {
namespace {

using Words = std::vector<std::string>;

/// A name, taken apart.
struct NameParts {
    std::string product{};  ///< As simplify_name() gives it.
    std::optional<int> memory_gib{};
    std::optional<int> units{};
};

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

std::string bare_name(std::string_view written) {
    return without_chip(text::lower(text::trim(written).substr(0, max_name_size)));
}

/// Joins a number to its unit, and the two halves of "Max-Q".
Words joined_words(std::string_view name) {
    constexpr auto units =
        std::to_array<std::string_view>({"g", "gb", "gib", "core", "cores", "inch"});
    Words words;
    for (std::string& word : name_words(name)) {
        const std::string_view last = words.empty() ? std::string_view() : words.back();
        if ((holds(units, word) && text::integer<int>(last)) || (last == "max" && word == "q")) {
            words.back() += word;
        } else {
            words.push_back(std::move(word));
        }
    }
    return words;
}

/// The 16 of "16gb".
std::optional<int> amount_in(std::string_view word, std::initializer_list<std::string_view> units) {
    const std::size_t end = std::min(word.find_first_not_of("0123456789"), word.size());
    const auto number = text::integer<int>(word.substr(0, end));
    return number > 0 && holds(units, word.substr(end)) ? number : std::nullopt;
}

std::optional<int> size_in(std::string_view word) {
    return amount_in(word, {"g", "gb", "gib"});
}

/// Words that shops and people add, and that never distinguish two products.
bool is_padding(std::string_view word, std::string_view previous) {
    constexpr auto padding = std::to_array<std::string_view>(
        {"air",      "chip", "core",   "cpu",     "edition", "engine", "fe",
         "founders", "imac", "mac",    "macbook", "memory",  "mini",   "neural",
         "oc",       "ram",  "studio", "tensor",  "unified", "vram",   "with"});
    return holds(padding, word) || word.starts_with("gddr") || word.ends_with("inch") ||
           (word == "pro" && (previous == "macbook" || previous == "mac"));
}

/// Puts a space before a size that ends a word: "4060ti16gb".
std::string with_size_apart(std::string name) {
    if (name.ends_with("gb") && name.size() > 2) {
        name.insert(name.find_last_not_of("0123456789", name.size() - 3) + 1, " ");
    }
    return name;
}

NameParts split_name(const std::string& name) {
    const Words words = joined_words(with_size_apart(name));
    NameParts parts;
    for (std::size_t index = 0; index < words.size(); ++index) {
        const std::string& word = words[index];
        const std::string previous = index > 0 ? words[index - 1] : "";
        const std::string next = index + 1 < words.size() ? words[index + 1] : "";
        if (const auto size = size_in(word); size && !parts.memory_gib) {
            parts.memory_gib = size;
        } else if (const auto units = amount_in(word, {"core", "cores"})) {
            parts.units = next == "cpu" || next == "neural" ? parts.units : units;
        } else if (!is_padding(word, previous)) {
            parts.product += word;
        }
    }
    return parts;
}

/// If `wanted` matches consecutive whole words, returns the remaining words.
std::optional<Words> leftovers(const Words& words, const std::string& wanted) {
    for (auto first = words.begin(); first != words.end(); ++first) {
        std::string run;
        for (auto last = first; last != words.end() && run.size() < wanted.size(); ++last) {
            if (run += *last; run == wanted) {
                Words rest(words.begin(), first);
                rest.insert(rest.end(), last + 1, words.end());
                return rest;
            }
        }
    }
    return std::nullopt;
}

/// Which words of a product's name may be omitted. Each level includes the previous ones.
enum class Omission : std::uint8_t { nothing, brand, packaging, family, anything };

/// Leaving out "RTX" or "PCIe" names the same product. Leaving out "Ti" does not.
Omission omission_of(const std::string& word) {
    constexpr auto brands = std::to_array<std::string_view>({"rtx", "gtx", "rx", "arc"});
    constexpr auto packaging = std::to_array<std::string_view>(
        {"pcie", "nvl", "jetson", "blackwell", "maxq", "workstation", "server", "edition"});
    constexpr auto families =
        std::to_array<std::string_view>({"quadro", "pro", "ada", "laptop", "mobile"});
    if (holds(brands, word)) {
        return Omission::brand;
    }
    if (holds(packaging, word) || word.starts_with("sxm") || word.starts_with("hbm") ||
        size_in(word)) {
        return Omission::packaging;
    }
    return holds(families, word) ? Omission::family : Omission::anything;
}

/// Checks the row against any vendor or brand that the name mentions.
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

template <class Test>
bool any_name(const Row& row, const Test& test) {
    return test(row.cell("name")) || std::ranges::any_of(row.list("aliases"), test);
}

template <class Test>
std::vector<Row> rows_where(const Test& test) {
    std::vector<Row> rows;
    std::ranges::copy_if(devices().rows(), std::back_inserter(rows), test);
    return rows;
}

bool is_named(const Row& row, const NameParts& parts, Omission allowed) {
    return any_name(row, [&](std::string_view name) {
        if (!has_letters_of(name, parts.product)) {
            return false;
        }
        Words words = joined_words(name);
        // A size in the name is compared with the row's memory column, so remove it from the words.
        std::erase_if(words, [&](const auto& word) { return parts.memory_gib && size_in(word); });
        const auto rest = leftovers(words, parts.product);
        return rest && std::ranges::all_of(*rest, [&](const std::string& word) {
                   return omission_of(word) <= allowed;
               });
    });
}

/// Whether `simple` occurs at the start of a word, or of a word's number: "300" matches "MI300X",
/// but "m4" does not match "SXM4".
bool has_words_from(std::string_view name, const std::string& simple) {
    std::string tail;
    const Words words = name_words(name);
    for (const std::string& word : std::views::reverse(words)) {
        tail.insert(0, word);
        const std::size_t number = std::min(word.find_first_of("0123456789"), word.size());
        if (tail.starts_with(simple) || tail.substr(number).starts_with(simple)) {
            return true;
        }
    }
    return false;
}

bool has_size(const Row& row, std::optional<int> memory_gib) {
    const auto size = text::integer<int>(row.cell("memory_gib"));
    return !memory_gib || !size || size == memory_gib;
}

/// The rows that match with the fewest omissions.
std::vector<Row> rows_meant(const NameParts& parts, Omission most) {
    using enum Omission;
    std::vector<Row> rows;
    for (const Omission allowed : {nothing, brand, packaging, family}) {
        if (rows.empty() && allowed <= most) {
            rows = rows_where([&](const Row& row) {
                return has_size(row, parts.memory_gib) && is_named(row, parts, allowed);
            });
        }
    }
    return rows;
}

/// An alias says which of a chip's variants is sold with that much memory: "M4 Max 128GB".
void narrow_by_size_sold(std::vector<Row>& rows, std::string_view product, int memory_gib) {
    const std::string name = text::format("{}{}gb", product, memory_gib);
    const auto is_sold = [&](const Row& row) { return has_name(row, name); };
    if (std::ranges::any_of(rows, is_sold)) {
        std::erase_if(rows, std::not_fn(is_sold));
    }
}

Candidates find_candidates(std::string_view written, Omission most) {
    const std::string name = bare_name(written);
    const std::string whole = simplify_name(name);
    const NameParts parts = split_name(name);
    if (parts.product.empty()) {
        return {};
    }
    Candidates found{rows_where([&](const Row& row) { return has_name(row, whole); }),
                     parts.memory_gib};
    if (found.rows.empty()) {
        found.rows = rows_meant(parts, most);
        std::erase_if(found.rows, [&](const Row& row) {
            return parts.units && text::integer<int>(row.cell("compute_units")) != parts.units;
        });
        if (parts.memory_gib) {
            narrow_by_size_sold(found.rows, parts.product, *parts.memory_gib);
        }
    } else if (found.rows.front().cell("vendor") == "intel" && name.ends_with("gb)")) {
        // The size in an Intel driver's name is the GPU's share, not the system's memory.
        found.memory_gib.reset();
    }
    std::erase_if(found.rows, [&](const Row& row) { return !is_of_named_vendor(row, name); });
    return found;
}

/// Translates a cluster's GPU type into the catalog's words. Unknown words are kept so that nothing
/// matches, because they may mean a slice, a virtual GPU or another product.
std::string in_catalog_words(std::string_view written) {
    Words words = joined_words(bare_name(written));
    // In "H100_80GB_S", the letter after the size abbreviates the form factor.
    if (words.size() > 2 && size_in(words[words.size() - 2]) &&
        (words.back() == "s" || words.back() == "p")) {
        words.pop_back();
    }
    // "a100_80": a number at the end is a size.
    if (words.size() > 1 && text::integer<std::uint8_t>(words.back())) {
        words.back() += "gb";
    }
    std::ranges::replace(words, "nvlink", "sxm");
    return text::join(words, " ");
}

/// The products that a cluster's short name could mean: "a2000" may also be the 12 GB card. A name
/// without a number, such as "titan", matches every product that contains it.
Match products_named(const std::string& name) {
    const NameParts parts = split_name(name);
    const bool is_numbered = parts.product.find_first_of("0123456789") != std::string::npos;
    const Omission allowed = is_numbered ? Omission::packaging : Omission::anything;
    return {rows_where([&](const Row& row) {
        return is_of_named_vendor(row, name) && is_named(row, parts, allowed);
    })};
}

}  // namespace

Candidates candidates_for(std::string_view written) {
    return find_candidates(written, Omission::family);
}

Match match_name(std::string_view written) {
    return {find_candidates(written, Omission::packaging).rows};
}

Match match_site_name(std::string_view written) {
    const std::string name = bare_name(written);
    Match match = match_name(written);
    if (match.rows.empty()) {
        match = match_name(in_catalog_words(written));
        std::erase_if(match.rows, [&](const Row& row) { return !is_of_named_vendor(row, name); });
        return match;
    }
    // A name from a driver starts with the vendor, and is complete.
    const bool is_from_driver = name.starts_with(match.rows.front().cell("vendor")) &&
                                has_name(match.rows.front(), simplify_name(name));
    if (is_from_driver || split_name(name).memory_gib || !match.integer("memory_gib")) {
        return match;
    }
    const Match same_name = products_named(name);
    return same_name.rows.size() > 1 && !same_name.integer("memory_gib") ? same_name : match;
}

std::vector<Row> near_misses(std::string_view written) {
    const NameParts parts = split_name(bare_name(written));
    std::vector<Row> rows =
        rows_where([&](const Row& row) { return is_named(row, parts, Omission::anything); });
    // Otherwise match on the product's number, which survives typos: "ASUS TUF RXT 4090".
    const Words words = joined_words(bare_name(written));
    for (const std::string& word : std::views::reverse(words)) {
        const bool is_numbered =
            word.size() > 1 && word.find_first_of("0123456789") != std::string::npos;
        if (rows.empty() && is_numbered && !size_in(word)) {
            rows = rows_holding(word);
        }
    }
    return rows;
}

std::vector<Row> rows_holding(std::string_view part) {
    const std::string lower = text::lower(text::trim(part));
    const std::string simple = simplify_name(lower);
    const std::vector<Row> meant = candidates_for(part).rows;
    return rows_where([&](const Row& row) {
        if (std::ranges::count(meant, row.line(), &Row::line) != 0) {
            return true;
        }
        const auto holds_it = [&](std::string_view name) {
            // Text that is only a brand, such as "GeForce", simplifies to nothing.
            return simple.empty() ? text::contains_ignoring_case(name, lower)
                                  : has_words_from(name, simple);
        };
        return is_of_named_vendor(row, lower) &&
               (row.cell("vendor") == lower || any_name(row, holds_it) || holds_it(spelling(row)));
    });
}

std::string spelling(const Row& row) {
    const std::string_view name = row.cell("name");
    const std::string_view size = row.cell("memory_gib");
    const std::vector<Row> same_name = rows_where([&](const Row& each) {
        return text::contains(each.line(), name) && each.cell("name") == name;
    });
    if (same_name.size() == 1) {
        return std::string(name);
    }
    if (size.empty()) {
        return text::format("{} {}-core", name, row.cell("compute_units"));
    }
    // All Jetson modules report the chip's name, so use the module's name from the aliases.
    for (const std::string_view alias : row.list("aliases")) {
        const auto has_alias = [&](const Row& each) { return holds(each.list("aliases"), alias); };
        if (std::ranges::count_if(same_name, has_alias) == 1) {
            return std::string(alias);
        }
    }
    return text::format("{} {}GB", name, size);
}

}  // namespace berth::catalog
