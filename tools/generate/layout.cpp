#include "layout.hpp"

#include "shape.hpp"

namespace berth::generate {

Json Json::string(std::string_view text) {
    json::Writer writer;
    writer.value(text);
    return {writer.take(), ""};
}

Json& Json::add(std::string_view key, Json value) {
    value.open_.insert(0, string(key).open_ + ": ");
    return push(std::move(value));
}

Json& Json::push(Json item) {
    children_.push_back(std::move(item));
    return *this;
}

std::string Json::on_one_line() const {
    std::vector<std::string> parts;
    parts.reserve(children_.size());
    for (const Json& child : children_) {
        parts.push_back(child.on_one_line());
    }
    return open_ + text::join(parts, ", ") + close_;
}

std::string Json::format(std::size_t indent) const {
    const std::string margin(indent, ' ');
    std::string line = margin + on_one_line();
    if (line.size() < line_width || children_.empty()) {
        return line;
    }
    // An object has one member on each line. An array has as many strings as fit.
    std::vector<std::string> lines;
    for (const Json& child : children_) {
        const std::string item = ", " + child.on_one_line();
        if (close_ == "]" && !lines.empty() && lines.back().size() + item.size() < line_width) {
            lines.back() += item;
        } else {
            lines.push_back(child.format(indent + 2));
        }
    }
    return text::concat(margin, open_, "\n", text::join(lines, ",\n"), "\n", margin, close_);
}

}  // namespace berth::generate
