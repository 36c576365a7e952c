// What a Model holds.
#pragma once

#include <berth/error.hpp>
#include <berth/model.hpp>

#include "models/memory/network.hpp"
#include "models/transformers/architecture.hpp"

namespace berth::models {

/// One variant, and how it is to be run.
struct ModelVariant {
    /// Only names and paths remain. The tensors' sizes are summed into the networks.
    Header header{};
    Network network{};
    std::optional<Network> draft{};
    ModelOptions options{};  ///< With the engine and its defaults filled in.
    std::optional<torch::Architecture> architecture{};  ///< Only for the transformers engine.
};

struct Contents {
    std::vector<ModelVariant> variants{};
    std::vector<Diagnostic> diagnostics{};

    /// Why there are no variants. Set for an Ollama model that another node may still have.
    std::optional<Error> absence{};

    static const Contents& of(const Model& model) { return *model.contents_; }
};

/// The NAME of "ollama:NAME".
std::optional<std::string_view> ollama_name(std::string_view reference);

}  // namespace berth::models
