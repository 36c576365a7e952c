// The calls of the C and Python interfaces: arguments by name in, JSON out. Each throws Error.
#pragma once

#include "settings/answers.hpp"
#include "settings/arguments.hpp"

namespace berth::calls {

using settings::Arguments;

struct Answer {
    settings::Status status{};
    std::string json{};
};

/// The options of discover() and its kin.
Options options(const Arguments& arguments);

Answer catalog(std::string_view text);

// Where `inventory` is null these discover, and only then take the options for that.
Answer resolve(const Inventory* inventory, const Arguments& arguments);
Answer fit(const Inventory* inventory, const Arguments& arguments);
Answer tune(const Inventory* inventory, const Arguments& arguments);

/// `name` is "submit", "jobs", "wait", "cancel", "retry" or "clean".
Answer on_jobs(std::string_view name, const Arguments& arguments, std::stop_token stop = {});

Lease reserve(const Arguments& arguments, std::stop_token stop,
              std::function<void(const std::string&)> on_wait = {});

}  // namespace berth::calls
