#include "models/readers/assemble.hpp"

#include "models/kind.hpp"
#include "models/readers/gguf_tensors.hpp"
#include "models/readers/names.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

namespace berth::models::readers {
namespace {

/// `split.no` counts from 0, and the numbers in the files' names from 1.
void check_place(const Shard& shard, std::size_t index, std::size_t count) {
    const Metadata& metadata = shard.header->metadata;
    const std::uint64_t its_index = metadata.count("split.no").value_or(0);
    const std::uint64_t its_count =
        std::max<std::uint64_t>(metadata.count("split.count").value_or(1), 1);
    if (its_index != index || its_count != count) {
        throw_error(
            text::format(
                "{} is shard {} of {} according to its header, but {} according to its name",
                shard.name.empty() ? "the file" : shard.name, its_index + 1, its_count,
                count == 1 ? "a whole model" : text::format("{} of {}", index + 1, count)),
            "put all shards in one folder, with names like NAME-00001-of-00002.gguf");
    }
}

}  // namespace

Weights join_shards(std::span<const Shard> shards, std::vector<std::string>& notes) {
    const FileHeader& first = *shards.front().header;
    Weights weights{.metadata = first.metadata};
    for (std::size_t index = 0; index < shards.size(); ++index) {
        const FileHeader& header = *shards[index].header;
        if (header.format != first.format) {
            throw_error(shards[index].name + " is in a different format from the first shard");
        }
        if (header.format == Format::gguf) {
            check_place(shards[index], index, shards.size());
        }
        weights.tensors.insert(weights.tensors.end(), header.tensors.begin(), header.tensors.end());
        for (const std::string& note : header.notes) {
            add_once(notes, note);
        }
    }
    if (shards.size() > 1) {
        check_unique_names(weights.tensors);
        const auto claimed = first.metadata.count("split.tensors.count");
        if (claimed && *claimed != weights.tensors.size()) {
            throw_error(
                text::format("the shards hold {} tensors, but the first shard says there are {}",
                             weights.tensors.size(), *claimed),
                "they may come from different uploads: download them again");
        }
    }
    if (weights.bytes() == 0) {
        throw_error("holds no weights");
    }
    return weights;
}

std::string quantization_of(const Weights& weights) {
    if (const auto name = file_type_name(weights.metadata)) {
        return std::string(*name);
    }
    for (const char* key : {"quantization_config.quantization.quant_algo",
                            "quantization_config.quant_algo", "quantization_config.quant_method"}) {
        if (const auto method = weights.metadata.text(key)) {
            return upper(*method);
        }
    }
    if (is_for_mlx(weights.metadata)) {
        return text::format("MLX {}-bit", weights.metadata.count("quantization.bits").value_or(0));
    }
    std::map<std::string_view, std::uint64_t> bytes_of_type;
    for (const Tensor& tensor : weights.tensors) {
        bytes_of_type[tensor.type] += tensor.bytes;
    }
    const auto bytes_of = [](const auto& entry) { return entry.second; };
    return std::string(std::ranges::max_element(bytes_of_type, {}, bytes_of)->first);
}

}  // namespace berth::models::readers
