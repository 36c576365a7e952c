// Includes berth's whole API. Each header below can also be included alone.
//
// Later releases may append members to a struct, and may insert values into an enumeration, which
// changes its numbers. A program that refers to members by name, as designated initialisers do,
// keeps compiling. Namespaces inside berth are private, except `literals`.
#pragma once

#include <berth/bench.hpp>
#include <berth/bytes.hpp>
#include <berth/capture.hpp>
#include <berth/compute.hpp>
#include <berth/device.hpp>
#include <berth/discover.hpp>
#include <berth/doctor.hpp>
#include <berth/enums.hpp>
#include <berth/error.hpp>
#include <berth/facts.hpp>
#include <berth/fit.hpp>
#include <berth/fleet.hpp>
#include <berth/inventory.hpp>
#include <berth/jobs.hpp>
#include <berth/json.hpp>
#include <berth/lease.hpp>
#include <berth/model.hpp>
#include <berth/requirement.hpp>
#include <berth/resolve.hpp>
#include <berth/run.hpp>
#include <berth/tune.hpp>
#include <berth/watch.hpp>
