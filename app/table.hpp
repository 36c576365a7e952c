// Aligned columns that fit the terminal.
#pragma once

#include "terminal.hpp"

#include <string>
#include <vector>

namespace berth::app {

struct Cell {
    std::string text{};
    Style style = Style::plain;
    std::string brief{};  ///< Shown instead if `text` does not fit.
};

struct Column {
    std::string heading{};
    bool align_right = false;

    /// The width to which cells may be shortened. 0 means that they are never shortened.
    std::size_t min_width = 0;

    /// If shortening is not enough, columns are dropped, highest number first. 0 means never.
    int drop_order = 0;
};

class Table {
public:
    explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

    void add(std::vector<Cell> row);

    /// A column whose cells are all empty is left out.
    [[nodiscard]] std::string render(const Terminal& terminal) const;
    void print(const Terminal& terminal) const { terminal.write(render(terminal)); }

private:
    /// A printable cell with its width, which is slow to measure beyond ASCII.
    struct Entry {
        Cell cell{};
        std::size_t width{};

        [[nodiscard]] bool is_brief_in(std::size_t room) const {
            return width > room && !cell.brief.empty();
        }
    };
    using Row = std::vector<Entry>;

    static Row measured(std::vector<Cell> cells);

    [[nodiscard]] std::vector<std::size_t> fit(std::size_t room) const;

    /// Excludes the space that brief forms leave unused.
    [[nodiscard]] std::vector<std::size_t> tightened(std::vector<std::size_t> widths) const;

    void append_line(std::string& output, const Row& row, const std::vector<std::size_t>& widths,
                     const Terminal& terminal) const;

    std::vector<Column> columns_;
    std::vector<Row> rows_;
};

/// A bar of `width` cells. `filled` is the fraction to fill, from 0 to 1.
std::string bar(const Terminal& terminal, double filled, std::size_t width);

}  // namespace berth::app
