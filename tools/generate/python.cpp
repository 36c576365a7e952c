// Writes the Python package's _enums.py and _records.py.
#include "shape.hpp"
#include "support/format.hpp"

#include <set>

namespace berth::generate {
namespace {

/// The answers that Python returns as records. Of "bench" it returns only the results.
constexpr auto python_answers =
    std::to_array<std::string_view>({"inventory", "resolution", "fit", "tuning", "jobs", "doctor"});

std::string docstring(std::string_view sentences) {
    const std::string margin = "    ";
    const std::string quotes = R"(""")";
    std::string line = text::concat(margin, quotes, sentences, quotes);
    if (line.size() <= line_width) {
        return line + "\n";
    }
    std::string lines;
    line = margin + quotes;
    bool starts_line = true;
    for (const std::string_view word : text::split(sentences, ' ')) {
        if (line.size() + 1 + word.size() + quotes.size() > line_width) {
            lines += line + "\n";
            line = margin;
            starts_line = true;
        }
        line += text::concat(starts_line ? "" : " ", word);
        starts_line = false;
    }
    return lines + line + quotes + "\n";
}

std::string annotation_of(const Shape& shape);

std::string annotation_without_none(const Shape& shape) {
    const std::vector<Enumeration> literals = enumerations();
    switch (shape.kind) {
        case Kind::boolean:
            return "bool";
        case Kind::integer:
            return "int";
        case Kind::number:
            return "float";
        case Kind::string:
            return std::ranges::count(literals, shape.name, &Enumeration::name) > 0
                       ? "_enums." + shape.name
                       : "str";
        case Kind::list:
            return text::format("list[{}]", annotation_of(shape.children.front()));
        case Kind::map:
            return text::format("dict[{}, {}]", annotation_of(shape.children.front()),
                                annotation_of(shape.children.back()));
        default:
            return shape.key == "features" ? "dict[_enums.Feature, bool | None]" : shape.name;
    }
}

std::string annotation_of(const Shape& shape) {
    return annotation_without_none(shape) + (shape.nullable ? " | None" : "");
}

class RecordsModule {
public:
    /// Adds a class for each record in `shape`, after the classes that it uses.
    void add(const Shape& shape, bool is_document = false) {
        for (const Shape& child : shape.children) {
            add(child);
        }
        if (shape.kind != Kind::record || shape.name.empty() || !added_.insert(shape.name).second) {
            return;
        }
        classes_ += text::format("\n\nclass {0}(_methods.{0}):\n", shape.name);
        if (is_document) {
            classes_ += "    schema: int\n" + docstring(about_schema);
        }
        for (const Shape& member : shape.children) {
            classes_ += text::format("    {}: {}\n", member.key, annotation_of(member));
            classes_ += docstring(member.description);
        }
    }

    [[nodiscard]] std::string format() const {
        return text::format(R"(# {}
"""The attributes of each record, which are the keys of the command's JSON."""

from __future__ import annotations

from . import _methods
from ._lazy import _enums
{})",
                            notice, classes_);
    }

private:
    std::set<std::string> added_;
    std::string classes_;
};

std::string records_module() {
    RecordsModule records;
    for (const Answer& answer : answers()) {
        if (holds(python_answers, answer.name)) {
            records.add(answer.shape, true);
        } else if (answer.name == "bench") {
            records.add(answer.shape.children.front());
        }
    }
    return records.format();
}

std::string enums_module() {
    std::string source = text::format(R"(# {}
"""The values of each enumeration."""

from typing import Literal
)",
                                      notice);
    for (const Enumeration& each : enumerations()) {
        source += text::format("\n{} = Literal[\n", each.name);
        for (const std::string_view value : each.values) {
            source += text::format("    \"{}\",\n", value);
        }
        source += "]\n";
    }
    return source;
}

}  // namespace

Files python_files() {
    return {{"bindings/python/berth/_enums.py", enums_module()},
            {"bindings/python/berth/_records.py", records_module()}};
}

}  // namespace berth::generate
