#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace berth::python {

/// Works like json.loads(). Importing Python's json module takes longer than a discovery.
nanobind::object from_json(const std::string& json);

}  // namespace berth::python
