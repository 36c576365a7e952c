#include "models/readers/hub/listing.hpp"

#include "core/json_reader.hpp"
#include "models/readers/names.hpp"
#include "models/readers/store.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace berth::models::readers::hub {
namespace {

constexpr std::size_t max_pages = 1000;
constexpr std::size_t max_files = 100'000;
constexpr std::size_t max_path_size = 1024;

/// From `Link: <URL>; rel="next"`.
std::optional<std::string_view> next_page(const os::HttpReply& reply) {
    for (const std::string_view link : text::split(header_of(reply, "link"), '<')) {
        const auto [url, attributes] = text::cut(link, '>');
        if (text::contains(attributes, "rel=\"next\"") || text::contains(attributes, "rel=next")) {
            return url;
        }
    }
    return std::nullopt;
}

void add_page(Listing& listing, std::string_view page, const std::string& files_url) {
    refuse_if_placeholder(page);
    const json::Document document(page);
    for (const json::Value entry : document.root().items()) {
        const std::string_view path = entry["path"].text().value_or("");
        if (entry["type"].text() != "file" || path.size() > max_path_size || !stays_inside(path)) {
            continue;
        }
        const json::Value stored = entry["lfs"].is_object() ? entry["lfs"] : entry;
        const auto size =
            stored["size"].is_null() ? entry["size"].as_uint() : stored["size"].as_uint();
        if (!size) {
            entry.throw_error("has no size");
        }
        // A gated repository shows asterisks in place of the hash.
        const std::string_view hash = stored["oid"].text().value_or("");
        listing[std::string(path)] = {files_url + escaped(path, "/"), *size,
                                      std::string(is_hexadecimal(hash) ? hash : "")};
    }
}

}  // namespace

Listing list_files(const Client& client, const Reference& reference, os::Deadline deadline) {
    const std::string revision = escaped(reference.revision);
    const std::string files_url =
        text::format("{}/{}/resolve/{}/", client.endpoint(), reference.repository, revision);
    std::string url = text::format("{}/api/models/{}/tree/{}?recursive=true", client.endpoint(),
                                   reference.repository, revision);
    Listing listing;
    for (std::size_t page = 0; page < max_pages && listing.size() <= max_files; ++page) {
        const std::vector<os::HttpReply> replies = client.get({{.url = url}}, Bytes{}, deadline);
        try {
            add_page(listing, replies.front().body, files_url);
        } catch (const Error& error) {
            throw Error(
                ErrorCode::network,
                text::concat("the server's file list is not in the Hub's format: ", error.what()),
                "check HF_ENDPOINT and the proxy variables");
        }
        const auto next = next_page(replies.front());
        if (!next) {
            return listing;
        }
        url = follow(url, *next);
    }
    throw_error(
        text::format("lists more than the limit of {} files or {} pages", max_files, max_pages));
}

}  // namespace berth::models::readers::hub
