// A batch as an indexed Kubernetes Job.
#include "core/json_writer.hpp"
#include "fleet/kubectl.hpp"
#include "jobs/sent/kubernetes_status.hpp"
#include "jobs/sent/script.hpp"
#include "jobs/submitted/store.hpp"
#include "jobs/sweep.hpp"
#include "os/files.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::jobs {
namespace {

/// Whether the API server has rejected the request permanently.
bool is_refusal(std::string_view error_message) {
    constexpr std::array words{"(Forbidden)", "(Invalid)",      " is invalid",       "(BadRequest)",
                               "(NotFound)",  "(Unauthorized)", "denied the request"};
    return std::ranges::any_of(words,
                               [&](auto word) { return text::contains(error_message, word); });
}

void remove_job(const Batch& batch, os::Deadline deadline) {
    const auto remove = [&](std::string_view kind) {
        kubectl(
            kubernetes_address_of(batch),
            {"delete", "--ignore-not-found", "--wait=false", text::concat(kind, "/", batch.name)},
            deadline);
    };
    remove("job");
    for (const char* kind : {"configmap", "resourceclaimtemplate"}) {
        try {
            remove(kind);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
            // The cluster does not have this kind, or this user is not allowed to create it.
        }
    }
}

/// Makes the Job the owner of the other objects, so that they are deleted when it expires.
/// `created` has a line "KIND UID" for each object.
void give_objects_to_job(const Batch& batch, std::string_view created, os::Deadline deadline) {
    const std::string uid = checked(std::string(text::value_of(created, "Job").value_or("")), "-");
    const std::string patch = text::format(
        R"(--patch={{"metadata": {{"ownerReferences": [)"
        R"({{"apiVersion": "batch/v1", "kind": "Job", "name": "{}", "uid": "{}"}}]}}}})",
        batch.name, uid);
    for (const char* kind : {"ConfigMap", "ResourceClaimTemplate"}) {
        if (text::value_of(created, kind)) {
            kubectl(kubernetes_address_of(batch),
                    {"patch", text::concat(kind, "/", batch.name), "--type=merge", patch},
                    deadline);
        }
    }
}

/// A Job cannot cancel a single index, so the pod of a cancelled index exits immediately.
std::string indexed_script(const Batch& batch, const SharedSettings& shared) {
    return text::format("[ ! -e {}/cancelled-$JOB_COMPLETION_INDEX ] || exit {}\n{}{}\n",
                        IndexedJob::script_folder, IndexedJob::skipped_status,
                        choose_task(batch, "JOB_COMPLETION_INDEX"),
                        exec_line(shared.job.command, shared.parameter_names));
}

void send_job(Batch& batch, const Delivery& delivery, os::Deadline deadline) {
    const SharedSettings& shared = delivery.shared;
    const std::size_t size = batch.tasks.size();
    IndexedJob indexed{.completions = static_cast<int>(size),
                       .parallelism = std::min(
                           static_cast<int>(size),
                           delivery.at_once.value_or(static_cast<int>(delivery.destination.room))),
                       .retries = shared.retries,
                       .variables = {{"PYTHONUNBUFFERED", "1"}}};
    Job job = shared.job;
    if (size == 1) {
        // A single job runs its command directly, so its image needs no shell.
        const Task& task = batch.tasks.front();
        job.command = fill_in(job.command, name_values(shared.parameter_names, task.values));
        indexed.variables["BERTH_JOB"] = text::format("{}.{}", batch.submission, task.number);
    } else {
        job.command = {"/bin/sh", text::concat(IndexedJob::script_folder, "/run")};
        indexed.script = indexed_script(batch, shared);
    }
    std::string manifest = job_manifest(delivery.destination.choice, job, batch.name, indexed);
    try {
        const std::string created = kubectl(
            kubernetes_address_of(batch),
            {"create", "--filename=-", R"(--output=jsonpath={.kind} {.metadata.uid}{"\n"})"},
            deadline, std::move(manifest));
        batch.remote_id = batch.name;
        give_objects_to_job(batch, created, deadline);
    } catch (const Error& error) {
        // Only setting the owner failed. The objects then stay until `berth clean`.
        if (batch.remote_id) {
            return;
        }
        if (!is_refusal(error.what())) {
            throw;
        }
        // Some of the objects may have been created. No pod can start without the rest.
        try {
            remove_job(batch, deadline);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
        }
        throw Refused(ErrorCode::system, error.what());
    }
}

/// Creates an empty Job to block the name. That fails if the real Job has arrived.
void settle_job(Batch& batch, os::Deadline deadline) {
    const Address address = kubernetes_address_of(batch);
    constexpr std::string_view empty_job = R"({{"apiVersion": "batch/v1", "kind": "Job",
        "metadata": {{"name": "{}", "labels": {{"app.kubernetes.io/managed-by": "berth"}}}},
        "spec": {{"completions": 0, "ttlSecondsAfterFinished": 86400, "template": {{"spec": {{
            "restartPolicy": "Never", "containers": [{{"name": "job", "image": "none"}}]}}}}}}}})";
    try {
        kubectl(address, {"create", "--filename=-"}, deadline, text::format(empty_job, batch.name));
        return;
    } catch (const Error& error) {
        if (!text::contains(error.what(), "(AlreadyExists)") && !is_refusal(error.what())) {
            throw;
        }
    }
    const std::string completions = kubectl(
        address,
        {"get", "job/" + batch.name, "--ignore-not-found", "--output=jsonpath={.spec.completions}"},
        deadline);
    if (text::integer<int>(completions) > 0) {
        batch.remote_id = batch.name;
    }
}

