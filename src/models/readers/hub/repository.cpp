#include "models/readers/hub/repository.hpp"

#include "models/readers/disk.hpp"
#include "models/readers/hub/cache.hpp"
#include "models/readers/hub/fetch.hpp"
#include "models/readers/names.hpp"
#include "models/readers/variants.hpp"
#include "os/files.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::models::readers::hub {
namespace {

class Repository : public Store {
public:
    Repository(const Client& client, Listing listing, std::string downloads,
               const ReadOptions& options)
        : client_(client),
          options_(options),
          cache_(options, client.endpoint()),
          listing_(std::move(listing)),
          downloads_(std::move(downloads)) {
        for (const auto& [path, file] : listing_) {
            paths_.push_back(path);
        }
    }

    [[nodiscard]] const std::vector<std::string>& paths() const override { return paths_; }
    [[nodiscard]] std::string locate(const std::string& path) const override { return path; }

    std::uint64_t size_of(const std::string& path) override { return listing_.at(path).size; }

    std::string read_text(const std::string& path, Bytes limit) override {
        const RemoteFile& file = listing_.at(path);
        if (Bytes{file.size} > limit) {
            throw_error("larger than the limit of " + to_string(limit));
        }
        if (auto content = cache_.load_text(file)) {
            return std::move(*content);
        }
        if (os::kind_of(downloaded(file)) == os::FileKind::file) {
            return read_small_file(downloaded(file), limit);
        }
        std::vector<os::HttpReply> replies =
            client_.get({{.url = file.url, .max_reply_bytes = limit.count()}}, Bytes{file.size},
                        options_.deadline);
        std::string& content = replies.front().body;
        // A wrong size may mean a proxy's error page, which must not be cached.
        if (content.size() == file.size) {
            cache_.store_text(file, content);
        }
        return std::move(content);
    }

    std::vector<HeaderOrError> read_headers(const std::vector<std::string>& paths) override {
        std::vector<HeaderOrError> outcomes(paths.size());
        std::vector<const RemoteFile*> remote;
        std::vector<std::size_t> places;
        for (std::size_t index = 0; index < paths.size(); ++index) {
            const RemoteFile& file = listing_.at(paths[index]);
            if (std::optional<FileHeader> header = without_network(file)) {
                account_for(header->metadata, header->tensors);
                outcomes[index] = std::move(*header);
            } else {
                remote.push_back(&file);
                places.push_back(index);
            }
        }

        std::size_t done = 0;
        ArraySizes arrays;
        const auto fetch = [&](std::size_t first, std::size_t count) {
            const auto receive = [&](std::size_t index, HeaderOrError outcome) {
                if (const auto* header = std::get_if<FileHeader>(&outcome)) {
                    account_for(header->metadata, header->tensors);
                    cache_.store_header(*remote[first + index], *header);
                }
                outcomes[places[first + index]] = std::move(outcome);
                report(++done, remote.size());
            };
            fetch_headers(client_, std::span(remote).subspan(first, count), arrays,
                          options_.deadline, receive);
        };
        // A vocabulary is megabytes long, and the same in every quantisation. Once one file has
        // shown where it ends, the others jump over it.
        const std::size_t leaders =
            !remote.empty() && has_ending(paths[places.front()], ".gguf") ? 1 : 0;
        report(0, remote.size());
        fetch(0, leaders);
        fetch(leaders, remote.size() - leaders);
        return outcomes;
    }

private:
    /// Where Hugging Face's tools keep the file once it is fully downloaded.
    [[nodiscard]] std::string downloaded(const RemoteFile& file) const {
        return downloads_ + "/blobs/" + file.hash;
    }

    [[nodiscard]] std::optional<FileHeader> without_network(const RemoteFile& file) const {
        try {
            const bool is_downloaded = os::kind_of(downloaded(file)) == os::FileKind::file;
            return is_downloaded ? read_file_header(downloaded(file), options_.deadline)
                                 : cache_.load_header(file);
        } catch (const Error&) {
            return std::nullopt;
        }
    }

    void report(std::size_t done, std::size_t total) const {
        if (options_.progress && total > 0) {
            options_.progress(done, total);
        }
    }

    const Client& client_;
    const ReadOptions& options_;
    Cache cache_;
    Listing listing_;
    std::string downloads_;
    std::vector<std::string> paths_;
};

Listing list_or_refuse(const Client& client, const Reference& reference, bool has_copy,
                       const ReadOptions& options) {
    constexpr std::array<std::string_view, 4> yes = {"1", "on", "yes", "true"};
    if (holds(yes, text::lower(variable(options, "HF_HUB_OFFLINE")))) {
        throw_error(has_copy ? "HF_HUB_OFFLINE is set"
                             : "not in the Hugging Face cache, and HF_HUB_OFFLINE is set");
    }
    // If the network drops requests, half the time must remain for reading the local copy.
    const os::Deadline now = os::Clock::now();
    return list_files(client, reference,
                      has_copy ? now + (options.deadline - now) / 2 : options.deadline);
}

void name_after(std::vector<Header>& headers, const Reference& reference) {
    const std::string repository =
        reference.repository + (reference.revision == "main" ? "" : "@" + reference.revision);
    for (Header& header : headers) {
        const bool can_be_selected = header.format == Format::gguf;
        header.name = can_be_selected ? text::concat(repository, ":", header.name) : repository;
    }
}

/// `failure` is the error from listing the repository on the Hub.
std::vector<Header> read_copy(const std::string& snapshot, const Reference& reference,
                              const Error& failure, const ReadOptions& options) {
    try {
        std::vector<Header> headers = read_folder(snapshot, reference.selector, options);
        name_after(headers, reference);
        headers.front().warnings.push_back(text::concat(
            "this is the copy in the Hugging Face cache, which may be old (", failure.what(), ")"));
        return headers;
    } catch (const Error& error) {
        throw Error(failure.code(),
                    text::concat(failure.what(), "; in the Hugging Face cache: ", error.what()),
                    *failure.hint() == '\0' ? error.hint() : failure.hint());
    }
}

}  // namespace

std::vector<Header> read_repository(std::string_view written, const ReadOptions& options) {
    const Reference reference = parse_reference(written);
    const Client client(options);
    const std::string downloads = cached_repository(reference, options);
    const std::optional<std::string> snapshot = snapshot_in(downloads, reference.revision);

    Listing listing;
    try {
        listing = list_or_refuse(client, reference, snapshot.has_value(), options);
    } catch (const Error& error) {
        if (!snapshot) {
            throw;
        }
        return read_copy(*snapshot, reference, error, options);
    }

    Repository repository(client, std::move(listing), downloads, options);
    std::vector<Header> headers = read_variants(repository, reference.selector);
    name_after(headers, reference);
    for (Header& header : headers) {
        if (header.adapter) {
            header.adapter->location = reference.repository;
        }
        header.repository = reference.repository;
        header.revision = reference.revision == "main" ? "" : reference.revision;
    }
    return headers;
}

}  // namespace berth::models::readers::hub
