// The types of this folder's answers, for tools/generate.
#pragma once

namespace berth::json {

struct Type;

const Type& bench_answer_type();
const Type& tuning_answer_type();

}  // namespace berth::json