void cancel_indexes(const Batch& batch, bool is_all, os::Deadline deadline) {
    const Address address = kubernetes_address_of(batch);
    // Deleting the Job would also delete the finished pods, with their logs.
    if (is_all) {
        kubectl(address,
                {"patch", "job/" + batch.name, "--type=merge",
                 R"(--patch={"spec": {"activeDeadlineSeconds": 1}})"},
                deadline);
        return;
    }
    std::map<std::string, std::string> marks;
    std::vector<std::string> indexes;
    for (const Task& task : batch.tasks) {
        indexes.push_back(std::to_string(task.index));
        marks["cancelled-" + indexes.back()] = "1";
    }
    json::Writer config;
    config.begin_object();
    config.member("apiVersion", "v1");
    config.member("kind", "ConfigMap");
    config.member("metadata", std::map<std::string, std::string>{{"name", batch.name}});
    config.member("data", marks);
    config.end_object();
    // With a new field manager, these keys are added to the existing keys instead of replacing
    // them.
    kubectl(address, {"apply", "--server-side", "--field-manager=" + unique_name(), "--filename=-"},
            deadline, config.take());
    kubectl(address,
            {"delete", "pods", "--wait=false",
             "--field-selector=status.phase!=Succeeded,status.phase!=Failed",
             text::format("--selector=job-name={},batch.kubernetes.io/job-completion-index in ({})",
                          batch.name, text::join(indexes, ","))},
            deadline);
}

}  // namespace

const Backend kubernetes_backend{.send = send_job,
                                 .settle = settle_job,
                                 .look = look_at_kubernetes_jobs,
                                 .cancel = cancel_indexes,
                                 .fetch_logs = fetch_pod_logs,
                                 .remove = remove_job,
                                 .cancel_deletes_logs = true};

std::string kubernetes_scope(const Address& address, os::Deadline deadline) {
    const std::string view = kubectl(address, {"config", "view", "--output=json"}, deadline);
    const json::Document config(view);
    const std::string context =
        address.target.empty() ? text_of(config.root()["current-context"]) : address.target;
    std::string space = address.kubernetes_namespace;
    for (const json::Value each : config.root()["contexts"].items()) {
        if (space.empty() && each["name"].text() == context) {
            space = text_of(each["context"]["namespace"]);
        }
    }
    if (space.empty() && context.empty()) {
        // In a pod, kubectl needs no config.
        space =
            text::trim(os::read_file("/var/run/secrets/kubernetes.io/serviceaccount/namespace", 253)
                           .value_or(""));
    }
    return text::concat(checked(space.empty() ? "default" : space, "-"), "/", context);
}

Address in_kubernetes_scope(Address address, std::string_view scope) {
    const auto [space, context] = text::cut(scope, '/');
    address.kubernetes_namespace = space;
    address.target = context;
    return address;
}

}  // namespace berth::jobs
