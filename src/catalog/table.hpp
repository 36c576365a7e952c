// The tables of data/, embedded at build time.
#pragma once

#include <berth/bytes.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::catalog {

class Table;

class Row {
public:
    Row(const Table& table, std::string_view line) : table_(&table), line_(line) {}

    /// Empty if the value is unknown.
    [[nodiscard]] std::string_view cell(std::string_view column) const;

    /// The entries of a cell that holds a list.
    [[nodiscard]] std::vector<std::string_view> list(std::string_view column) const;
    [[nodiscard]] std::string_view line() const { return line_; }

private:
    const Table* table_;
    std::string_view line_;
};

/// Comma-separated, without quoting. A line that starts with # is a comment.
class Table {
public:
    explicit Table(std::string_view csv);
    Table(const Table&) = delete;
    Table& operator=(const Table&) = delete;

    [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
    [[nodiscard]] const std::vector<std::string_view>& columns() const { return columns_; }

private:
    std::vector<std::string_view> columns_;
    std::vector<Row> rows_;
};

const Table& devices();
const Table& architectures();
const Table& instances();

/// The rows that could describe a device. A value is known only if all the rows agree on it.
class Match {
public:
    std::vector<Row> rows;

    [[nodiscard]] std::optional<std::string> text(std::string_view column) const;
    [[nodiscard]] std::optional<double> number(std::string_view column) const;
    [[nodiscard]] std::optional<int> integer(std::string_view column) const;
    [[nodiscard]] std::optional<bool> flag(std::string_view column) const;
    [[nodiscard]] std::optional<Bytes> size(std::string_view column, Bytes unit) const;
    [[nodiscard]] std::optional<std::uint64_t> rate(std::string_view column, double unit) const;
};

}  // namespace berth::catalog
