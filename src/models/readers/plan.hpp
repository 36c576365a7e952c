// Works out from file names which files make up each variant of a model.
#pragma once

#include "models/readers/store.hpp"

namespace berth::models::readers {

inline constexpr const char* pipeline_index = "model_index.json";
inline constexpr const char* adapter_config = "adapter_config.json";

struct VariantFiles {
    std::string name{};
    std::string label{};  ///< The quantisation, as the publisher calls it.
    std::vector<std::string> shards{};
    std::vector<std::string> projector{};
    std::vector<std::string> draft{};
    bool is_whole_folder = false;  ///< Whether an engine is given the folder, and not a file.
    bool is_pipeline = false;      ///< If so, the shards are those of all its parts.
};

/// Never empty. If there is no model, it throws an Error that says what the store holds instead.
std::vector<VariantFiles> plan_variants(Store& store, std::string_view selector);
VariantFiles plan_variant_of(Store& store, const std::string& path);

/// The files of the one model in the folder that holds `neighbour`: safetensors, or else pickles.
std::vector<std::string> weights_beside(Store& store, const std::string& neighbour);

/// The path of a file in the same folder as `path`.
inline std::string beside(const std::string& path, std::string_view name) {
    return path.substr(0, path.rfind('/') + 1).append(name);
}

}  // namespace berth::models::readers
