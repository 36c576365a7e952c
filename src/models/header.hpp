// The contents of a model's headers. The readers produce these values, and the memory rules use
// them.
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

/// Values by key. The keys are GGUF's, or config.json's with nested names joined by dots, as in
/// "quantization_config.bits". A getter returns an empty value if the key is absent, null or of
/// another type.
struct Metadata {
    /// An array whose items were dropped, such as the vocabulary. Only its length is kept.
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
    /// In the file's order: the row length comes first in GGUF, and last in safetensors.
    std::vector<std::uint64_t> shape{};
    std::uint64_t bytes = 0;  ///< Without padding.

    /// The product of the shape. It cannot overflow, because the readers reject such tensors.
    [[nodiscard]] std::uint64_t elements() const;
};

/// One set of weights, over all its shards.
struct Weights {
    /// On disk, the absolute path of the first GGUF shard, the safetensors folder or the single
    /// file. On the Hub, the path within the repository, which is empty for top-level safetensors.
    std::string path{};
    Metadata metadata{};
    std::vector<Tensor> tensors{};

    [[nodiscard]] std::uint64_t bytes() const;
};

/// berth does not open pytorch and onnx files. It treats each file as one tensor of the file's
/// size.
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
    std::string name{};          ///< For display: a file name, "ORG/REPO:Q4_K_M", "llama3:8b".
    std::string quantization{};  ///< "Q4_K_M", "BF16", "AWQ", "GPTQ", "FP8".
    std::string repository{};    ///< "ORG/REPO" if the files are on the Hub rather than on disk.
    std::string revision{};      ///< Empty for the Hub's main branch.

    /// For safetensors, the keys of a nested text config (such as "text_config") are also copied to
    /// the top level, and override the keys there. Without a config.json the metadata is empty.
    Weights model{};
    std::optional<Weights> projector{};  ///< GGUF: the encoder for images or sound.
    std::optional<Weights> draft{};      ///< GGUF: a separate multi-token prediction head.
    /// If set, the other members describe the adapter's base model.
    std::optional<Adapter> adapter{};
    bool is_pipeline = false;

    /// Notes for the user about how the model was read. Each is a sentence without a full stop.
    std::vector<std::string> notes{};

    /// Like `notes`, but for problems: a skipped file, or a cached copy that may be out of date.
    std::vector<std::string> warnings{};
};

struct ReadOptions {
    os::Deadline deadline = os::Deadline::max();
    os::Environment variables = os::environment();

    /// Called on the calling thread as files are read from the Hub.
    std::function<void(std::size_t done, std::size_t total)> progress{};
};

/// Reads a file, a folder, "hf:ORG/REPO[@REVISION][:QUANT]" or "ollama:NAME". The result is never
/// empty, and has the smallest variant first. Throws Error: invalid_argument for a bad reference,
/// invalid_input for a model that is missing or malformed, network, or timed_out.
std::vector<Header> read_headers(std::string_view reference, const ReadOptions& options = {});

}  // namespace berth::models
