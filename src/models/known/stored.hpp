// The models in Ollama's store and in the Hugging Face cache.
#pragma once

#include "models/contents.hpp"

namespace berth::models::known {

struct StoredModels {
    /// The variants of each text-generating model, smallest first.
    std::vector<std::vector<ModelVariant>> models{};
    std::vector<Diagnostic> diagnostics{};  ///< Why any models were left out.
};

/// Makes no network request.
StoredModels read_stored_models(const ModelOptions& options);

}  // namespace berth::models::known
