// Everything berth offers. Each header below can also be included alone.
//
// Later releases keep a program compiling if it names members, as designated initialisers do.
// They may append members to a struct, and insert values into an enumeration, whose numbers are
// not kept. Of the namespaces inside berth, only `literals` is for users.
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
