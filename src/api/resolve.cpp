// The calls that discover, and then choose.
#include <berth/fit.hpp>
#include <berth/resolve.hpp>

#include "api/options.hpp"
#include "placement/filter.hpp"

namespace berth {

Resolution resolve(const Requirement& need, const Options& options) {
    placement::validate(need);
    return resolve(discover(options_for(need, options)), need);
}

bool check(const Requirement& need, const Options& options) {
    return prefer(need, options).has_value();
}

std::optional<Device> prefer(const Requirement& need, const Options& options) {
    return resolve(need, options).target;
}

Device require(const Requirement& need, const Options& options) {
    Resolution answer = resolve(need, options);
    if (!answer.target) {
        throw Unsatisfied(std::move(answer));
    }
    return std::move(*answer.target);
}

Fit fit(const Model& model, const Options& options) {
    return fit(discover(options_for({}, options)), model);
}

}  // namespace berth
