// Prometheus's text format.
#pragma once

#include <berth/bytes.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::app::serve {

using Figure = std::optional<double>;

Figure figure(std::optional<Bytes> size);
Figure figure(std::optional<std::uint64_t> count);
Figure figure(std::optional<bool> flag);

/// `name="value"`, for any value.
std::string label(std::string_view name, std::string_view value);

/// Writes metric families in sequence. An unknown fact has no sample.
class Exposition {
public:
    explicit Exposition(const std::string& node) : node_(label("node", node)) {}

    /// The family is a counter if its name ends in "_total", and otherwise a gauge.
    void family(std::string_view name, std::string_view help);
    void sample(Figure value, std::vector<std::string> labels = {});

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    std::string node_;
    std::string_view name_;
    std::string heading_;
    std::string text_;
};

}  // namespace berth::app::serve
