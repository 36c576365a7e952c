#include "model_progress.hpp"

#include "progress_line.hpp"
#include "table.hpp"

namespace berth::app {

void read_model_with_progress(Invocation& invocation) {
    ProgressLine line(invocation.err);
    settings::read_model(invocation, [&](std::size_t done, std::size_t total) {
        if (total != 0) {
            const double share = static_cast<double>(done) / static_cast<double>(total);
            line.show(text::format("Reading headers {} {} of {}", bar(invocation.err, share, 20),
                                   done, total));
        }
    });
}

}  // namespace berth::app
