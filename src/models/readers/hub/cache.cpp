#include "models/readers/hub/cache.hpp"

#include <berth/error.hpp>

#include "core/json_reader.hpp"
#include "core/json_writer.hpp"
#include "models/readers/config.hpp"
#include "os/files.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::models::readers::hub {
namespace {

/// A new entry replaces any entry with the same number, so the folder cannot grow without limit.
constexpr std::size_t max_entries = 8192;

std::size_t digest(std::string_view content) {
    return std::hash<std::string_view>{}(content);
}

/// The first line of an entry. It detects both a damaged entry and a collision with another file.
std::string heading(const std::string& key, std::string_view content) {
    return text::format("berth header {:016x} {:016x}", digest(key), digest(content));
}

void write_value(json::Writer& writer, const Metadata::Value& value) {
    // In the order of the variant's types.
    constexpr std::array<std::string_view, 6> kinds = {"boolean", "number", "text",
                                                       "numbers", "texts",  "length"};
    writer.key(kinds.at(value.index()));
    std::visit(
        [&]<class Type>(const Type& each) {
            if constexpr (std::is_same_v<Type, Metadata::Length>) {
                writer.value(each.items);
            } else {
                writer.value(each);
            }
        },
        value);
}

std::string text_of(json::Value value) {
    return std::string(value.text().value_or(""));
}

template <class Read>
auto each_of(json::Value array, const Read& read) {
    std::vector<decltype(read(array))> items;
    for (const json::Value item : array.items()) {
        items.push_back(read(item));
    }
    return items;
}

Metadata::Value read_value(json::Value record) {
    if (const auto flag = record["boolean"].as_bool()) {
        return *flag;
    }
    if (const auto number = record["number"].number()) {
        return *number;
    }
    if (record["text"].is_text()) {
        return text_of(record["text"]);
    }
    if (record["numbers"].is_array()) {
        return each_of(record["numbers"],
                       [](json::Value item) { return item.number().value_or(0); });
    }
    if (record["texts"].is_array()) {
        return each_of(record["texts"], text_of);
    }
    return Metadata::Length{record["length"].as_uint().value_or(0)};
}

std::string to_json(const FileHeader& header) {
    json::Writer writer;
    writer.begin_object();
    writer.member("gguf", header.format == Format::gguf);
    writer.member("notes", header.notes);
    writer.key("metadata");
    writer.begin_array();
    for (const auto& [key, value] : header.metadata.values) {
        writer.begin_object();
        writer.member("key", key);
        write_value(writer, value);
        writer.end_object();
    }
    writer.end_array();
    writer.key("tensors");
    writer.begin_array();
    for (const Tensor& tensor : header.tensors) {
        writer.begin_object();
        writer.member("name", tensor.name);
        writer.member("type", tensor.type);
        writer.member("shape", tensor.shape);
        writer.member("bytes", tensor.bytes);
        writer.end_object();
    }
    writer.end_array();
    writer.end_object();
    return writer.take();
}

FileHeader from_json(std::string_view content) {
    FileHeader header;
    const auto count_of = [](json::Value value) { return value.as_uint().value_or(0); };
    const json::Document document(content, [&](std::string_view array, json::Value record) {
        if (array == "notes") {
            header.notes.push_back(text_of(record));
        } else if (array == "metadata") {
            header.metadata.values.emplace(text_of(record["key"]), read_value(record));
        } else {
            header.tensors.push_back({text_of(record["name"]), text_of(record["type"]),
                                      each_of(record["shape"], count_of),
                                      count_of(record["bytes"])});
        }
    });
    header.format = document.root()["gguf"].as_bool() == true ? Format::gguf : Format::safetensors;
    return header;
}

}  // namespace

Cache::Cache(const ReadOptions& options, std::string endpoint) : endpoint_(std::move(endpoint)) {
    if (const auto base = os::cache_folder(options.variables)) {
        folder_ = *base + "/berth/hub.headers";
    }
}

/// Empty if the file cannot be cached.
std::string Cache::key_of(const RemoteFile& file, std::string_view kind) const {
    if (folder_.empty() || file.hash.empty()) {
        return {};
    }
    // The key includes the server, so that one server cannot supply headers for another's files.
    return text::format("{} {} {} {} {}", BERTH_VERSION, kind, endpoint_, file.hash, file.size);
}

std::string Cache::path_of(const std::string& key) const {
    return text::format("{}/{}", folder_, digest(key) % max_entries);
}

std::optional<std::string> Cache::load(const std::string& key) const {
    const auto entry =
        key.empty() ? std::nullopt : os::read_file(path_of(key), (max_index_size + 1_KiB).count());
    if (!entry) {
        return std::nullopt;
    }
    const auto [first_line, content] = text::cut(*entry, '\n');
    return first_line == heading(key, content) ? std::optional<std::string>(content) : std::nullopt;
}

void Cache::store(const std::string& key, std::string_view content) const {
    if (!key.empty()) {
        os::write_file(path_of(key), text::concat(heading(key, content), "\n", content));
    }
}

std::optional<std::string> Cache::load_text(const RemoteFile& file) const {
    return load(key_of(file, "text"));
}

void Cache::store_text(const RemoteFile& file, std::string_view content) const {
    store(key_of(file, "text"), content);
}

std::optional<FileHeader> Cache::load_header(const RemoteFile& file) const {
    const auto content = load(key_of(file, "header"));
    try {
        return content ? std::optional(from_json(*content)) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void Cache::store_header(const RemoteFile& file, const FileHeader& header) const {
    store(key_of(file, "header"), to_json(header));
}

}  // namespace berth::models::readers::hub
