// What a model's headers say. The readers make these values, and the memory rules work on them.
#pragma once

#include "os/deadline.hpp"
#include "os/system.hpp"

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace berth::models {

/// Values by key: GGUF's own keys, or config.json's with nested objects joined by dots, as in
/// "quantization_config.bits". A key that is absent, null or of another type reads as empty.
struct Metadata {
    /// An array of which only the length is kept, such as the vocabulary.
    struct Length {
        std::uint64_t items = 0;
    };
    using Value = std::variant<bool, double, std::string, std::vector<double>,
                               std::vector<std::string>, Length>;

    /// An array with more items than this keeps only its length.
    static constexpr std::size_t max_kept_items = 2048;

    std::map<std::string, Value, std::less<>> values{};

    [[nodiscard]] bool has(std::string_view key) const { return values.contains(key); }
    [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
    [[nodiscard]] std::optional<double> number(std::string_view key) const;

    /// A whole number from 0 to 2^53.
    [[nodiscard]] std::optional<std::uint64_t> count(std::string_view key) const;
    [[nodiscard]] std::optional<std::string_view> text(std::string_view key) const;

    /// An array of numbers, or of booleans as 0 and 1.
    [[nodiscard]] std::vector<double> numbers(std::string_view key) const;
    [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;

    /// The number of items in an array of any kind, kept or not.
    [[nodiscard]] std::optional<std::uint64_t> length(std::string_view key) const;
};

struct Tensor {
    std::string name{};
    std::string type{};  ///< As its format spells it, in capitals: "Q4_K", "BF16", "F8_E4M3".
    /// In the file's order: GGUF has the length of a row first, safetensors last.
    std::vector<std::uint64_t> shape{};
    std::uint64_t bytes = 0;  ///< Without padding.

    /// The product of the shape. The readers refuse a tensor for which it would overflow.
    [[nodiscard]] std::uint64_t elements() const;
};

/// One set of weights, over all its shards.
struct Weights {
    /// On disk, an absolute path: the first GGUF shard, a safetensors folder, or a lone file.
    /// On the Hub, the path in the repository; empty for safetensors at its top.
    std::string path{};
    Metadata metadata{};
    std::vector<Tensor> tensors{};

    [[nodiscard]] std::uint64_t bytes() const;
};

/// The last two are known by the sizes of their files alone, with one tensor for each file.
enum class Format : std::uint8_t { gguf, safetensors, pytorch, onnx };

struct Adapter {
    std::string base{};      ///< As its config names it.
    std::string location{};  ///< Its folder, or its repository on the Hub.
    std::uint64_t parameters = 0;
    std::uint64_t rank = 0;
    std::vector<std::string> targets{};
};

/// One variant of a model.
struct Header {
    Format format = Format::gguf;
    std::string name{};          ///< For people: a file's name, "ORG/REPO:Q4_K_M", "llama3:8b".
    std::string quantization{};  ///< "Q4_K_M", "BF16", "AWQ", "GPTQ", "FP8".
    std::string repository{};    ///< "ORG/REPO" where the files are on the Hub, and not on disk.
    std::string revision{};      ///< Empty for the Hub's main branch.

    /// For safetensors, the members of a nested text config ("text_config" and the like) stand at
    /// the top too, where they win. Without a config.json the metadata is empty.
    Weights model{};
    std::optional<Weights> projector{};  ///< GGUF: the encoder for images or sound.
    std::optional<Weights> draft{};      ///< GGUF: a separate multi-token prediction head.
    std::optional<Adapter> adapter{};    ///< All else is then of its base model.
    bool is_pipeline = false;

    /// What the user should know of the reading, each a sentence without its full stop.
    std::vector<std::string> notes{};

    /// The same for what went wrong around it: a file that was left out, a cache that may be old.
    std::vector<std::string> warnings{};
};

struct ReadOptions {
    os::Deadline deadline = os::Deadline::max();
    os::Environment variables = os::environment();

    /// Called on the calling thread as the Hub's files are read: how many are done, of how many.
    std::function<void(std::size_t done, std::size_t total)> progress{};
};

/// Reads a file, a folder, "hf:ORG/REPO[@REVISION][:QUANT]" or "ollama:NAME". The result is never
/// empty, and has the smallest variant first. Throws Error: invalid_argument for a bad reference,
/// invalid_input for a model that is missing or malformed, network, or timed_out.
std::vector<Header> read_headers(std::string_view reference, const ReadOptions& options = {});

}  // namespace berth::models
