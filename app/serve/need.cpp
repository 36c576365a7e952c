#include "serve/need.hpp"

#include "support/text.hpp"

#include <algorithm>

namespace berth::app::serve {
namespace {

/// Each name in a need costs a pass over all devices.
constexpr std::size_t max_values = 64;

std::string decode(std::string_view encoded) {
    std::string plain;
    for (std::size_t index = 0; index < encoded.size(); ++index) {
        if (encoded[index] != '%') {
            plain += encoded[index] == '+' ? ' ' : encoded[index];
            continue;
        }
        const std::string_view digits = encoded.substr(index + 1, 2);
        const auto byte = text::integer<unsigned char>(digits, 16);
        if (digits.size() != 2 || !byte) {
            throw Error(ErrorCode::invalid_argument,
                        "a % in the query must be followed by two hex digits");
        }
        plain += static_cast<char>(*byte);
        index += 2;
    }
    return plain;
}

}  // namespace

settings::Arguments read_query(std::string_view query) {
    settings::Arguments parameters;
    for (const std::string_view pair : text::split(query, '&')) {
        if (!pair.empty()) {
            const auto [key, value] = text::cut(pair, '=');
            parameters.push_back({decode(key), std::vector{decode(value)}});
        }
    }
    return parameters;
}

Requirement read_need(const Request& request) {
    settings::Arguments arguments = read_query(request.query);
    std::ranges::move(settings::arguments_from_json(request.body), std::back_inserter(arguments));
    for (const auto& [name, values] : arguments) {
        if (values && text::equals_ignoring_case(name, "model")) {
            throw Error(ErrorCode::invalid_argument, "the server does not read models for clients",
                        "run `berth fit MODEL --node URL` on the machine that has the model");
        }
    }
    // No setting of these topics reads a file or fetches a URL.
    const settings::Topics topics{settings::Topic::need, settings::Topic::count,
                                  settings::Topic::location};
    return settings::read(arguments, topics, max_values).need;
}

}  // namespace berth::app::serve
