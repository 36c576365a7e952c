// The JSON keys of a held lease, and of `berth run --dry-run`.
#include "api/json.hpp"

#include <berth/lease.hpp>
#include <berth/run.hpp>

#include "core/answers.hpp"

namespace berth::json {

static Table<Lease> table_of(Tag<Lease>) {
    static constexpr std::array rows{
        row<&Lease::id>("id", "The lease's id."),
        row<&Lease::devices>("devices", "The devices, as they were just before they were leased."),
        row<&Lease::environment>(
            "environment",
            "The environment variables that restrict a process to the devices and name the lease."),
        row<&Lease::argv>("argv", about_model_argv),
        row<&Lease::hints>(
            "hints",
            "Cautions about the choice, such as that a process cannot be restricted to a device."),
    };
    return {"Lease", "A lease that the caller holds.", rows};
}

static Table<Dispatch> table_of(Tag<Dispatch>) {
    static constexpr std::array rows{
        row<&Dispatch::url>("url",
                            "The node or cluster that would get the job. Null for this machine.")
            .null_if_empty(),
        row<&Dispatch::resolution, &Resolution::target>("target", "The first of `devices`."),
        row<&Dispatch::resolution, &Resolution::devices>("devices", "The chosen devices."),
        row<&Dispatch::resolution, &Resolution::reason>("reason", "Why these devices were chosen."),
        row<&Dispatch::must_wait>("must_wait", "Whether the job would wait in that node's queue."),
        row<&Dispatch::argv>(
            "argv",
            "The command that berth would run on this machine: the job itself, or ssh or srun."),
        row<&Dispatch::environment>("environment", "The environment variables for that command."),
        row<&Dispatch::manifest>(
            "manifest", "The Kubernetes Job that berth would create. Null for other kinds of node.")
            .null_if_empty(),
    };
    return {"Dispatch", "Where and how a job would run.", rows};
}

const Type& lease_answer_type() {
    return type_of<Lease>;
}

const Type& dispatch_answer_type() {
    return type_of<Dispatch>;
}

}  // namespace berth::json

namespace berth {

std::string to_json(const Lease& lease) {
    return json::document_of(lease);
}

std::string to_json(const Dispatch& dispatch) {
    return json::document_of(dispatch);
}

}  // namespace berth
