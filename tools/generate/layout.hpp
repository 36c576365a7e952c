// JSON for people to read: a value stays on one line if it fits.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth::generate {

class Json {
public:
    static Json object() { return {"{", "}"}; }
    static Json array() { return {"[", "]"}; }
    static Json number(int value) { return {std::to_string(value), ""}; }
    static Json string(std::string_view text);

    /// Adds a member to an object.
    Json& add(std::string_view key, Json value);
    Json& add(std::string_view key, std::string_view text) { return add(key, string(text)); }

    /// Adds an item to an array.
    Json& push(Json item);

    [[nodiscard]] std::string format(std::size_t indent = 0) const;

private:
    Json(std::string open, std::string close) : open_(std::move(open)), close_(std::move(close)) {}

    [[nodiscard]] std::string on_one_line() const;

    std::string open_;  ///< The key if there is one, then the opening bracket or the whole scalar.
    std::string close_;
    std::vector<Json> children_;
};

}  // namespace berth::generate
