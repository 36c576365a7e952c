#include "models/readers/disk.hpp"

#include "models/readers/names.hpp"
#include "models/readers/plan.hpp"
#include "models/readers/variants.hpp"
#include "os/files.hpp"
#include "os/input_file.hpp"
#include "support/text.hpp"

namespace berth::models::readers {
namespace {

/// Small enough to stay in the processor's cache.
constexpr Bytes piece_size = 128_KiB;

class Folder : public Store {
public:
    Folder(const std::string& path, os::Deadline deadline)
        : root_(os::real_path(path).value_or(path)), deadline_(deadline) {}

    /// Lists these subfolders. The empty name is the top level.
    void add(const std::vector<std::string>& folders = {""}) {
        for (const std::string& inner : folders) {
            for (const std::string& name : os::list_folder(locate(inner))) {
                paths_.push_back(inner.empty() ? name : text::concat(inner, "/", name));
            }
        }
        std::ranges::sort(paths_);
    }

    [[nodiscard]] const std::vector<std::string>& paths() const override { return paths_; }

    [[nodiscard]] bool has(const std::string& path) const override {
        return os::kind_of(locate(path)) != os::FileKind::missing;
    }

    /// Does not follow links: in the Hugging Face cache, the other shards can be found only from
    /// the link's name.
    [[nodiscard]] std::string locate(const std::string& path) const override {
        return path.empty() ? root_ : text::concat(root_, root_.ends_with('/') ? "" : "/", path);
    }

    std::uint64_t size_of(const std::string& path) override {
        return os::InputFile(locate(path)).size();
    }

    std::string read_text(const std::string& path, Bytes limit) override {
        return read_small_file(locate(path), limit);
    }

    std::vector<HeaderOrError> read_headers(const std::vector<std::string>& paths) override {
        std::vector<HeaderOrError> outcomes;
        for (const std::string& path : paths) {
            try {
                outcomes.emplace_back(read_file_header(locate(path), deadline_));
            } catch (const Error& error) {
                if (error.code() != ErrorCode::invalid_input) {
                    throw;
                }
                outcomes.emplace_back(error);
                continue;
            }
            const FileHeader& header = std::get<FileHeader>(outcomes.back());
            account_for(header.metadata, header.tensors);
        }
        return outcomes;
    }

private:
    std::string root_;
    os::Deadline deadline_;
    std::vector<std::string> paths_;
};

/// Splits a path into its folder, with the separator, and its name.
std::pair<std::string, std::string> split_path(const std::string& path) {
    // A backslash separates on Windows, and may be part of a name elsewhere.
    std::size_t start = path.find_last_of("/\\") + 1;
    if (os::kind_of(path.substr(0, start)) != os::FileKind::folder) {
        start = path.rfind('/') + 1;
    }
    return {start == 0 ? "./" : path.substr(0, start), path.substr(start)};
}

}  // namespace

FileHeader read_file_header(const std::string& path, os::Deadline deadline) {
    const os::InputFile file(path);
    FileParser parser(file.size());
    std::string piece;
    while (!parser.finished()) {
        if (os::Clock::now() > deadline) {
            throw Error(ErrorCode::timed_out, path + " was not read in time");
        }
        const Range range = parser.next(piece_size.count());
        piece.resize(range.size);
        file.read(range.offset, piece);
        parser.feed(piece);
    }
    return parser.take();
}

std::string read_small_file(const std::string& path, Bytes limit) {
    const os::InputFile file(path);
    if (Bytes{file.size()} > limit) {
        throw_error("larger than the limit of " + to_string(limit));
    }
    std::string content(file.size(), '\0');
    file.read(0, content);
    return content;
}

std::vector<Header> read_folder(const std::string& path, std::string_view selector,
                                const ReadOptions& options) {
    Folder folder(path, options.deadline);
    folder.add();
    // Look in subfolders too: a large model's quantisations, ONNX files and a pipeline's parts each
    // have one.
    const bool is_pipeline = folder.has(pipeline_index);
    std::vector<std::string> inner;
    std::ranges::copy_if(folder.paths(), std::back_inserter(inner), [&](const std::string& name) {
        return is_pipeline || name == "onnx" ||
               (!has_ending(name, ".gguf") && !quantization_label(name + "/").empty());
    });
    folder.add(inner);
    return read_variants(folder, selector);
}

Header read_model_file(const std::string& path, const ReadOptions& options) {
    const auto [given_folder, name] = split_path(path);
    if (is_pickle_name(path)) {
        refuse_pickle();
    }
    if (name == pipeline_index) {
        return read_folder(given_folder, {}, options).front();
    }
    const std::string folder_path = os::real_path(given_folder).value_or(given_folder);
    const std::string folder_name = os::name_of(folder_path);
    // For a file in a folder such as "Q4_K_M", the projector is one level up.
    const bool is_nested =
        !folder_name.empty() && quantization_label(folder_name + "/") == upper(folder_name);
    Folder folder(is_nested ? os::folder_of(folder_path) + "/" : folder_path, options.deadline);
    folder.add();
    if (is_nested) {
        folder.add({folder_name});
    }
    return read_variant_of(folder, is_nested ? text::concat(folder_name, "/", name) : name);
}

}  // namespace berth::models::readers
