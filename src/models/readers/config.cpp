#include "models/readers/config.hpp"

#include <berth/error.hpp>

#include "core/json_reader.hpp"
#include "models/readers/names.hpp"
#include "models/readers/parser.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <set>

namespace berth::models::readers {
namespace {

constexpr std::size_t max_config_values = 65'536;
constexpr std::size_t max_key_size = 256;  // a longer one is a label or a layer's name

/// Python writes NaN and Infinity, as in Mamba's "time_step_limit": [0.0, Infinity]. They are not
/// valid JSON.
void replace_non_finite(std::string& json) {
    std::string clean;
    bool in_string = false;
    for (std::string_view rest = json; !rest.empty();) {
        std::size_t word = 0;
        for (const std::string_view each : {"-Infinity", "Infinity", "NaN"}) {
            word = !in_string && rest.starts_with(each) ? each.size() : word;
        }
        const std::size_t plain = in_string && rest.starts_with('\\') ? 2 : 1;
        in_string = in_string != rest.starts_with('"');
        clean += word > 0 ? "null" : rest.substr(0, plain);
        rest.remove_prefix(std::min(rest.size(), word > 0 ? word : plain));
    }
    json = std::move(clean);
}

class Flattener {
public:
    explicit Flattener(Metadata& metadata) : metadata_(metadata) {}

    void add_members(json::Value object, const std::string& prefix) {
        for (const json::Value member : object.members()) {
            if (member.is_null() || prefix.size() + member.key().size() > max_key_size) {
                continue;
            }
            const std::string key = text::concat(prefix, member.key());
            if (member.is_object()) {
                add_members(member, key + ".");
            } else {
                metadata_.values.emplace(key, member.is_array() ? array(member) : scalar(member));
            }
        }
    }

private:
    static void count(std::size_t& so_far, std::size_t most, std::string_view what) {
        if (++so_far > most) {
            throw_error(text::format("more than the limit of {} {}", most, what));
        }
    }

    Metadata::Value scalar(json::Value value) {
        count(values_, max_config_values, "values");
        if (value.is_text()) {
            // A config that was edited by hand may have its sizes in quotes.
            const auto whole = text::integer<std::uint32_t>(value.text());
            return whole ? Metadata::Value(static_cast<double>(*whole))
                         : std::string(*value.text());
        }
        return value.is_bool() ? Metadata::Value(*value.as_bool())
                               : Metadata::Value(*value.number());
    }

    Metadata::Value array(json::Value value) {
        count(values_, max_config_values, "values");
        const std::vector<json::Value> items = value.items();
        const auto is_scalar = [](json::Value item) {
            return !item.is_null() && !item.is_array() && !item.is_object();
        };
        if (items.size() > Metadata::max_kept_items || !std::ranges::all_of(items, is_scalar)) {
            return Metadata::Length{items.size()};
        }
        std::vector<double> numbers;
        std::vector<std::string> texts;
        for (const json::Value item : items) {
            Metadata::Value each = scalar(item);
            if (auto* text = std::get_if<std::string>(&each)) {
                texts.push_back(std::move(*text));
            } else {
                const bool* flag = std::get_if<bool>(&each);
                numbers.push_back(flag != nullptr ? *flag : std::get<double>(each));
            }
        }
        if (texts.empty()) {
            return numbers;
        }
        return numbers.empty() ? Metadata::Value(std::move(texts)) : Metadata::Length{items.size()};
    }

    Metadata& metadata_;
    std::size_t values_ = 0;
};

}  // namespace

void add_config(Metadata& metadata, std::string json, const std::string& prefix) {
    refuse_if_placeholder(json);
    if (text::contains(json, "Infinity") || text::contains(json, "NaN")) {
        replace_non_finite(json);
    }
    const json::Document document(json);
    Flattener(metadata).add_members(document.root(), prefix);
}

void lift_text_config(Metadata& metadata) {
    for (const std::string_view prefix :
         {"text_config.", "llm_config.", "language_config.", "thinker_config.text_config."}) {
        std::vector<std::pair<std::string, Metadata::Value>> lifted;
        for (auto at = metadata.values.lower_bound(prefix);
             at != metadata.values.end() && at->first.starts_with(prefix); ++at) {
            lifted.emplace_back(at->first.substr(prefix.size()), at->second);
        }
        for (auto& [key, value] : lifted) {
            metadata.values.insert_or_assign(std::move(key), std::move(value));
        }
        if (!lifted.empty()) {
            return;
        }
    }
}

std::vector<std::string> files_of_index(std::string_view json) {
    refuse_if_placeholder(json);
    const json::Document document(json);
    std::set<std::string_view> files;
    for (const json::Value entry : document.root()["weight_map"].members()) {
        const std::string_view file = entry.text().value_or("");
        if (files.insert(file).second && !stays_inside(file)) {
            entry.throw_error("names " + in_quotes(file) + ", which is not in the model's folder");
        }
        if (files.size() > max_shards) {
            throw_error(text::format("names more than the limit of {} shards", max_shards));
        }
    }
    if (files.empty()) {
        throw_error("has no weight_map");
    }
    return {files.begin(), files.end()};
}

}  // namespace berth::models::readers
