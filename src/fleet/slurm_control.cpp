#include "fleet/slurm_control.hpp"

#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth::remote {
namespace {

/// The value of the first KEY=VALUE word with that key.
std::string_view scontrol_field(std::string_view line, std::string_view key) {
    for (const std::string_view word : text::words(line)) {
        if (const auto [name, value] = text::cut(word, '='); name == key) {
            return value == "(null)" ? "" : value;
        }
    }
    return {};
}

/// Slurm accepts any unambiguous prefix of an option's name.
bool is_reservation_option(std::string_view option) {
    return option.starts_with("--rese") && std::string_view("--reservation").starts_with(option);
}

/// Whether a list such as "01-04,9" contains these digits. A range's first number sets the
/// zero-padding.
bool ranges_hold(std::string_view ranges, std::string_view digits) {
    const auto number = text::integer<std::uint64_t>(digits);
    return number && std::ranges::any_of(text::split(ranges, ','), [&](std::string_view range) {
               const auto [first, last] = text::cut(range, '-');
               const std::size_t width = std::max(first.size(), std::to_string(*number).size());
               return digits.size() == width && number >= text::integer<std::uint64_t>(first) &&
                      number <= text::integer<std::uint64_t>(last.empty() ? first : last);
           });
}

/// Matches a pattern such as "rack[1-2]n[01-16]" without expanding it, since it could be huge.
bool host_pattern_holds(std::string_view pattern, std::string_view node) {
    while (text::contains(pattern, "[")) {
        const auto [before, bracket] = text::cut(pattern, '[');
        const auto [ranges, after] = text::cut(bracket, ']');
        if (!node.starts_with(before)) {
            return false;
        }
        node.remove_prefix(before.size());
        // Digits after the bracket in the pattern are not part of the bracket's number.
        const auto digits_at = [](std::string_view text) {
            return std::min(text.find_first_not_of("0123456789"), text.size());
        };
        const std::size_t width = digits_at(node) - std::min(digits_at(node), digits_at(after));
        if (!ranges_hold(ranges, node.substr(0, width))) {
            return false;
        }
        node.remove_prefix(width);
        pattern = after;
    }
    return pattern == node;
}

}  // namespace

std::vector<std::string_view> split_outside_brackets(std::string_view list) {
    std::vector<std::string_view> entries;
    while (!list.empty()) {
        std::size_t end = 0;
        for (int depth = 0; end < list.size() && (list[end] != ',' || depth > 0); ++end) {
            depth += static_cast<int>(list[end] == '(' || list[end] == '[');
            depth -= static_cast<int>(list[end] == ')' || list[end] == ']');
        }
        entries.push_back(list.substr(0, end));
        list.remove_prefix(std::min(end + 1, list.size()));
    }
    return entries;
}

bool host_list_holds(std::string_view list, std::string_view node) {
    return std::ranges::any_of(split_outside_brackets(list), [&](std::string_view pattern) {
        return host_pattern_holds(pattern, node);
    });
}

std::vector<std::string> reservation_names(const Address& address,
                                           const os::Environment& variables) {
    const auto variable =
        variables.find(address.uses_sbatch ? "SBATCH_RESERVATION" : "SLURM_RESERVATION");
    std::string_view list = variable == variables.end() ? std::string_view() : variable->second;
    const auto& options = address.uses_sbatch ? address.sbatch_options : address.srun_options;
    for (std::size_t index = 0; index < options.size(); ++index) {
        const auto [option, value] = text::cut(options[index], '=');
        if (is_reservation_option(option)) {
            const bool stands_apart = option == options[index] && index + 1 < options.size();
            list = stands_apart ? std::string_view(options[index + 1]) : value;
        }
    }
    std::vector<std::string> names;
    for (const std::string_view name : text::split(list, ',')) {
        if (!name.empty()) {
            names.emplace_back(name);
        }
    }
    return names;
}

std::vector<Reservation> read_reservations(const std::vector<std::string>& names,
                                           std::string_view output) {
    const std::vector<std::string_view> lines = text::lines(output);
    std::vector<Reservation> found;
    for (const std::string& name : names) {
        const std::string start = text::concat("ReservationName=", name, " StartTime=");
        const auto line = std::ranges::find_if(
            lines, [&](std::string_view each) { return each.starts_with(start); });
        if (line == lines.end()) {
            throw Error(ErrorCode::invalid_input,
                        text::format("Slurm has no reservation called '{}'", text::excerpt(name)),
                        "`scontrol show reservation` lists them");
        }
        const std::string_view nodes = scontrol_field(*line, "Nodes");
        const auto flags = text::split(scontrol_field(*line, "Flags"), ',');
        found.push_back(
            {.nodes = std::string(nodes),
             .active = scontrol_field(*line, "State") != "INACTIVE",
             .confines = !nodes.empty() && !holds(flags, "FLEX") && !holds(flags, "ANY_NODES")});
    }
    return found;
}

std::map<std::string, Bytes, std::less<>> read_specialised_memory(std::string_view output) {
    std::map<std::string, Bytes, std::less<>> sizes;
    for (const std::string_view line : text::lines(output)) {
        if (const auto size = text::integer<std::uint32_t>(scontrol_field(line, "MemSpecLimit"))) {
            sizes.emplace(scontrol_field(line, "NodeName"), 1_MiB * *size);
        }
    }
    return sizes;
}

std::optional<std::string> scontrol_show(const std::string& things, os::Deadline deadline) {
    // Allow half of the remaining time, so that sinfo's answer is still used if scontrol hangs.
    const auto now = os::Clock::now();
    try {
        os::ProcessResult outcome =
            run_tool(tool("scontrol", {"--oneliner", "show", things}), now + (deadline - now) / 2);
        return outcome.status == 0 ? std::optional(std::move(outcome.output)) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace berth::remote
