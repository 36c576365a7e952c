#include "settings/synonyms.hpp"

#include <algorithm>
#include <array>

namespace berth::settings {
namespace {

struct Synonym {
    std::string_view elsewhere{};
    std::string_view here{};
    std::string_view suffix{};
};

constexpr auto synonyms = std::to_array<Synonym>({
    {"gpus", "count"},       {"gpu", "only"},         {"device", "DEVICE"},
    {"device", "only"},      {"memory", "vram"},      {"mem", "ram"},
    {"model", "MODEL"},      {"ctx", "context"},      {"ctx-size", "context"},
    {"batch-size", "batch"}, {"seq-len", "sequence"}, {"lora", "train", " lora"},
    {"port", "listen"},      {"host", "listen"},      {"name", "label"},
    {"f", "follow"},         {"status", "jobs"},      {"queue", "jobs"},
    {"ps", "jobs"},          {"kill", "cancel"},
});

/// Gives a flag and its key the same spelling: "--batch-size" and "batch_size" are "batch-size".
std::string bare_name(std::string_view name) {
    std::string bare(name);
    bare.erase(0, bare.find_first_not_of('-'));
    std::ranges::replace(bare, '_', '-');
    return bare;
}

}  // namespace

std::optional<std::string> synonym_of(std::string_view written,
                                      const std::vector<std::string_view>& names) {
    for (const auto& [elsewhere, here, suffix] : synonyms) {
        const auto name = std::ranges::find(names, here, bare_name);
        if (elsewhere == bare_name(written) && name != names.end()) {
            return std::string(*name).append(suffix);
        }
    }
    return std::nullopt;
}

}  // namespace berth::settings
