#include "models/header.hpp"

#include <cmath>

namespace berth::models {
namespace {

template <class Type>
const Type* find(const Metadata& metadata, std::string_view key) {
    const auto found = metadata.values.find(key);
    return found == metadata.values.end() ? nullptr : std::get_if<Type>(&found->second);
}

template <class Type, class Result = std::optional<Type>>
Result copy_of(const Metadata& metadata, std::string_view key) {
    const Type* value = find<Type>(metadata, key);
    return value == nullptr ? Result{} : Result(*value);
}

}  // namespace

std::optional<bool> Metadata::flag(std::string_view key) const {
    return copy_of<bool>(*this, key);
}

std::optional<double> Metadata::number(std::string_view key) const {
    return copy_of<double>(*this, key);
}

std::optional<std::uint64_t> Metadata::count(std::string_view key) const {
    const double value = number(key).value_or(-1);
    if (value >= 0 && value <= 0x1p53 && value == std::floor(value)) {
        return static_cast<std::uint64_t>(value);
    }
    return std::nullopt;
}

std::optional<std::string_view> Metadata::text(std::string_view key) const {
    return copy_of<std::string, std::optional<std::string_view>>(*this, key);
}

std::vector<double> Metadata::numbers(std::string_view key) const {
    return copy_of<std::vector<double>, std::vector<double>>(*this, key);
}

std::vector<std::string> Metadata::texts(std::string_view key) const {
    return copy_of<std::vector<std::string>, std::vector<std::string>>(*this, key);
}

std::optional<std::uint64_t> Metadata::length(std::string_view key) const {
    if (const auto* length = find<Length>(*this, key)) {
        return length->items;
    }
    if (const auto* items = find<std::vector<double>>(*this, key)) {
        return items->size();
    }
    if (const auto* items = find<std::vector<std::string>>(*this, key)) {
        return items->size();
    }
    return std::nullopt;
}

std::uint64_t Tensor::elements() const {
    std::uint64_t product = 1;
    for (const std::uint64_t extent : shape) {
        product *= extent;
    }
    return product;
}

std::uint64_t Weights::bytes() const {
    std::uint64_t sum = 0;
    for (const Tensor& tensor : tensors) {
        sum += tensor.bytes;
    }
    return sum;
}

}  // namespace berth::models
