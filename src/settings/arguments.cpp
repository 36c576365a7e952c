#include "settings/arguments.hpp"

#include "core/json_reader.hpp"
#include "settings/synonyms.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/spelling.hpp"
#include "support/text.hpp"

namespace berth::settings {
namespace {

constexpr Bytes max_json_size = 1_MiB;

std::string as_text(json::Value value) {
    if (value.is_text()) {
        return std::string(*value.text());
    }
    if (value.is_bool()) {
        return *value.as_bool() ? "true" : "false";
    }
    if (value.is_null() || value.is_object() || value.is_array()) {
        value.throw_error("must be text, a number, true or false");
    }
    return text::format("{}", *value.number());
}

bool is_for_discovery(Topic topic) {
    return topic == Topic::sources || topic == Topic::nodes || topic == Topic::probing;
}

[[noreturn]] void refuse_key(std::string_view name, const Topics& topics) {
    std::vector<std::string_view> keys;
    for (const Setting& setting : all()) {
        if (holds(topics, setting.topic)) {
            keys.push_back(setting.key);
        }
    }
    std::string hint = "the keys are " + text::join(keys, ", ");
    if (const auto synonym = synonym_of(name, keys)) {
        hint = text::concat("did you mean ", *synonym, "?");
    } else if (const Setting* elsewhere = find(name); elsewhere == nullptr) {
        const auto meant = text::close_name(name, keys);
        hint = meant ? text::concat("did you mean ", *meant, "?") : hint;
    } else if (is_for_discovery(elsewhere->topic) && !holds(topics, Topic::probing)) {
        hint =
            "this key controls device discovery, but this call uses devices that are already known";
    } else if (elsewhere->topic == Topic::sources || elsewhere->topic == Topic::nodes) {
        hint = "only this machine's own devices can be reserved";
    }
    throw Error(ErrorCode::invalid_argument, text::format("unknown key '{}'", text::excerpt(name)),
                hint);
}

void check_count(const Arguments& arguments, std::size_t max_values) {
    std::size_t count = 0;
    for (const Argument& argument : arguments) {
        if (!argument.values) {
            continue;
        }
        for (const std::string& value : *argument.values) {
            count += 1 + static_cast<std::size_t>(std::ranges::count(value, ','));
        }
    }
    if (std::max(count, arguments.size()) > max_values) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("a call takes {} values at most", max_values));
    }
}

void take_all(const Setting& setting, const std::vector<std::string>& values, bool again,
              Settings& settings) {
    if (setting.times == Times::once && (again || values.size() > 1)) {
        throw Error(ErrorCode::invalid_argument, "this key can be given only once, with one value");
    }
    if (values.empty() && setting.times != Times::repeatedly) {
        throw Error(ErrorCode::invalid_argument, "the list is empty");
    }
    for (const std::string& value : values) {
        if (holds(value, '\0')) {
            throw Error(ErrorCode::invalid_argument, "the value contains a NUL character");
        }
        setting.take(settings, value);
    }
}

}  // namespace

Arguments arguments_from_json(std::string_view json) {
    if (json.size() > max_json_size.count()) {
        throw Error(ErrorCode::invalid_input,
                    "the arguments are larger than " + to_string(max_json_size));
    }
    if (text::trim(json).empty()) {
        return {};
    }
    const json::Document document(json);
    if (!document.root().is_object()) {
        throw Error(ErrorCode::invalid_input, R"(the JSON must look like {"vram": "8GiB"})");
    }
    Arguments arguments;
    for (const json::Value member : document.root().members()) {
        Argument& argument = arguments.emplace_back(Argument{std::string(member.key())});
        if (!member.is_null()) {
            const auto items = member.is_array() ? member.items() : std::vector{member};
            std::ranges::transform(items, std::back_inserter(argument.values.emplace()), as_text);
        }
    }
    return arguments;
}

Settings read(const Arguments& arguments, const Topics& topics, std::size_t max_values) {
    check_count(arguments, max_values);
    Settings settings;
    std::vector<const Setting*> seen;
    for (const auto& [name, values] : arguments) {
        const Setting* setting = find(name);
        if (setting == nullptr || (values && !holds(topics, setting->topic))) {
            refuse_key(name, topics);
        }
        if (!values) {
            continue;
        }
        try {
            take_all(*setting, *values, holds(seen, setting), settings);
        } catch (const Error& error) {
            throw Error(error.code(), text::format("{}: {}", name, error.what()), error.hint());
        }
        add_once(seen, setting);
    }
    if (!holds(topics, Topic::job)) {
        refuse_auto_vram(settings);
    }
    return settings;
}

}  // namespace berth::settings
