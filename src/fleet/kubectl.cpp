#include "fleet/kubectl.hpp"

#include "support/format.hpp"
#include "support/text.hpp"

#include <cmath>

namespace berth::remote {
namespace {

/// A pod takes some 20 kB, so a page stays well within the limit of a reply.
constexpr int page_size = 1000;

ErrorCode code_of(std::string_view error_message) {
    if (text::contains(error_message, "(NotFound)")) {
        return ErrorCode::unsupported;
    }
    const bool offline = text::contains(error_message, "onnection to the server") ||
                         text::contains(error_message, "dial tcp");
    return offline ? ErrorCode::network : ErrorCode::system;
}

}  // namespace

std::vector<std::string> kubectl_arguments(const Address& address,
                                           const std::vector<std::string>& arguments) {
    std::vector<std::string> all;
    if (!address.target.empty()) {
        all.push_back("--context=" + address.target);
    }
    if (!address.kubernetes_namespace.empty()) {
        all.push_back("--namespace=" + address.kubernetes_namespace);
    }
    all.insert(all.end(), arguments.begin(), arguments.end());
    return all;
}

std::string kubectl(const Address& address, const std::vector<std::string>& arguments,
                    os::Deadline deadline, std::string input) {
    os::Command command = tool("kubectl", kubectl_arguments(address, arguments));
    command.input = std::move(input);
    os::ProcessResult outcome = run_tool(command, deadline);
    if (outcome.status != 0) {
        const std::string error_message = error_message_of(command, outcome);
        throw Error(code_of(error_message), error_message);
    }
    return std::move(outcome.output);
}

void for_each_item(const Address& address, const std::string& path, os::Deadline deadline,
                   const std::function<void(json::Value)>& read) {
    std::string next;
    do {
        const std::string page = kubectl(
            address, {"get", text::format("--raw={}limit={}&continue={}", path, page_size, next)},
            deadline);
        const json::Document list(page, [&](std::string_view, json::Value item) { read(item); });
        next = text_of(list.root()["metadata"]["continue"]);
    } while (is_plain(next, "_-="));
    if (!next.empty()) {
        throw Error(ErrorCode::invalid_input, "its list has an invalid token for the next page");
    }
}

std::string text_of(json::Value value) {
    return std::string(value.text().value_or(""));
}

double parse_quantity(std::string_view quantity) {
    const bool binary = quantity.ends_with('i');
    quantity.remove_suffix(binary ? 1 : 0);
    constexpr std::string_view prefixes = "num kMGTPE";
    constexpr double place_of_one = 3;
    const char last = quantity.empty() ? '0' : quantity.back();
    const std::size_t place = prefixes.find(binary && last == 'K' ? 'k' : last);
    double power = 0;
    if (place != std::string_view::npos) {
        power = static_cast<double>(place) - place_of_one;
        quantity.remove_suffix(1);
    }
    // Divide, because "3000m" then gives exactly 3. Multiplying by 0.001 may not.
    const double scale = std::pow(binary ? 1024.0 : 1000.0, std::abs(power));
    const double number = text::number(quantity).value_or(0);
    const double value = power < 0 ? number / scale : number * scale;
    return value > 0 && value < 0x1p62 ? value : 0;
}

}  // namespace berth::remote
