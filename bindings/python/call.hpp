// A call of the library on a thread of its own. Python waits for it by reading a pipe, which frees
// the GIL, ends at once on a signal, and is safe while the interpreter shuts down.
#pragma once

#include "calls.hpp"

#include <exception>

namespace berth::python {

class Call {
public:
    struct Result {
        std::string json{};
        std::optional<Lease> lease{};
    };

    using Tell = std::function<void(const std::string& news)>;
    using Work = std::function<Result(std::stop_token, Tell)>;

    /// Takes over `pipe`, and writes a byte to it for any news and at the end. Throws Error.
    Call(int pipe, const std::string& prefix, Work work);

    [[nodiscard]] bool is_done() const;
    std::optional<std::string> take_news();

    /// Once it is done. Throws what the work threw.
    Result take_result();

    /// Stops a wait, and drops the result, now or when it comes.
    void abandon();

private:
    struct Shared;
    std::shared_ptr<Shared> shared_;
};

}  // namespace berth::python
