// What the name of a model's file says. It chooses files, and never gives a size.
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

/// In any letter case. `ending` has its dot.
bool has_ending(std::string_view path, std::string_view ending);
bool is_pickle_name(std::string_view path);
Role role_of_gguf(std::string_view path);

/// Whether a relative path stays inside its folder, on every system.
bool stays_inside(std::string_view path);

/// All shards, in order, of the set that "NAME-00002-of-00003.gguf" is in; any other path alone.
std::vector<std::string> shards_of(const std::string& path);

/// Another shard of the same set, or the same path where it is not a shard's.
std::string with_shard_number(const std::string& path, std::size_t number);

/// Without the shard's numbers and the ending.
std::string stem_of(std::string_view path);

/// "Q4_K_M" or "UD-IQ2_XXS", from the file's name or else its folder's. Empty where there is none.
std::string quantization_label(std::string_view path);

/// Whether a file's name holds another's, apart from the quantisation.
bool is_named_after(std::string_view path, std::string_view model);

/// The projectors and drafts among some files.
class Companions {
public:
    explicit Companions(const std::vector<std::string>& paths);

    /// The one that goes with `model`, or an empty string.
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
