// The answers that only the command gives.
#pragma once

#include <string>

namespace berth::json {

struct Type;

const Type& serve_answer_type();
const Type& completions_answer_type();

}  // namespace berth::json

namespace berth::settings {

/// What `berth serve --json` prints once it listens.
std::string listening_to_json(const std::string& name, const std::string& url);

/// What `berth completions --json` prints.
std::string completions_to_json(const std::string& script);

}  // namespace berth::settings
