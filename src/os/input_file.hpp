// Parts of a file that is far too large to read whole.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace berth::os {

class InputFile {
public:
    /// Throws Error, whose message does not include the path. It never blocks on a pipe.
    explicit InputFile(const std::string& path);
    ~InputFile();
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;

    [[nodiscard]] std::uint64_t size() const { return size_; }

    /// Fills all of `bytes`, or throws Error.
    void read(std::uint64_t offset, std::span<char> bytes) const;

private:
    struct State;
    std::unique_ptr<State> state_;
    std::uint64_t size_ = 0;
};

}  // namespace berth::os
