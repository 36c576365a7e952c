// Writes the manifest of a Kubernetes Job, plus a DRA claim template if the Job needs one.
#include "core/json_writer.hpp"
#include "jobs/choice.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <array>
#include <set>

namespace berth::jobs {
namespace {

/// berth deletes the Job itself. This expiry covers the case where berth is killed first.
constexpr int seconds_kept = 3600;

/// The results and logs of submitted jobs stay on the cluster until berth fetches them.
constexpr int seconds_kept_for_submitted = 30 * 24 * 3600;

/// The same grace period as for a job on this machine.
constexpr int seconds_to_terminate = 10;

/// A CEL expression is limited to 10 KiB.
constexpr std::size_t max_uuids = 128;

/// Escapes an argument, because the kubelet expands $(NAME) and turns $$ into $.
std::string verbatim(const std::string& argument) {
    require_utf8_for_kubernetes(argument);
    return text::join(text::split(argument, '$'), "$$");
}

std::string cel_text(const std::string& text) {
    return "'" + (text.empty() ? text : checked(text, " ._-/()+[]")) + "'";
}

/// The memory that the device's resource slice publishes, or 0.
Bytes published_memory(const Device& device) {
    const bool published = device.sources.find("memory.total_bytes") == Source::kubernetes;
    return published ? *device.memory.total_bytes : Bytes{};
}

/// A CEL expression that selects the suitable devices of a class.
std::string selector_for(const Choice& choice, const std::string& device_class) {
    const bool by_uuid = !choice.need.only.empty() || !choice.need.exclude.empty();
    std::set<std::string> names;
    std::string driver;
    Bytes least{UINT64_MAX};
    for (const auto& [node, devices] : choice.suitable) {
        for (const Device* device : devices) {
            const Resource* resource = choice.resource_of(*device);
            if (resource == nullptr || resource->name != device_class) {
                continue;
            }
            driver = resource->driver;
            least = std::min(least, published_memory(*device));
            const std::string name = by_uuid ? device->uuid.value_or("") : resource->product;
            if (names.size() < max_uuids || node == choice.resolution.target->node) {
                names.insert(cel_text(name));
            }
        }
    }
    if (by_uuid && names.contains("''")) {
        throw Error(
            ErrorCode::invalid_argument,
            "--only and --exclude cannot be enforced, because " + driver + " reports no UUIDs");
    }
    const std::string of_name =
        text::format("device.attributes['{}'].?{}.orValue('') in [{}]", driver,
                     by_uuid ? "uuid" : "productName", text::join(names, ", "));
    return least == Bytes{} ? of_name
                            : text::format(
                                  "{} && device.capacity['{}'].?memory.orValue(quantity('0'))"
                                  ".compareTo(quantity('{}')) >= 0",
                                  of_name, driver, least.count());
}

/// Nodes with equal values for these labels have the same devices.
constexpr std::array kind_labels{"node.kubernetes.io/instance-type",
                                 "nvidia.com/gpu.product",
                                 "nvidia.com/gpu.memory",
                                 "amd.com/gpu.product-name",
                                 "cloud.google.com/gke-accelerator",
                                 "cloud.google.com/gke-gpu-partition-size",
                                 "cloud.google.com/gke-gpu-sharing-strategy"};

/// The values of those labels.
using NodeKind = std::array<std::string, kind_labels.size()>;

NodeKind kind_of_node(const Node& node) {
    NodeKind kind;
    std::ranges::transform(kind_labels, kind.begin(), [&](const char* label) {
        const auto found = node.labels.find(label);
        return found != node.labels.end() ? found->second : "";
    });
    return kind;
}

class Manifest {
public:
    Manifest(const Choice& choice, const Job& job, const std::string& name,
             const std::optional<IndexedJob>& indexed)
        : choice_(choice),
          job_(job),
          name_(name),
          indexed_(indexed),
          request_(request_for(choice)) {
        const Resource* resource = choice.resource_of(*choice.resolution.target);
        claims_ = resource != nullptr && !resource->driver.empty();
    }

    std::string write() {
        out_.begin_object();
        out_.member("apiVersion", "v1");
        out_.member("kind", "List");
        array("items", [&] {
            if (claims_) {
                item("resource.k8s.io/v1", "ResourceClaimTemplate", [&] { claim(); });
            }
            if (has_script()) {
                element([&] {
                    header("v1", "ConfigMap");
                    object({"data"}, [&] { out_.member("run", indexed_->script); });
                });
            }
            item("batch/v1", "Job", [&] {
                indexed_ ? indexes(*indexed_) : out_.member("backoffLimit", 0);
                out_.member("ttlSecondsAfterFinished",
                            indexed_ ? seconds_kept_for_submitted : seconds_kept);
                object({"template", "spec"}, [&] { pod(); });
            });
        });
        out_.end_object();
        return out_.take();
    }

private:
    using Body = std::function<void()>;

