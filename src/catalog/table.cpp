#include "catalog/table.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace berth::embedded {
extern const std::string_view devices_csv;
extern const std::string_view architectures_csv;
extern const std::string_view instances_csv;
}  // namespace berth::embedded

namespace berth::catalog {

std::string_view Row::cell(std::string_view column) const {
    std::string_view rest = line_;
    for (const std::string_view name : table_->columns()) {
        const auto [value, after] = text::cut(rest, ',');
        if (name == column) {
            return value;
        }
        rest = after;
    }
    throw std::logic_error("the catalog has no column " + std::string(column));
}

std::vector<std::string_view> Row::list(std::string_view column) const {
    const std::string_view entries = cell(column);
    return entries.empty() ? std::vector<std::string_view>{} : text::split(entries, ';');
}

Table::Table(std::string_view csv) {
    for (const std::string_view line : text::lines(csv)) {
        if (line.starts_with('#')) {
            continue;
        }
        if (columns_.empty()) {
            columns_ = text::split(line, ',');
        } else {
            rows_.emplace_back(*this, line);
        }
    }
}

// Both tables are leaked on purpose, because a thread may read them while the process exits.

const Table& devices() {
    static const Table& table = *new Table(embedded::devices_csv);
    return table;
}

const Table& instances() {
    static const Table table(embedded::instances_csv);
    return table;
}

const Table& architectures() {
    static const Table& table = *new Table(embedded::architectures_csv);
    return table;
}

std::optional<std::string> Match::text(std::string_view column) const {
    const std::string_view value = rows.empty() ? "" : rows.front().cell(column);
    const bool agreed =
        std::ranges::all_of(rows, [&](const Row& row) { return row.cell(column) == value; });
    return agreed && !value.empty() ? std::optional<std::string>(value) : std::nullopt;
}

std::optional<double> Match::number(std::string_view column) const {
    return text::number(text(column).value_or(""));
}

std::optional<int> Match::integer(std::string_view column) const {
    return text::integer<int>(text(column));
}

std::optional<bool> Match::flag(std::string_view column) const {
    const auto value = text(column);
    return value ? std::optional(value == "yes") : std::nullopt;
}

std::optional<Bytes> Match::size(std::string_view column, Bytes unit) const {
    const auto count = rate(column, static_cast<double>(unit.count()));
    return count ? std::optional(Bytes{*count}) : std::nullopt;
}

std::optional<std::uint64_t> Match::rate(std::string_view column, double unit) const {
    const auto value = number(column);
    return value ? std::optional(static_cast<std::uint64_t>(std::llround(*value * unit)))
                 : std::nullopt;
}

}  // namespace berth::catalog
