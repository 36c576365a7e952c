// The exception that berth throws. A missing or broken driver produces a Diagnostic instead.
#pragma once

#include <berth/enums.hpp>

#include <stdexcept>
#include <string>

namespace berth {

class Error : public std::runtime_error {
public:
    Error(ErrorCode code, const std::string& message, const std::string& hint = {})
        : std::runtime_error(message), code_(code), hint_(hint) {}

    [[nodiscard]] ErrorCode code() const noexcept { return code_; }

    /// Advice on fixing the error, or an empty string.
    [[nodiscard]] const char* hint() const noexcept { return hint_.what(); }

private:
    ErrorCode code_;
    std::runtime_error hint_;  // unlike a string, copying this cannot throw
};

}  // namespace berth
