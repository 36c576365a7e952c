// Models that are not one set of GGUF or safetensors files: pipelines, adapters, pickles and ONNX.
#pragma once

#include "models/readers/plan.hpp"

namespace berth::models::readers {

/// Empty unless the store has a pipeline's index, and weights in the folders that it names.
std::optional<VariantFiles> plan_pipeline(Store& store);

/// Used when the store has no other model. Finds an adapter, pickles with a config, or ONNX files.
std::vector<VariantFiles> plan_other_layouts(Store& store);

std::vector<std::string> pickles_beside(const Store& store, const std::string& neighbour);

/// The ONNX file and its external weight files.
std::vector<std::string> onnx_files_of(const Store& store, const std::string& path);

/// Among "X.safetensors", "X.fp16.safetensors" and so on, keeps only the files loaded by default.
void keep_one_precision(std::vector<std::string>& files);

/// Empty for a file with a header that berth reads.
std::optional<Format> format_without_header(std::string_view path);

/// Represents a file that is never opened as one tensor of the config's type.
Tensor tensor_of_file(Store& store, const std::string& path, const Metadata& config);

/// Empty unless the weights are an adapter. Throws Error if its base model is not named.
std::optional<Adapter> adapter_in(Store& store, const std::string& path, const Weights& weights);

/// Adds the keys of Mistral's params.json under transformers' names.
void add_mistral_params(Metadata& metadata, std::string json);

}  // namespace berth::models::readers
