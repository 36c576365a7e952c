// Reads a model that is not pulled yet, with the same requests that `ollama pull` sends.
#pragma once

#include "models/readers/hub/cache.hpp"
#include "models/readers/ollama_blobs.hpp"
#include "models/readers/ollama_name.hpp"

namespace berth::models::readers {

/// False where BERTH_OLLAMA_REGISTRY is "off".
bool may_ask_registry(const ReadOptions& options);

class OllamaRegistry final : public BlobSource, private hub::Client {
public:
    /// Keeps a reference to the options.
    OllamaRegistry(const OllamaName& name, const ReadOptions& options);

    /// Empty where the registry has no such model or tag.
    [[nodiscard]] std::optional<std::string> read_manifest() const;

    [[nodiscard]] std::string path_of(const Blob& /*blob*/) const override { return {}; }
    [[nodiscard]] FileHeader read_header(const Blob& blob) const override;
    [[nodiscard]] std::string read_text(const Blob& blob, Bytes limit) const override;

private:
    [[nodiscard]] hub::RemoteFile file_of(const Blob& blob) const;
    void explain(const std::string& url, const os::HttpReply& reply,
                 const std::string& answer) const override;

    const ReadOptions& options_;
    hub::Cache cache_;
    std::string repository_;  ///< The repository's URL.
    std::string manifest_;
};

}  // namespace berth::models::readers
