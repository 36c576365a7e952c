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

/// Reads the options of discover(), available() and fleet().
Options options(const Arguments& arguments);

Answer catalog(std::string_view text);

// If `inventory` is null, these discover first. Only then do they accept discovery's options.
Answer resolve(const Inventory* inventory, const Arguments& arguments);
Answer fit(const Inventory* inventory, const Arguments& arguments);
Answer tune(const Inventory* inventory, const Arguments& arguments);

Answer doctor(const Arguments& arguments);
Answer bench(const Arguments& arguments, const std::stop_token& stop = {});

/// `name` is "submit", "jobs", "wait", "cancel", "retry" or "clean".
Answer on_jobs(std::string_view name, const Arguments& arguments, std::stop_token stop = {});

Lease reserve(const Arguments& arguments, std::stop_token stop,
              std::function<void(const std::string&)> on_wait = {});

}  // namespace berth::calls
