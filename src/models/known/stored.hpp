// The models in Ollama's store and in the Hugging Face cache.
#pragma once

#include "models/contents.hpp"

namespace berth::models::known {

struct StoredModels {
    /// For each model that writes text, its variants with the smallest first.
    std::vector<std::vector<ModelVariant>> models{};
    std::vector<Diagnostic> diagnostics{};  ///< Why any was left out.
};

/// It sends no request.
StoredModels read_stored_models(const ModelOptions& options);

}  // namespace berth::models::known
