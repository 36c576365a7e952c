#include "table.hpp"

#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace berth::app {
namespace {

constexpr std::size_t gap = 2;

/// In a pipe, one very long cell must not widen every line.
constexpr std::size_t max_column_width = 120;

std::size_t total_width(const std::vector<std::size_t>& widths) {
    std::size_t total = 0;
    for (const std::size_t width : widths) {
        total += width > 0 ? width + gap : 0;
    }
    return total - std::min(total, gap);
}

std::string cut_to(std::string text, std::size_t width, const Terminal& terminal) {
    if (text::width(text) <= width) {
        return text;
    }
    const auto continues = [](char byte) {
        return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
    };
    text.resize(std::min(text.size(), width * 4));
    do {
        while (continues(text.back())) {
            text.pop_back();
        }
        text.pop_back();
    } while (text::width(text) >= width);
    return text + (terminal.unicode() ? "…" : "~");
}

/// Shortens the widest column that allows it, until the table fits or no column can shrink.
void squeeze(std::vector<std::size_t>& widths, const std::vector<Column>& columns, std::size_t room,
             bool past_minimum) {
    while (total_width(widths) > room) {
        std::size_t widest = 0;
        std::size_t most_slack = 0;
        for (std::size_t index = 0; index < widths.size(); ++index) {
            const std::size_t own =
                columns[index].min_width > 0 ? columns[index].min_width : SIZE_MAX;
            const std::size_t slack =
                widths[index] - std::min(widths[index], past_minimum ? 2 : own);
            if (slack > most_slack) {
                widest = index;
                most_slack = slack;
            }
        }
        if (most_slack == 0) {
            return;
        }
        --widths[widest];
    }
}

}  // namespace

Table::Row Table::measured(std::vector<Cell> cells) {
    Row row;
    row.reserve(cells.size());
    for (Cell& cell : cells) {
        cell.text = text::printable(cell.text);
        if (!cell.brief.empty()) {
            cell.brief = text::printable(cell.brief);
        }
        const std::size_t width = text::width(cell.text);
        row.push_back({std::move(cell), width});
    }
    return row;
}

void Table::add(std::vector<Cell> row) {
    rows_.push_back(measured(std::move(row)));
}

std::vector<std::size_t> Table::fit(std::size_t room) const {
    std::vector<std::size_t> natural(columns_.size());
    for (const Row& row : rows_) {
        for (std::size_t index = 0; index < row.size(); ++index) {
            if (const std::size_t width = row[index].width; width > 0) {
                natural[index] = std::max({natural[index], std::min(width, max_column_width),
                                           columns_[index].heading.size()});
            }
        }
    }
    for (int order = std::ranges::max(columns_, {}, &Column::drop_order).drop_order;; --order) {
        std::vector<std::size_t> widths = natural;
        squeeze(widths, columns_, room, order == 0);
        if (total_width(widths) <= room || order == 0) {
            return widths;
        }
        for (std::size_t index = 0; index < natural.size(); ++index) {
            natural[index] = columns_[index].drop_order == order ? 0 : natural[index];
        }
    }
}

std::vector<std::size_t> Table::tightened(std::vector<std::size_t> widths) const {
    std::vector<std::size_t> needed(widths.size());
    for (const Row& row : rows_) {
        for (std::size_t index = 0; index < row.size(); ++index) {
            const Entry& entry = row[index];
            const bool brief = entry.is_brief_in(widths[index]);
            needed[index] =
                std::max(needed[index], brief ? text::width(entry.cell.brief) : entry.width);
        }
    }
    for (std::size_t index = 0; index < widths.size(); ++index) {
        widths[index] =
            std::min(widths[index], std::max(needed[index], columns_[index].heading.size()));
    }
    return widths;
}

void Table::append_line(std::string& output, const Row& row, const std::vector<std::size_t>& widths,
                        const Terminal& terminal) const {
    std::size_t blanks = 0;
    std::string cut;
    for (std::size_t index = 0; index < row.size(); ++index) {
        if (widths[index] == 0) {
            continue;
        }
        const Entry& entry = row[index];
        std::string_view shown = entry.cell.text;
        std::size_t width = entry.width;
        if (width > widths[index]) {
            cut = cut_to(entry.is_brief_in(widths[index]) ? entry.cell.brief : entry.cell.text,
                         widths[index], terminal);
            shown = cut;
            width = text::width(cut);
        }
        const std::size_t padding = widths[index] - width;
        blanks += columns_[index].align_right ? padding : 0;
        if (!shown.empty()) {
            output.append(std::exchange(blanks, 0), ' ');
            if (terminal.colour()) {
                output += terminal.paint(shown, entry.cell.style);
            } else {
                output += shown;
            }
        }
        blanks += gap + (columns_[index].align_right ? 0 : padding);
    }
    output += '\n';
}

std::string Table::render(const Terminal& terminal) const {
    const std::vector<std::size_t> widths = tightened(fit(terminal.columns().value_or(SIZE_MAX)));
    std::string output;
    output.reserve((rows_.size() + 1) * (total_width(widths) + 1));
    std::vector<Cell> headings;
    headings.reserve(columns_.size());
    for (const Column& column : columns_) {
        headings.push_back({column.heading, Style::bold});
    }
    if (!columns_.front().heading.empty()) {
        append_line(output, measured(std::move(headings)), widths, terminal);
    }
    for (const Row& row : rows_) {
        append_line(output, row, widths, terminal);
    }
    return output;
}

std::string bar(const Terminal& terminal, double filled, std::size_t width) {
    const auto full = static_cast<std::size_t>(
        std::lround(std::clamp(filled, 0.0, 1.0) * static_cast<double>(width)));
    std::string drawn;
    drawn.reserve(width * std::string_view("█").size());
    for (std::size_t cell = 0; cell < width; ++cell) {
        const char* mark = cell < full ? "#" : ".";
        const char* block = cell < full ? "█" : "░";
        drawn += terminal.unicode() ? block : mark;
    }
    return drawn;
}

}  // namespace berth::app
