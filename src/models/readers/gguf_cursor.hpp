// Reading GGUF's numbers and strings from a piece of the file.
#pragma once

#include "models/readers/parser.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <exception>

namespace berth::models::readers {

class GgufCursor {
public:
    /// Thrown when the piece ends before the value does.
    struct NeedsMore : std::exception {
        explicit NeedsMore(std::uint64_t up_to) : end(up_to) {}
        std::uint64_t end;
    };

    /// `piece` holds the file's bytes from `position` on.
    void load(std::string_view piece, std::uint64_t position) {
        piece_ = piece;
        start_ = position;
        used_ = 0;
    }

    void swap_bytes() { swapped_ = true; }
    [[nodiscard]] std::uint64_t position() const { return start_ + used_; }
    [[nodiscard]] bool holds(std::uint64_t size) const { return used_ + size <= piece_.size(); }

    /// May move past the piece's end. As for `bytes`, the caller must have checked `size`.
    void skip(std::uint64_t size) { used_ += size; }

    void require(std::uint64_t size) const {
        if (!holds(size)) {
            throw NeedsMore(position() + size);
        }
    }

    std::string_view bytes(std::uint64_t size) {
        require(size);
        const std::string_view taken(piece_.data() + used_, size);
        used_ += size;
        return taken;
    }

    template <class Number>
    Number read() {
        std::array<char, sizeof(Number)> raw{};
        std::memcpy(raw.data(), bytes(raw.size()).data(), raw.size());
        if (swapped_) [[unlikely]] {
            std::ranges::reverse(raw);
        }
        return std::bit_cast<Number>(raw);
    }

private:
    std::string_view piece_;
    std::uint64_t start_ = 0;
    std::uint64_t used_ = 0;
    bool swapped_ = false;
};

}  // namespace berth::models::readers
