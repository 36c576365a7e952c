#include "models/readers/ollama_registry.hpp"

#include "models/readers/hub/fetch.hpp"
#include "support/text.hpp"

namespace berth::models::readers {
namespace {

constexpr const char* registry_variable = "BERTH_OLLAMA_REGISTRY";

class NoManifest : public std::exception {};

}  // namespace

bool may_ask_registry(const ReadOptions& options) {
    return !text::equals_ignoring_case(variable(options, registry_variable), "off");
}

OllamaRegistry::OllamaRegistry(const OllamaName& name, const ReadOptions& options)
    : Client(options, registry_variable, text::concat("https://", name.host)),
      options_(options),
      cache_(options, endpoint()),
      repository_(text::concat(endpoint(), "/v2/", name.owner, "/", name.model)),
      manifest_(text::concat(repository_, "/manifests/", name.tag)) {}

std::optional<std::string> OllamaRegistry::read_manifest() const {
    const os::HttpRequest request{
        .url = manifest_,
        .max_reply_bytes = max_manifest_size.count(),
        .headers = {"Accept: application/vnd.docker.distribution.manifest.v2+json"}};
    try {
        return std::move(get({request}, {}, options_.deadline).front().body);
    } catch (const NoManifest&) {
        return std::nullopt;
    }
}

hub::RemoteFile OllamaRegistry::file_of(const Blob& blob) const {
    return {text::concat(repository_, "/blobs/sha256:", blob.hash), blob.size, blob.hash};
}

FileHeader OllamaRegistry::read_header(const Blob& blob) const {
    const hub::RemoteFile file = file_of(blob);
    if (std::optional<FileHeader> kept = cache_.load_header(file)) {
        return std::move(*kept);
    }
    FileHeader header;
    ArraySizes arrays;
    const hub::RemoteFile* const only = &file;
    const auto receive = [&](std::size_t /*index*/, HeaderOrError outcome) {
        if (const auto* error = std::get_if<Error>(&outcome)) {
            throw Error(*error);
        }
        header = std::get<FileHeader>(std::move(outcome));
    };
    hub::fetch_headers(*this, {&only, 1}, arrays, options_.deadline, receive);
    cache_.store_header(file, header);
    return header;
}

std::string OllamaRegistry::read_text(const Blob& blob, Bytes limit) const {
    const hub::RemoteFile file = file_of(blob);
    if (std::optional<std::string> kept = cache_.load_text(file)) {
        return std::move(*kept);
    }
    const os::HttpRequest request{.url = file.url, .max_reply_bytes = limit.count()};
    std::string content = std::move(get({request}, {}, options_.deadline).front().body);
    // A wrong size may mean a proxy's error page, which must not be cached.
    if (content.size() == file.size) {
        cache_.store_text(file, content);
    }
    return content;
}

void OllamaRegistry::explain(const std::string& url, const os::HttpReply& reply,
                             const std::string& answer) const {
    if (reply.status == 404 && text::contains(url, "/manifests/")) {
        throw NoManifest();
    }
    if (reply.status == 404) {
        throw_error("a layer that the manifest lists was not found (" + answer + ")",
                    "the model may have just changed: try again");
    }
    if (reply.status == 401) {
        throw_error("the registry requires a login for this model (" + answer + ")",
                    "check the name; berth reads a private model once `ollama pull` has stored it");
    }
}

}  // namespace berth::models::readers
