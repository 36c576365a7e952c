#include "core/json_table.hpp"

#include <climits>

namespace berth::json {

void read(Value value, std::string& text) {
    if (const auto given = value.text()) {
        text = *given;
    }
}

void read(Value value, bool& flag) {
    flag = value.as_bool().value_or(flag);
}

void read(Value value, int& number) {
    if (const auto given = value.as_uint(INT_MAX)) {
        number = static_cast<int>(*given);
    }
}

void read(Value value, std::uint64_t& number) {
    number = value.as_uint().value_or(number);
}

void read(Value value, double& number) {
    number = value.number().value_or(number);
}

void read(Value value, Bytes& size) {
    size = Bytes{value.as_uint().value_or(size.count())};
}

}  // namespace berth::json