    /// Writes nested objects, one for each key.
    void object(std::initializer_list<std::string_view> keys, const Body& body) {
        for (const std::string_view key : keys) {
            out_.key(key);
            out_.begin_object();
        }
        body();
        std::ranges::for_each(keys, [&](auto) { out_.end_object(); });
    }

    void element(const Body& body) {
        out_.begin_object();
        body();
        out_.end_object();
    }

    void array(std::string_view key, const Body& body) {
        out_.key(key);
        out_.begin_array();
        body();
        out_.end_array();
    }

    void array_of_one(std::string_view key, const Body& body) {
        array(key, [&] { element(body); });
    }

    [[nodiscard]] bool has_script() const { return indexed_ && !indexed_->script.empty(); }

    void header(std::string_view version, std::string_view kind) {
        out_.member("apiVersion", version);
        out_.member("kind", kind);
        object({"metadata"}, [&] {
            out_.member("name", name_);
            object({"labels"}, [&] {
                out_.member("app.kubernetes.io/managed-by", "berth");
                if (indexed_) {
                    out_.member("berth/batch", name_);
                }
            });
            if (!job_.reserve.label.empty()) {
                object({"annotations"}, [&] { out_.member("berth/label", job_.reserve.label); });
            }
        });
    }

    void item(std::string_view version, std::string_view kind, const Body& spec) {
        element([&] {
            header(version, kind);
            object({"spec"}, spec);
        });
    }

    void indexes(const IndexedJob& indexed) {
        out_.member("completionMode", "Indexed");
        out_.member("completions", indexed.completions);
        out_.member("parallelism", indexed.parallelism);
        out_.member("backoffLimitPerIndex", indexed.retries);
        object({"podFailurePolicy"}, [&] { array("rules", [&] { failure_rules(); }); });
    }

    void failure_rules() {
        // An evicted or preempted pod does not count as a failure.
        element([&] {
            out_.member("action", "Ignore");
            array_of_one("onPodConditions", [&] {
                out_.member("type", "DisruptionTarget");
                out_.member("status", "True");
            });
        });
        element([&] {
            out_.member("action", "FailIndex");
            object({"onExitCodes"}, [&] {
                out_.member("containerName", "job");
                out_.member("operator", "In");
                out_.member("values", std::vector{IndexedJob::skipped_status});
            });
        });
    }

    void variables_and_mounts(const IndexedJob& indexed) {
        array("env", [&] {
            for (const auto& variable : indexed.variables) {
                element([&] {
                    out_.member("name", variable.first);
                    out_.member("value", variable.second);
                });
            }
        });
        if (has_script()) {
            array_of_one("volumeMounts", [&] {
                out_.member("name", "script");
                out_.member("mountPath", IndexedJob::script_folder);
            });
        }
        out_.member("terminationMessagePolicy", "FallbackToLogsOnError");
    }

    void claim() {
        object({"spec", "devices"}, [&] {
            array("requests", [&] {
                int number = 0;
                for (const auto& entry : request_.counts) {
                    element([&] { device_request(number++, entry.first, entry.second); });
                }
            });
        });
    }

    void device_request(int number, const std::string& device_class, int count) {
        out_.member("name", text::format("gpus{}", number));
        object({"exactly"}, [&] {
            out_.member("deviceClassName", device_class);
            out_.member("count", count);
            array_of_one("selectors", [&] {
                object({"cel"},
                       [&] { out_.member("expression", selector_for(choice_, device_class)); });
            });
        });
    }

    void pod() {
        out_.member("restartPolicy", "Never");
        if (job_.time_limit) {
            const auto limit = std::chrono::ceil<std::chrono::seconds>(*job_.time_limit);
            out_.member("activeDeadlineSeconds",
                        static_cast<int>(std::min<std::int64_t>(limit.count(), INT32_MAX)));
        }
        if (indexed_) {
            out_.member("terminationGracePeriodSeconds", seconds_to_terminate);
        }
        if (!request_.scheduler.empty()) {
            out_.member("schedulerName", request_.scheduler);
        }
        array_of_one("containers", [&] { container(); });
        if (claims_) {
            array_of_one("resourceClaims", [&] {
                out_.member("name", "gpus");
                out_.member("resourceClaimTemplateName", name_);
            });
        }
        if (has_script()) {
            array_of_one("volumes", [&] {
                out_.member("name", "script");
                object({"configMap"}, [&] { out_.member("name", name_); });
            });
        }
        tolerations();
        object({"affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"},
               [&] { array("nodeSelectorTerms", [&] { node_terms(); }); });
    }

