#include <berth/berth.h>

#include <berth/berth.hpp>

#include "calls.hpp"

#include <cstdlib>
#include <cstring>

// NOLINTBEGIN(readability-identifier-naming): these are C names
struct berth_inventory {
    berth::Inventory value;
};

struct berth_lease {
    berth::Lease value;
};

struct berth_stop {
    std::stop_source source;
};
// NOLINTEND(readability-identifier-naming)

namespace {

using berth::Error;
using berth::ErrorCode;
using berth::calls::Answer;
using berth::settings::Status;

static_assert(BERTH_NO == static_cast<int>(Status::no) &&
              BERTH_BAD_INPUT == static_cast<int>(Status::bad_usage) &&
              BERTH_FAILED == static_cast<int>(Status::failure));

berth::calls::Arguments parsed(const char* arguments) {
    return berth::settings::arguments_from_json(arguments != nullptr ? arguments : "");
}

const berth::Inventory* value_of(const berth_inventory* inventory) {
    return inventory != nullptr ? &inventory->value : nullptr;
}

void refuse_null(const void* pointer, const std::string& name) {
    if (pointer == nullptr) {
        throw Error(ErrorCode::invalid_argument, name + " is NULL");
    }
}

template <class Pointer>
void clear(Pointer* result) {
    if (result != nullptr) {
        *result = nullptr;
    }
}

template <class Work>
Answer outcome_of(const Work& work) {
    try {
        return work();
    } catch (const Error& error) {
        return {berth::settings::status_of(error), to_json(error)};
    } catch (const std::exception& error) {
        return {Status::failure, to_json(Error(ErrorCode::system, error.what()))};
    }
}

/// Runs the work of a C function, and turns any exception into a status and a JSON error.
template <class Work>
int answered(char** answer, const Work& work) noexcept {
    clear(answer);
    try {
        const Answer outcome = outcome_of(work);
        if (answer != nullptr) {
            *answer = ::strdup(outcome.json.c_str());
        }
        return static_cast<int>(outcome.status);
    } catch (...) {
        return BERTH_FAILED;
    }
}

template <class Find>
int with_inventory(berth_inventory** inventory, char** answer, const Find& find) {
    clear(inventory);
    return answered(answer, [&] {
        berth::Inventory found = find();
        Answer outcome{Status::yes, answer != nullptr ? to_json(found) : ""};
        if (inventory != nullptr) {
            *inventory = new berth_inventory{std::move(found)};
        }
        return outcome;
    });
}

}  // namespace

const char* berth_version() {
    return BERTH_VERSION;
}

void berth_string_free(char* answer) {
    std::free(answer);
}

int berth_discover(const char* arguments, berth_inventory** inventory, char** answer) {
    return with_inventory(inventory, answer, [&] {
        return berth::discover(berth::calls::options(parsed(arguments)));
    });
}

int berth_inventory_from_json(const char* saved, berth_inventory** inventory, char** answer) {
    return with_inventory(inventory, answer, [&] {
        refuse_null(saved, "saved");
        return berth::inventory_from_json(saved);
    });
}

void berth_inventory_free(berth_inventory* inventory) {
    delete inventory;
}

int berth_catalog(const char* text, char** answer) {
    return answered(answer, [&] { return berth::calls::catalog(text != nullptr ? text : ""); });
}

int berth_resolve(const berth_inventory* inventory, const char* arguments, char** answer) {
    return answered(answer,
                    [&] { return berth::calls::resolve(value_of(inventory), parsed(arguments)); });
}

int berth_fit(const berth_inventory* inventory, const char* arguments, char** answer) {
    return answered(answer,
                    [&] { return berth::calls::fit(value_of(inventory), parsed(arguments)); });
}

int berth_tune(const berth_inventory* inventory, const char* arguments, char** answer) {
    return answered(answer,
                    [&] { return berth::calls::tune(value_of(inventory), parsed(arguments)); });
}

int berth_doctor(const char* arguments, char** answer) {
    return answered(answer, [&] { return berth::calls::doctor(parsed(arguments)); });
}

int berth_bench(const char* arguments, char** answer) {
    return answered(answer, [&] { return berth::calls::bench(parsed(arguments)); });
}

int berth_reserve(const char* arguments, const berth_stop* stop, berth_lease** lease,
                  char** answer) {
    clear(lease);
    return answered(answer, [&] {
        refuse_null(static_cast<const void*>(lease), "lease");
        berth::Lease granted = berth::calls::reserve(
            parsed(arguments), stop != nullptr ? stop->source.get_token() : std::stop_token{});
        Answer outcome{Status::yes, berth::to_json(granted)};
        *lease = new berth_lease{std::move(granted)};
        return outcome;
    });
}

int berth_lease_adopt(berth_lease* lease, int pid, char** answer) {
    return answered(answer, [&] {
        refuse_null(lease, "lease");
        lease->value.adopt(pid);
        return Answer{Status::yes, berth::to_json(lease->value)};
    });
}

void berth_lease_release(berth_lease* lease) {
    delete lease;
}

int berth_submit(const char* arguments, char** answer) {
    return answered(answer, [&] { return berth::calls::on_jobs("submit", parsed(arguments)); });
}

int berth_jobs(const char* arguments, char** answer) {
    return answered(answer, [&] { return berth::calls::on_jobs("jobs", parsed(arguments)); });
}

int berth_jobs_cancel(const char* arguments, char** answer) {
    return answered(answer, [&] { return berth::calls::on_jobs("cancel", parsed(arguments)); });
}

int berth_jobs_retry(const char* arguments, char** answer) {
    return answered(answer, [&] { return berth::calls::on_jobs("retry", parsed(arguments)); });
}

int berth_jobs_clean(const char* arguments, char** answer) {
    return answered(answer, [&] { return berth::calls::on_jobs("clean", parsed(arguments)); });
}

int berth_jobs_wait(const char* arguments, const berth_stop* stop, char** answer) {
    return answered(answer, [&] {
        return berth::calls::on_jobs(
            "wait", parsed(arguments),
            stop != nullptr ? stop->source.get_token() : std::stop_token{});
    });
}

berth_stop* berth_stop_new() {
    try {
        return new berth_stop;
    } catch (const std::bad_alloc&) {
        return nullptr;
    }
}

void berth_stop_request(berth_stop* stop) {
    if (stop != nullptr) {
        stop->source.request_stop();
    }
}

void berth_stop_free(berth_stop* stop) {
    delete stop;
}
