// A projector has "mmproj" in its name, and a draft head starts with "mtp-". One of each can go
// with a model, from the model's folder or the folder above its quantisation's. A file that is
// named after the model is preferred, and a file that is named after another model is never used.
#include "models/readers/names.hpp"

#include "os/files.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>
#include <cstdlib>
#include <tuple>

namespace berth::models::readers {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

struct ShardName {
    std::string_view stem{};
    std::string_view count{};  ///< As written; empty for a file that is not a shard.
    std::size_t number = 0;
    std::string_view ending{};
};

ShardName split_shard_name(std::string_view path) {
    const std::size_t dot = path.rfind('.');
    const bool has_dot = dot != std::string_view::npos && path.find('/', dot) == std::string::npos;
    const std::string_view whole = has_dot ? path.substr(0, dot) : path;
    const std::string_view ending = path.substr(whole.size());
    const std::size_t of = whole.rfind("-of-");
    const std::size_t dash = whole.substr(0, of).rfind('-');
    if (of != std::string_view::npos && dash != std::string_view::npos) {
        const std::string_view number = whole.substr(dash + 1, of - dash - 1);
        const std::string_view count = whole.substr(of + 4);
        const auto value = text::integer<std::size_t>(number);
        if (number.size() == 5 && value && text::integer<std::size_t>(count)) {
            return {whole.substr(0, dash), count, *value, ending};
        }
    }
    return {.stem = whole, .ending = ending};
}

/// Lower-cases the name, and splits it at dashes, dots and spaces.
std::vector<std::string> words_of(std::string_view name) {
    std::string spaced = text::lower(name);
    std::ranges::replace_if(spaced, [](char each) { return each == '-' || each == '.'; }, ' ');
    const std::vector<std::string_view> words = text::words(spaced);
    return {words.begin(), words.end()};
}

bool is_quantization(std::string_view word) {
    constexpr std::array<std::string_view, 6> floats = {"f16",  "f32",  "bf16",
                                                        "fp16", "fp32", "fp8"};
    if (holds(floats, word) || word.starts_with("mxfp") || word.starts_with("nvfp")) {
        return true;
    }
    word.remove_prefix(word.starts_with("iq") || word.starts_with("tq") ? 1 : 0);
    return word.size() > 1 && word[0] == 'q' &&
           decimal_digits.find(word[1]) != std::string_view::npos &&
           (word.size() == 2 || word[2] == '_');
}

/// Finds a quantisation that an underscore joins to the model's name: "q4_0" in "llama_q4_0".
std::string_view quantization_in(std::string_view word) {
    while (!word.empty() && !is_quantization(word)) {
        word = text::cut(word, '_').second;
    }
    return word;
}

std::string label_in(std::string_view name) {
    const std::vector<std::string> words = words_of(name);
    for (std::size_t index = words.size(); index-- > 0;) {
        if (const std::string_view found = quantization_in(words[index]); !found.empty()) {
            const bool is_dynamic = index > 0 && words[index - 1] == "ud";
            return upper(text::concat(is_dynamic ? "ud-" : "", found));
        }
    }
    return {};
}

int bits_of(std::string_view path) {
    const std::string label = quantization_label(path);
    const std::string_view rest =
        std::string_view(label).substr(std::min(label.find_first_of(decimal_digits), label.size()));
    return text::integer<std::uint8_t>(rest.substr(0, rest.find_first_not_of(decimal_digits)))
        .value_or(0);
}

/// The model that a file name refers to: "gemma34b" for "mmproj-gemma-3-4b-f16.gguf".
std::string model_name_in(std::string_view path) {
    constexpr std::array<std::string_view, 5> filler = {"ggml", "mmproj", "mtp", "model", "ud"};
    std::string variant;
    for (const std::string& word : words_of(os::name_of(stem_of(path)))) {
        if (!holds(filler, word)) {
            variant += word.substr(0, word.size() - quantization_in(word).size());
        }
    }
    std::erase(variant, '_');
    return variant;
}

/// Includes the trailing slash. Empty at the top level.
std::string_view folder_part(std::string_view path) {
    return path.substr(0, path.rfind('/') + 1);
}

}  // namespace

