#include "from_json.hpp"

#include <rapidjson/reader.h>

#include <stdexcept>
#include <vector>

namespace berth::python {
namespace {

namespace nb = nanobind;

// These are the names of RapidJSON's handler concept.
// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
/// Keeps values on a stack until their array or object ends.
class ObjectBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, ObjectBuilder> {
public:
    bool Null() { return add(nb::none()); }
    bool Bool(bool flag) { return add(nb::bool_(flag)); }
    bool Int(int number) { return Int64(number); }
    bool Uint(unsigned number) { return Uint64(number); }
    bool Int64(std::int64_t number) { return add(nb::int_(number)); }
    bool Uint64(std::uint64_t number) { return add(nb::int_(number)); }
    bool Double(double number) { return add(nb::float_(number)); }
    bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        return add(nb::str(text, size));
    }

    bool EndArray(rapidjson::SizeType count) {
        const std::size_t first = values_.size() - count;
        nb::list items;
        for (std::size_t index = first; index < values_.size(); ++index) {
            items.append(values_[index]);
        }
        values_.resize(first);
        return add(std::move(items));
    }

    bool EndObject(rapidjson::SizeType count) {
        const std::size_t first = values_.size() - (std::size_t{2} * count);
        const nb::dict members;
        for (std::size_t index = first; index < values_.size(); index += 2) {
            members[values_[index]] = values_[index + 1];
        }
        values_.resize(first);
        return add(members);
    }

    nb::object take() { return std::move(values_.back()); }

private:
    bool add(nb::object value) {
        values_.push_back(std::move(value));
        return true;
    }

    std::vector<nb::object> values_;
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

}  // namespace

nb::object from_json(const std::string& json) {
    ObjectBuilder builder;
    rapidjson::StringStream stream(json.c_str());
    if (rapidjson::Reader().Parse<rapidjson::kParseFullPrecisionFlag>(stream, builder).IsError()) {
        throw std::logic_error("berth wrote JSON that it cannot read");
    }
    return builder.take();
}

}  // namespace berth::python