    void container() {
        out_.member("name", "job");
        out_.member("image", job_.image);
        std::vector<std::string> command;
        std::ranges::transform(job_.command, std::back_inserter(command), verbatim);
        out_.member("command", command);
        if (indexed_) {
            variables_and_mounts(*indexed_);
        }
        object({"resources"}, [&] {
            if (claims_) {
                array_of_one("claims", [&] { out_.member("name", "gpus"); });
            } else if (!request_.counts.empty()) {
                out_.member("limits", request_.counts);
            }
            if (choice_.need.ram) {
                object({"requests"}, [&] { out_.member("memory", *choice_.need.ram); });
            }
        });
    }

    /// Clusters keep other pods off GPU nodes with a taint that is named after the GPU resource.
    void tolerations() {
        std::set<std::string> keys(choice_.address.tolerations.begin(),
                                   choice_.address.tolerations.end());
        keys.insert({"nvidia.com/gpu", "amd.com/gpu"});
        for (const auto& entry : request_.counts) {
            keys.insert(entry.first);
        }
        array("tolerations", [&] {
            for (const std::string& key : keys) {
                element([&] {
                    out_.member("key", key);
                    out_.member("operator", "Exists");
                });
            }
        });
    }

    void requirement(std::string_view key, std::string_view relation, const std::string& value) {
        element([&] {
            out_.member("key", key);
            out_.member("operator", relation);
            if (!value.empty()) {
                out_.member("values", std::vector{value});
            }
        });
    }

    /// A node must match any one term. Each name needs its own term, because a requirement on the
    /// node's name accepts only one value.
    void node_terms() {
        // A cloud may replace nodes while a sweep runs, so a sweep selects nodes by label, not by
        // name.
        const bool by_kind = indexed_ && choice_.need.only.empty() && choice_.need.exclude.empty();
        std::map<std::string, NodeKind> kinds;
        for (const Node& node : choice_.fleet.inventory.nodes) {
            const Route* route = choice_.fleet.route_through(choice_.route().address, node.name);
            if (by_kind && route != nullptr) {
                kinds[route->own_name] = kind_of_node(node);
            }
        }
        std::map<NodeKind, std::vector<std::string>> exceptions;
        for (const std::string& node : request_.nodes) {
            if (kinds[node] != NodeKind{}) {
                exceptions[kinds[node]];
            } else {
                element([&] {
                    array("matchFields", [&] { requirement("metadata.name", "In", node); });
                });
            }
        }
        for (const std::string& node : request_.other_nodes) {
            if (const auto found = exceptions.find(kinds[node]); found != exceptions.end()) {
                found->second.push_back(node);
            }
        }
        for (const auto& entry : exceptions) {
            element([&] { kind_term(entry.first, entry.second); });
        }
    }

    void kind_term(const NodeKind& kind, const std::vector<std::string>& exceptions) {
        array("matchExpressions", [&] {
            for (std::size_t place = 0; place < kind.size(); ++place) {
                requirement(kind_labels.at(place), kind.at(place).empty() ? "DoesNotExist" : "In",
                            kind.at(place));
            }
        });
        array("matchFields", [&] {
            for (const std::string& node : exceptions) {
                requirement("metadata.name", "NotIn", node);
            }
        });
    }

    const Choice& choice_;
    const Job& job_;
    const std::string& name_;
    const std::optional<IndexedJob>& indexed_;
    Request request_;
    bool claims_ = false;
    json::Writer out_;
};

}  // namespace

void require_utf8_for_kubernetes(const std::string& argument) {
    if (text::valid_utf8(argument) != argument) {
        throw Error(ErrorCode::invalid_argument, "Kubernetes takes only UTF-8 in an argument");
    }
}

std::string job_manifest(const Choice& choice, const Job& job, const std::string& name,
                         const std::optional<IndexedJob>& indexed) {
    return Manifest(choice, job, name, indexed).write();
}

}  // namespace berth::jobs
