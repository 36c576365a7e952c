#include "settings/embedding.hpp"

#include "os/system.hpp"

namespace berth::settings {

bool note_own_location() {
    return os::own_module().has_value();
}

bool start_python_call(const std::string& python_prefix, std::function<void()> work) {
    const auto variables = std::make_shared<os::Environment>(os::environment());
    (*variables)["VIRTUAL_ENV"] = python_prefix;
    return os::start_thread([variables, work = std::move(work)] {
        os::use_on_this_thread(variables);
        work();
    });
}

}  // namespace berth::settings
