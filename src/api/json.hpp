// The types of this folder's answers, for tools/generate.
#pragma once

namespace berth::json {

struct Type;

const Type& dispatch_answer_type();
const Type& lease_answer_type();

}  // namespace berth::json
