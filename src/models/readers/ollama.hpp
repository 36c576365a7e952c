// Reads Ollama models from the local store, or else from the registry. The server need not be
// running.
#pragma once

#include "models/header.hpp"

namespace berth::models::readers {

/// The metadata key for the Modelfile's `num_ctx`.
inline constexpr std::string_view own_context_key = "ollama.num_ctx";

/// The store of Ollama's Linux service.
inline constexpr std::string_view service_store = "/usr/share/ollama/.ollama/models";

/// The folders in which Ollama may keep its models.
std::vector<std::string> ollama_stores(const ReadOptions& options);

/// `name` is [HOST/][NAMESPACE/]MODEL[:TAG]. The model's path is STORE/blobs/FILE, or empty where
/// it is not pulled yet.
Header read_ollama_model(std::string_view name, const ReadOptions& options);

}  // namespace berth::models::readers
