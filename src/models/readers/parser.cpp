#include "models/readers/parser.hpp"

#include <berth/error.hpp>

#include "models/readers/gguf.hpp"
#include "models/readers/safetensors.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <unordered_set>

namespace berth::models::readers {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t bytes_to_tell_format = 128;

[[noreturn]] void refuse_foreign(std::string_view start) {
    refuse_if_placeholder(start);
    const bool is_pickle = start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
    // torch.save puts its pickle in a zip archive.
    if (is_pickle || (start.starts_with("PK\3\4") && text::contains(start, ".pkl"))) {
        refuse_pickle();
    }
    if (start.starts_with("PK\3\4")) {
        throw_error("a zip archive, probably a PyTorch pickle file, which berth never loads",
                    "use the model's safetensors or GGUF files");
    }
    for (const std::string_view magic : {"lmgg", "fmgg", "tjgg"}) {
        if (start.starts_with(magic)) {
            throw_error("in the GGML format that came before GGUF", "download a GGUF of the model");
        }
    }
    if (start.find_first_not_of('\0') == std::string_view::npos) {
        throw_error("starts with zeros, so it is probably an unfinished download",
                    "download it again");
    }
    const std::string_view line = text::trim(text::cut(start, '\n').first);
    const auto is_text = [](char each) { return each >= ' ' && each <= '~'; };
    if (!line.empty() && std::ranges::all_of(line, is_text)) {
        throw_error("not a GGUF or safetensors file, but text that starts " + in_quotes(line));
    }
    throw_error("not a GGUF or safetensors file");
}

std::unique_ptr<Parser> parser_for(std::string_view start, std::uint64_t size, ArraySizes* arrays) {
    if (start.starts_with("GGUF")) {
        return make_gguf_parser(size, arrays);
    }
    // safetensors has no magic number. Look for a small 64-bit length followed by JSON.
    if (start.size() > 8 && (start.substr(4, 5) == "\0\0\0\0{"sv || start.substr(8, 2) == "{\"")) {
        return make_safetensors_parser(size);
    }
    refuse_foreign(start);
}

}  // namespace

FileParser::FileParser(std::uint64_t file_size, ArraySizes* arrays)
    : file_size_(file_size), arrays_(arrays), wanted_(Range{0, bytes_to_tell_format}) {
    if (file_size == 0) {
        throw_error("the file is empty", "download it again");
    }
    if (Bytes{file_size} > max_file_size) {
        throw_error("larger than the limit of " + to_string(max_file_size));
    }
}

Range FileParser::next(std::uint64_t size) const {
    return {wanted_->offset, std::min(std::max(size, wanted_->size), file_size_ - wanted_->offset)};
}

void FileParser::feed(std::string_view bytes) {
    if (!parser_) {
        parser_ = parser_for(bytes.substr(0, bytes_to_tell_format), file_size_, arrays_);
    }
    wanted_ = parser_->feed(bytes, header_);
}

void throw_error(const std::string& problem, const std::string& hint) {
    throw Error(ErrorCode::invalid_input, problem, hint);
}

void refuse_cut_off(std::uint64_t file_size, std::uint64_t needed) {
    throw_error(text::format("the file is cut off: it has {} bytes, and needs at least {} more",
                             file_size, to_string(Bytes{needed - file_size})),
                "finish the download, or download it again");
}

void refuse_pickle() {
    throw_error("a pickle file, which berth never opens because loading it can run code",
                "use the model's safetensors or GGUF files, or name a folder with its config.json");
}

void refuse_if_placeholder(std::string_view start) {
    start.remove_prefix(start.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    start = text::trim(start);
    if (start.starts_with("version https://git-lfs")) {
        throw_error("a Git LFS pointer, not the model file itself", "run `git lfs pull`");
    }
    if (start.starts_with("Invalid username or password") || start.starts_with("Access to model")) {
        throw_error(
            "the Hub's \"access denied\" message, not the model file",
            "check the repository's name, accept its terms, and download it again with a token");
    }
    if (start.starts_with("Entry not found") || start.starts_with("Repository not found")) {
        throw_error("the Hub's \"not found\" message, not the model file",
                    "check the address, and download it again");
    }
    for (const std::string_view tag : {"<!doctype", "<html", "<head", "<body", "<?xml", "<!--"}) {
        if (text::starts_with_ignoring_case(start, tag)) {
            throw_error("an HTML page, probably a server's error or login page",
                        "download it again; on the Hub, use the /resolve/ URL instead of /blob/");
        }
    }
}

void check_shape(const Tensor& tensor) {
    constexpr std::uint64_t max_elements = std::uint64_t{1} << 48U;
    std::uint64_t product = 1;
    for (const std::uint64_t extent : tensor.shape) {
        if (extent > max_elements / product) {
            throw_error("tensor " + in_quotes(tensor.name) + " has a shape too large for any file");
        }
        product *= std::max<std::uint64_t>(extent, 1);
    }
}

void check_unique_names(std::span<const Tensor> tensors) {
    std::unordered_set<std::string_view> seen(tensors.size());
    for (const Tensor& tensor : tensors) {
        if (!seen.insert(tensor.name).second) {
            throw_error("two tensors are named " + in_quotes(tensor.name));
        }
    }
}

std::string in_quotes(std::string_view name) {
    return "\"" + text::excerpt(name) + "\"";
}

}  // namespace berth::models::readers
