// Matches names that people type against the catalog. docs/facts.md has the rules.
#pragma once

#include "catalog/table.hpp"

namespace berth::catalog {

inline constexpr std::size_t max_name_size = 200;

struct Candidates {
    std::vector<Row> rows{};
    std::optional<int> memory_gib{};  ///< The size that the name states.
};

/// The rows that a name could mean, even if it omits words such as "Quadro" or "Laptop".
Candidates candidates_for(std::string_view written);

/// The products that a name, as people write it, could mean: "a100" gives four.
Match match_name(std::string_view written);

/// Like match_name(), for a cluster's GPU type: "nvidia_a100_80", "H100_NVLINK_80GB". A short name
/// shared by products of several sizes matches them all.
Match match_site_name(std::string_view written);

/// The rows whose names contain all the words of this name.
std::vector<Row> near_misses(std::string_view written);

/// The rows whose name or vendor contains the text, and the rows that it matches as a name.
std::vector<Row> rows_holding(std::string_view part);

/// A name that matches only this row.
std::string spelling(const Row& row);

}  // namespace berth::catalog
