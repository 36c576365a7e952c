// The JSON keys of `berth doctor`.
#include "doctor/json.hpp"

#include <berth/doctor.hpp>

#include "core/answers.hpp"

namespace berth::json {

static Table<Checkup> table_of(Tag<Checkup>) {
    static constexpr std::array rows{
        row<&Checkup::healthy>("healthy", "True if no finding is a warning or an error."),
        row<&Checkup::complete>("complete", "False if a check did not finish."),
        row<&Checkup::findings>("findings", "What the checks found, most serious first."),
    };
    return {"Checkup", "The result of checking the machine's drivers, devices and runtimes.", rows};
}

const Type& doctor_answer_type() {
    return type_of<Checkup>;
}

}  // namespace berth::json

namespace berth {

std::string to_json(const Checkup& checkup) {
    return json::document_of(checkup);
}

}  // namespace berth
