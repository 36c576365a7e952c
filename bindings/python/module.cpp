// The extension module berth._native. berth/_native.pyi has its signatures.
#include <berth/berth.hpp>

#include "call.hpp"
#include "from_json.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace berth::python {
namespace {

namespace nb = nanobind;

/// Values are bytes, since a path need not be UTF-8.
using Keywords = std::vector<std::pair<nb::bytes, std::optional<std::vector<nb::bytes>>>>;

std::string devices_json(std::vector<Device> devices) {
    return to_json(Inventory{.devices = std::move(devices)});
}

std::string answer_to(const std::string& name, const calls::Arguments& arguments,
                      const Inventory* inventory) {
    if (name == "discover") {
        return to_json(discover(calls::options(arguments)));
    }
    if (name == "available") {
        return devices_json(available(calls::options(arguments)));
    }
    if (name == "fleet") {
        return devices_json(fleet(calls::options(arguments)));
    }
    if (name == "catalog") {
        return calls::catalog(arguments.at(0).values.value_or(std::vector<std::string>{""}).at(0))
            .json;
    }
    if (name == "doctor") {
        return calls::doctor(arguments).json;
    }
    if (name == "fit") {
        return calls::fit(inventory, arguments).json;
    }
    if (name == "tune") {
        return calls::tune(inventory, arguments).json;
    }
    if (name == "resolve") {
        return calls::resolve(inventory, arguments).json;
    }
    throw std::logic_error("there is no call named " + name);
}

std::string text_of(const nb::bytes& bytes) {
    return {bytes.c_str(), bytes.size()};
}

calls::Arguments arguments_of(const Keywords& keywords) {
    calls::Arguments arguments;
    for (const auto& [key, values] : keywords) {
        arguments.push_back({text_of(key)});
        if (values) {
            std::ranges::transform(*values, std::back_inserter(arguments.back().values.emplace()),
                                   text_of);
        }
    }
    return arguments;
}

Call start(int pipe, const std::string& name, const Keywords& keywords,
           const std::optional<std::string>& saved, const nb::bytes& prefix) {
    const calls::Arguments arguments = arguments_of(keywords);
    // The environment is copied here, while the GIL keeps other threads from os.environ.
    return {
        pipe, text_of(prefix), [=](std::stop_token stop, Call::Tell tell) -> Call::Result {
            if (name == "reserve") {
                Lease lease = calls::reserve(arguments, std::move(stop), std::move(tell));
                return {to_json(lease), std::move(lease)};
            }
            if (name == "bench") {
                return {calls::bench(arguments, stop).json};
            }
            if (name.starts_with("jobs.")) {
                return {calls::on_jobs(name.substr(name.find('.') + 1), arguments, std::move(stop))
                            .json};
            }
            if (!saved) {
                return {answer_to(name, arguments, nullptr)};
            }
            const Inventory inventory = inventory_from_json(*saved);
            return {answer_to(name, arguments, &inventory)};
        }};
}

nb::tuple take_result(Call& call) {
    Call::Result result = call.take_result();
    return nb::make_tuple(from_json(result.json),
                          result.lease ? nb::cast(std::move(*result.lease)) : nb::none());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        const auto* refusal = dynamic_cast<const Unsatisfied*>(&error);
        const nb::object made =
            nb::module_::import_("berth._errors")
                .attr("error_from")(
                    from_json(to_json(error)),
                    refusal != nullptr ? from_json(to_json(refusal->resolution())) : nb::none());
        PyErr_SetObject(made.type().ptr(), made.ptr());
    }
}

void define(nb::module_& module) {
    // An applied lease stays alive until the process exits, which is not a leak.
    nb::set_leak_warnings(false);
    nb::register_exception_translator(translate);

    nb::class_<Lease>(module, "Lease")
        .def("held", &Lease::held)
        .def("release", &Lease::release)
        .def("adopt", &Lease::adopt)
        .def("native_handle", &Lease::native_handle);
    nb::class_<Call>(module, "Call")
        .def("is_done", &Call::is_done)
        .def("take_news", &Call::take_news)
        .def("take_result", take_result)
        .def("abandon", &Call::abandon);

    module.def("start", start, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
    module.def("version", version);
    module.def("feature_name",
               [](std::string_view name) { return to_string(parse<Feature>(name)); });
    module.def("is_model", [](std::string_view inventory, std::string_view model) {
        return inventory_from_json(inventory).devices.at(0).is_model(model);
    });
}

}  // namespace
}  // namespace berth::python

// NOLINTNEXTLINE(bugprone-*, performance-*, readability-*): it is nanobind's macro
NB_MODULE(_native, module) {
    berth::python::define(module);
}
