// Interprets the names of model files. Names are used to choose files, never to size them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace berth::models::readers {

inline constexpr std::size_t max_shards = 4096;

enum class Role : std::uint8_t { model, projector, draft, other };

std::string upper(std::string_view text);

inline bool is_hexadecimal(std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos;
}

/// Ignores case. `ending` includes the dot.
bool has_ending(std::string_view path, std::string_view ending);
bool is_pickle_name(std::string_view path);
Role role_of_gguf(std::string_view path);

/// Whether a relative path stays inside its folder, on every system.
bool stays_inside(std::string_view path);

/// For "NAME-00002-of-00003.gguf", all shards of its set in order. For any other path, just that
/// path.
std::vector<std::string> shards_of(const std::string& path);

/// Another shard of the same set. A path that is not a shard is returned unchanged.
std::string with_shard_number(const std::string& path, std::size_t number);

/// The path without its shard numbers and extension.
std::string stem_of(std::string_view path);

/// "Q4_K_M" or "UD-IQ2_XXS", from the file's name or else its folder's. Empty where there is none.
std::string quantization_label(std::string_view path);

/// Whether the file's name contains the model's name, ignoring the quantisation.
bool is_named_after(std::string_view path, std::string_view model);

/// The projectors and drafts among some files.
class Companions {
public:
    explicit Companions(const std::vector<std::string>& paths);

    /// The companion that belongs to `model`, or an empty string.
    [[nodiscard]] std::string of(const std::string& model, Role role) const;

private:
    struct Candidate {
        std::string path;
        Role role;
        std::string variant;
        int bits;
    };
    std::vector<Candidate> candidates_;
    std::set<std::string> model_subjects_;
};

}  // namespace berth::models::readers
