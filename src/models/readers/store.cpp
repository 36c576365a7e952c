#include "models/readers/store.hpp"

#include "support/text.hpp"

namespace berth::models::readers {
namespace {

constexpr Bytes max_kept = 160_MiB;

std::size_t footprint(const Metadata::Value& value) {
    std::size_t size = sizeof(value);
    if (const auto* text = std::get_if<std::string>(&value)) {
        size += text->size();
    } else if (const auto* numbers = std::get_if<std::vector<double>>(&value)) {
        size += numbers->size() * sizeof(double);
    } else if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
        for (const std::string& each : *texts) {
            size += sizeof(std::string) + each.size();
        }
    }
    return size;
}

}  // namespace

void Store::account_for(const Metadata& metadata, std::span<const Tensor> tensors) {
    for (const auto& [key, value] : metadata.values) {
        kept_ = kept_ + Bytes{sizeof(std::string) + key.size() + footprint(value)};
    }
    for (const Tensor& tensor : tensors) {
        kept_ = kept_ + Bytes{sizeof(Tensor) + tensor.name.size() +
                              tensor.shape.size() * sizeof(std::uint64_t)};
    }
    if (kept_ > max_kept) {
        throw_error("the headers together take more than the limit of " + to_string(max_kept),
                    "name one file or quantisation");
    }
}

Error about(std::string_view variant, const Error& error) {
    return {error.code(), text::concat(variant, ": ", error.what()), error.hint()};
}

std::string variable(const ReadOptions& options, std::string_view name) {
    const auto found = options.variables.find(name);
    return found == options.variables.end() ? "" : std::string(text::trim(found->second));
}

std::string home_folder(const ReadOptions& options) {
    const std::string home = variable(options, "HOME");
    return home.empty() ? variable(options, "USERPROFILE") : home;
}

}  // namespace berth::models::readers
