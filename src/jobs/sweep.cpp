#include "jobs/sweep.hpp"

#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace berth {
namespace {

constexpr std::size_t max_parameters = 32;
constexpr std::size_t max_name_size = 64;

/// The limit for the values of all jobs together.
constexpr Bytes max_values_size = 256_MiB;

[[noreturn]] void refuse_size() {
    throw Error(ErrorCode::invalid_argument,
                text::format("a sweep can have at most {} jobs", max_sweep_size),
                "split it into several sweeps");
}

void check_name(std::string_view name) {
    constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789_-.";
    if (name.empty() || name.size() > max_name_size ||
        text::lower(name).find_first_not_of(allowed) != std::string::npos) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("'{}' is not a valid parameter name", text::excerpt(name)),
                    "use only letters, digits, dots, dashes and underscores");
    }
}

/// Expands a range such as "1..30", or "08..12" with leading zeros. Returns false if `item` is not
/// a range.
bool add_range(std::string_view item, std::vector<std::string>& values) {
    const std::size_t dots = item.find("..");
    if (dots == std::string_view::npos) {
        return false;
    }
    const std::string_view start = text::trim(item.substr(0, dots));
    const std::string_view end = item.substr(dots + 2);
    const auto first = text::integer<std::int64_t>(start);
    const auto last = text::integer<std::int64_t>(end);
    if (!first || !last) {
        if (text::number(start) &&
            item.find_first_not_of("0123456789.-e") == std::string_view::npos) {
            throw Error(ErrorCode::invalid_argument,
                        text::format("'{}' is not a range of whole numbers", text::excerpt(item)),
                        "write a range as 1..30, and other values as 0.1,0.2,0.5");
        }
        return false;
    }
    const auto [low, high] = std::minmax(*first, *last);
    const std::uint64_t steps = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
    if (steps >= max_sweep_size || steps + values.size() >= max_sweep_size) {
        refuse_size();
    }
    const std::size_t width = start.size() > 1 && start.front() == '0' ? start.size() : 1;
    for (std::int64_t step = 0; std::cmp_less_equal(step, steps); ++step) {
        values.push_back(text::format("{:0{}}", *first == low ? low + step : high - step, width));
    }
    return true;
}

}  // namespace

Parameter parse_parameter(std::string_view text) {
    const auto [name, list] = text::cut(text, '=');
    if (text::trim(list).empty()) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("'{}' has no values", text::excerpt(text)),
                    "write it as seed=1..30 or lr=1e-3,3e-4");
    }
    Parameter parameter{.name = std::string(text::trim(name))};
    check_name(parameter.name);
    for (const std::string_view written : text::split(list, ',')) {
        const std::string_view item = text::trim(written);
        if (item.empty()) {
            throw Error(ErrorCode::invalid_argument,
                        text::format("a value of {} is empty", parameter.name),
                        "remove the stray comma");
        }
        if (!add_range(item, parameter.values)) {
            parameter.values.emplace_back(item);
        }
    }
    return parameter;
}

std::size_t jobs::count_jobs(const std::vector<Parameter>& parameters) {
    if (parameters.size() > max_parameters) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("a sweep can have at most {} parameters", max_parameters));
    }
    std::set<std::string_view> names;
    std::size_t count = 1;
    double bytes_per_job = 0;
    for (const auto& [name, values] : parameters) {
        check_name(name);
        if (!names.insert(name).second || values.empty()) {
            throw Error(ErrorCode::invalid_argument,
                        text::concat("the parameter ", name,
                                     values.empty() ? " has no values" : " is given twice"));
        }
        if (values.size() > max_sweep_size / count) {
            refuse_size();
        }
        count *= values.size();
        for (const std::string& value : values) {
            if (value.find('\0') != std::string::npos) {
                throw Error(ErrorCode::invalid_argument,
                            "a value of " + name + " contains a NUL character");
            }
            bytes_per_job += static_cast<double>(value.size()) / static_cast<double>(values.size());
        }
    }
    if (bytes_per_job * static_cast<double>(count) > static_cast<double>(max_values_size.count())) {
        throw Error(ErrorCode::invalid_argument,
                    "the values of all jobs take more than " + to_string(max_values_size));
    }
    return count;
}

std::vector<std::string> jobs::values_at(const std::vector<Parameter>& parameters,
                                         std::size_t index) {
    std::vector<std::string> values(parameters.size());
    for (std::size_t place = parameters.size(); place-- > 0;) {
        const std::vector<std::string>& choices = parameters[place].values;
        values[place] = choices[index % choices.size()];
        index /= choices.size();
    }
    return values;
}

std::vector<std::string> jobs::fill_in(const std::vector<std::string>& command,
                                       const Values& values) {
    std::vector<std::string> filled;
    filled.reserve(command.size());
    for (std::string_view rest : command) {
        std::string& argument = filled.emplace_back();
        for (std::size_t open = rest.find('{'); open != std::string_view::npos;
             open = rest.find('{')) {
            const std::string_view inside = rest.substr(open + 1, max_name_size + 1);
            const std::size_t close = inside.find('}');
            const auto value = close != std::string_view::npos
                                   ? values.find(std::string(inside.substr(0, close)))
                                   : values.end();
            argument.append(rest.substr(0, open))
                .append(value != values.end() ? value->second : "{");
            rest.remove_prefix(value != values.end() ? open + close + 2 : open + 1);
        }
        argument.append(rest);
    }
    return filled;
}

}  // namespace berth
