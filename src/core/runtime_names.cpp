#include "core/runtime_names.hpp"

#include "support/spelling.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth {
namespace {

struct OtherName {
    std::string_view written;
    std::string_view own;
};

constexpr auto other_names =
    std::to_array<OtherName>({{"pytorch", "torch"}, {"onnxruntime", "onnx"}});

}  // namespace

std::string_view own_runtime_name(std::string_view written) {
    for (const OtherName& other : other_names) {
        if (text::equals_ignoring_case(written, other.written)) {
            return other.own;
        }
    }
    return written;
}

std::optional<std::string_view> runtime_meant_by(std::string_view slip) {
    std::vector<std::string_view> names(runtime_names().begin(), runtime_names().end());
    for (const OtherName& other : other_names) {
        names.push_back(other.written);
    }
    const auto meant = text::close_name(slip, names);
    if (!meant || text::equals_ignoring_case(*meant, slip)) {
        return std::nullopt;
    }
    return own_runtime_name(*meant);
}

bool is_runtime_source(std::string_view source) {
    constexpr std::array sources{"ollama", "ollama-program", "llama.cpp",
                                 "python", "onnx",           "processes"};
    return std::ranges::find(sources, source) != sources.end();
}

}  // namespace berth
