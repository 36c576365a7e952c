// Runs a library call on its own thread. Python waits by reading a pipe. That releases the GIL,
// ends at once on a signal, works with an event loop, and is safe while the interpreter shuts down.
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

    /// Takes ownership of `pipe`. Writes a byte to it for each piece of news, and when done.
    /// Throws Error if no thread can be started.
    Call(int pipe, const std::string& prefix, Work work);

    [[nodiscard]] bool is_done() const;
    std::optional<std::string> take_news();

    /// Call this once is_done(). It rethrows any exception of the work.
    Result take_result();

    /// Asks the work to stop, and discards its result, even one that arrives later.
    void abandon();

private:
    struct Shared;
    std::shared_ptr<Shared> shared_;
};

}  // namespace berth::python