std::string upper(std::string_view text) {
    std::string capitals(text);
    for (char& each : capitals) {
        each = each >= 'a' && each <= 'z' ? static_cast<char>(each - 'a' + 'A') : each;
    }
    return capitals;
}

bool has_ending(std::string_view path, std::string_view ending) {
    return path.size() >= ending.size() &&
           text::equals_ignoring_case(path.substr(path.size() - ending.size()), ending);
}

bool is_pickle_name(std::string_view path) {
    for (const std::string_view ending : {".pt", ".pth", ".ckpt", ".pkl", ".pickle"}) {
        if (has_ending(path, ending)) {
            return true;
        }
    }
    return has_ending(path, ".bin") && os::name_of(path).starts_with("pytorch_model");
}

Role role_of_gguf(std::string_view path) {
    const std::string name = text::lower(os::name_of(path));
    // macOS leaves a "._" file beside each file that it copies to a non-Apple file system.
    if (!name.ends_with(".gguf") || name.starts_with("._")) {
        return Role::other;
    }
    if (text::contains(name, "mmproj")) {
        return Role::projector;
    }
    if (name.starts_with("mtp-")) {
        return Role::draft;
    }
    // Drafts that llama-server loads only when it is told to.
    if (name.starts_with("eagle3-") || name.starts_with("dflash-") || name.starts_with("dspark-")) {
        return Role::other;
    }
    const bool is_matrix = text::contains(name, "imatrix") && label_in(name).empty();
    return is_matrix ? Role::other : Role::model;
}

bool stays_inside(std::string_view path) {
    using namespace std::string_view_literals;
    const std::vector<std::string_view> parts = text::split(path, '/');
    return path.find_first_of("\\:\0"sv) == std::string_view::npos && !path.empty() &&
           !holds(parts, "") && !holds(parts, "..");
}

std::vector<std::string> shards_of(const std::string& path) {
    const ShardName name = split_shard_name(path);
    const std::size_t count = text::integer<std::size_t>(name.count).value_or(0);
    if (name.number == 0 || name.number > count || count > max_shards) {
        return {path};
    }
    std::vector<std::string> shards;
    for (std::size_t number = 1; number <= count; ++number) {
        shards.push_back(with_shard_number(path, number));
    }
    return shards;
}

std::string with_shard_number(const std::string& path, std::size_t number) {
    const ShardName name = split_shard_name(path);
    return name.count.empty()
               ? path
               : text::format("{}-{:05}-of-{}{}", name.stem, number, name.count, name.ending);
}

std::string stem_of(std::string_view path) {
    return std::string(split_shard_name(path).stem);
}

std::string quantization_label(std::string_view path) {
    const std::string label = label_in(os::name_of(stem_of(path)));
    return label.empty() ? label_in(os::name_of(os::folder_of(path))) : label;
}

bool is_named_after(std::string_view path, std::string_view model) {
    const std::string variant = model_name_in(model);
    return !variant.empty() && text::contains(model_name_in(path), variant);
}

Companions::Companions(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
        const Role role = role_of_gguf(path);
        if (role == Role::model) {
            model_subjects_.insert(model_name_in(path));
        } else if (role != Role::other) {
            candidates_.push_back({path, role, model_name_in(path), bits_of(path)});
        }
    }
}

std::string Companions::of(const std::string& model, Role role) const {
    const std::string variant = model_name_in(model);
    const int bits = bits_of(model);
    std::string best;
    std::tuple<bool, std::size_t, bool, int> best_rank{};
    for (const Candidate& each : candidates_) {
        const bool is_named_so = text::contains(variant, each.variant);
        const bool is_for_another = each.variant != variant && !each.variant.empty() &&
                                    model_subjects_.contains(each.variant);
        const bool is_related = is_named_so || text::contains(each.variant, variant);
        if (each.role != role || is_for_another || !is_related ||
            !model.starts_with(folder_part(each.path))) {
            continue;
        }
        // After a matching name, choose as llama.cpp does: the nearest folder, then the nearest
        // number of bits.
        const std::tuple rank{is_named_so, folder_part(each.path).size(), each.variant == variant,
                              -std::abs(each.bits - bits)};
        if (best.empty() || rank > best_rank) {
            best = each.path;
            best_rank = rank;
        }
    }
    return best;
}

}  // namespace berth::models::readers
