// Parses one safetensors file: a length, followed by that many bytes of JSON.
#pragma once

#include "models/readers/parser.hpp"

namespace berth::models::readers {

std::unique_ptr<Parser> make_safetensors_parser(std::uint64_t file_size);

}  // namespace berth::models::readers
