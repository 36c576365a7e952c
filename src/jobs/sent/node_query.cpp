#include "jobs/sent/node_query.hpp"

#include "jobs/sent/batches.hpp"
#include "jobs/sent/threads.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

#include <utility>

namespace berth::jobs {

std::vector<Visit> visits_for(JobStore& store, std::vector<Batch>& batches,
                              std::chrono::milliseconds timeout) {
    std::vector<Visit> visits;
    std::int64_t submission = 0;
    os::Environment variables;
    std::chrono::milliseconds submission_timeout{};
    for (Batch& batch : batches) {
        if (std::exchange(submission, batch.submission) != batch.submission) {
            variables = variables_to_reach(store, submission);
            submission_timeout = timeout_to_reach(store, submission, timeout);
        }
        auto visit = std::ranges::find_if(visits, [&](const Visit& each) {
            const Batch& other = *each.batches.front();
            return other.address.url == batch.address.url && other.scope == batch.scope &&
                   each.variables == variables;
        });
        if (visit == visits.end()) {
            visit = visits.insert(visit, {variables});
        }
        visit->timeout = std::max(visit->timeout, submission_timeout);
        visit->batches.push_back(&batch);
    }
    return visits;
}

std::vector<std::string> side_by_side(std::vector<Visit>& visits, std::string_view failure,
                                      void (*work)(Visit&)) {
    std::vector<std::future<void>> running;
    running.reserve(visits.size());
    for (Visit& visit : visits) {
        running.push_back(on_thread(visit.variables, [&visit, work] { work(visit); }));
    }
    std::vector<std::string> problems;
    for (std::size_t place = 0; place < visits.size(); ++place) {
        try {
            running[place].get();
        } catch (const Error& error) {
            Visit& visit = visits[place];
            const std::string node = name_of_node(visit.batches.front()->address);
            if (dynamic_cast<const Refused*>(&error) != nullptr) {
                add_once(problems, text::format("{}: {}", node, error.what()));
            } else {
                visit.problem = error.what();
                add_once(problems, text::format("{} {}: {}", node, failure, error.what()));
            }
        }
    }
    return problems;
}

}  // namespace berth::jobs
