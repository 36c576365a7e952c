// Replaces the server in builds that lack its dependencies.
#include "serve/run.hpp"

namespace berth::app::serve {

Exit run(const Invocation& /*invocation*/) {
    throw Error(ErrorCode::unsupported, "this build of berth has no server",
                "the server needs Linux, and the Boost and OpenSSL headers at build time; "
                "other machines can still reach this one with --node ssh://HOST");
}

}  // namespace berth::app::serve
