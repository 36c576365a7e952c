#include "jobs/kubernetes_pod.hpp"

#include "fleet/kubectl.hpp"
#include "jobs/choice.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"
#include "support/times.hpp"

#include <array>

namespace berth::jobs {
namespace {

std::string reason_in(json::Value state) {
    const std::string message = text::excerpt(text_of(state["message"]), 400);
    return text_of(state["reason"]) + (message.empty() ? "" : ": " + message);
}

void read_container(json::Value state, PodProgress& progress) {
    constexpr std::array fatal_reasons{"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName",
                                       "CreateContainerConfigError", "CreateContainerError"};
    const json::Value end = state["terminated"];
    progress.started = !state["running"].is_null() || !end.is_null();
    progress.started_at =
        text::parse_utc(text_of((end.is_null() ? state["running"] : end)["startedAt"]));
    progress.ended_at = text::parse_utc(text_of(end["finishedAt"]));
    progress.last_output = text_of(end["message"]);
    if (holds(fatal_reasons, text_of(state["waiting"]["reason"]))) {
        progress.failure = reason_in(state["waiting"]);
    } else if (state["waiting"]["reason"].text() == "ErrImagePull") {
        progress.obstacle = reason_in(state["waiting"]);
    } else if (end["reason"].text() == "StartError") {
        // Each layer of the container runtime adds its own prefix before the real cause.
        const std::size_t cause = progress.last_output.find("exec: ");
        progress.failure = cause == std::string::npos
                               ? reason_in(end)
                               : text::excerpt(progress.last_output.substr(cause), 400);
        progress.started_at.reset();  // the runtime reports 1970
        const bool missing = text::contains(progress.failure, "not found") ||
                             text::contains(progress.failure, "no such file");
        progress.status = missing ? 127 : 126;
    } else if (!end.is_null()) {
        const double code = end["exitCode"].number().value_or(-1);
        progress.status = code >= 0 && code <= 255 ? static_cast<int>(code) : own_failure;
        progress.failure = end["reason"].text() == "OOMKilled" ? "it ran out of memory" : "";
    }
}

}  // namespace

PodProgress progress_of(json::Value pod) {
    PodProgress progress{.pod = checked(text_of(pod["metadata"]["name"]), ".-"),
                         .node = text_of(pod["spec"]["nodeName"])};
    const json::Value status = pod["status"];
    for (const json::Value condition : status["conditions"].items()) {
        if (condition["type"].text() == "PodScheduled" && condition["status"].text() == "False") {
            progress.obstacle = reason_in(condition);
        }
    }
    // A service mesh adds containers of its own.
    for (const json::Value container : status["containerStatuses"].items()) {
        if (container["name"].text() == "job") {
            read_container(container["state"], progress);
        }
    }
    if (!progress.status && status["phase"].text() == "Succeeded") {
        progress.status = 0;
    } else if (!progress.status && status["phase"].text() == "Failed") {
        progress.failure = "its pod failed: " + reason_in(status);
    }
    progress.is_over = status["phase"].text() == "Succeeded" || status["phase"].text() == "Failed";
    progress.timed_out = status["reason"].text() == "DeadlineExceeded";
    return progress;
}

}  // namespace berth::jobs
