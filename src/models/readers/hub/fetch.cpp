// Pieces grow from 128 KiB to 4 MiB, so the last one reaches a little into the weights. Most of a
// GGUF header is the vocabulary, which all quantisations share, so it is downloaded once and
// skipped in the other files. A skip is trusted only if the rest parses and the tensors end exactly
// where the file ends. Otherwise that header is read in full.
#include "models/readers/hub/fetch.hpp"

#include "support/format.hpp"
#include "support/text.hpp"

#include <list>
#include <utility>

namespace berth::models::readers::hub {
namespace {

constexpr std::size_t max_requests_at_once = 16;
constexpr Bytes max_bytes_at_once = 128_MiB;
constexpr Bytes first_piece = 128_KiB;
constexpr Bytes largest_piece = 4_MiB;

/// Returns the bytes of `range`, even if the server ignored the range and sent the file from its
/// start.
std::string_view piece_of(const os::HttpReply& reply, Range range, std::uint64_t file_size) {
    std::uint64_t start = 0;
    auto size = text::integer<std::uint64_t>(header_of(reply, "content-length"));
    if (reply.status == 206) {
        // "bytes 0-99/1234"
        const std::string_view stated = text::cut(header_of(reply, "content-range"), ' ').second;
        start = text::integer<std::uint64_t>(text::cut(stated, '-').first).value_or(UINT64_MAX);
        size = text::integer<std::uint64_t>(text::cut(stated, '/').second);
    }
    if (start == 0) {
        refuse_if_placeholder(reply.body);
    }
    if (size && *size != file_size) {
        throw_error(text::format("the server has {} bytes of this file, but its listing says {}",
                                 *size, file_size),
                    "the file may have just changed: try again");
    }
    if (start > range.offset || reply.body.size() < range.offset - start + range.size) {
        throw Error(ErrorCode::network, "the server sent the wrong part of a file",
                    "check the server's address and the proxy variables");
    }
    return std::string_view(reply.body).substr(range.offset - start, range.size);
}

class Download {
public:
    Download(std::size_t index, const RemoteFile& file, ArraySizes& arrays)
        : index_(index), file_(file), parser_(file.size, &arrays) {}

    [[nodiscard]] std::size_t index() const { return index_; }

    [[nodiscard]] Bytes expected() const { return Bytes{parser_.next(piece_.count()).size}; }

    [[nodiscard]] os::HttpRequest request() const {
        const Range range = parser_.next(piece_.count());
        const std::uint64_t end = range.offset + range.size;
        // The limit is for a server that ignores the range, and sends the file from its start.
        return {.url = file_.url,
                .max_reply_bytes = end,
                .headers = {text::format("Range: bytes={}-{}", range.offset, end - 1)},
                .keep_start = true};
    }

    /// Empty until the header is complete.
    std::optional<HeaderOrError> take(const os::HttpReply& reply) {
        const Range range = parser_.next(piece_.count());
        try {
            if (!feed(piece_of(reply, range, file_.size))) {
                return std::nullopt;
            }
        } catch (const Error& error) {
            if (error.code() != ErrorCode::invalid_input) {
                throw;
            }
            return error;
        }
        if (parser_.finished()) {
            return parser_.take();
        }
        // Pieces grow while a vocabulary is read. After skipping one, little is left, so they start
        // small again.
        const Bytes gap = Bytes{parser_.next(0).offset} - Bytes{range.offset + range.size};
        piece_ = gap > 1_MiB ? first_piece : std::min(piece_ * 4, largest_piece);
        return std::nullopt;
    }

private:
    /// Returns false if parsing must restart, because a skip may have landed in the wrong place.
    bool feed(std::string_view piece) {
        try {
            parser_.feed(piece);
            return true;
        } catch (const Error&) {
            if (!std::exchange(may_jump_, false)) {
                throw;
            }
            parser_ = FileParser(file_.size);
            piece_ = first_piece;
            return false;
        }
    }

    std::size_t index_;
    const RemoteFile& file_;
    FileParser parser_;
    Bytes piece_ = first_piece;
    bool may_jump_ = true;
};

}  // namespace

void fetch_headers(const Client& client, std::span<const RemoteFile* const> files,
                   ArraySizes& arrays, os::Deadline deadline, const Receiver& receive) {
    std::list<Download> downloads;
    for (std::size_t index = 0; index < files.size(); ++index) {
        try {
            downloads.emplace_back(index, *files[index], arrays);
        } catch (const Error& error) {
            receive(index, error);
        }
    }
    while (!downloads.empty()) {
        std::vector<os::HttpRequest> requests;
        Bytes most;
        Bytes expected;
        for (const Download& download : downloads) {
            if (requests.size() == max_requests_at_once || most >= max_bytes_at_once) {
                break;
            }
            requests.push_back(download.request());
            expected = expected + download.expected();
            most = most + Bytes{requests.back().max_reply_bytes};
        }
        auto download = downloads.begin();
        for (const os::HttpReply& reply : client.get(std::move(requests), expected, deadline)) {
            if (std::optional<HeaderOrError> outcome = download->take(reply)) {
                receive(download->index(), std::move(*outcome));
                download = downloads.erase(download);
            } else {
                ++download;
            }
        }
    }
}

}  // namespace berth::models::readers::hub
