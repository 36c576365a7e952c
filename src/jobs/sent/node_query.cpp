#include "jobs/sent/node_query.hpp"

#include "jobs/sent/batches.hpp"
#include "jobs/sent/threads.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

#include <utility>

namespace berth::jobs {

std::vector<NodeQuery> queries_for(JobStore& store, std::vector<Batch>& batches,
                                   std::chrono::milliseconds timeout) {
    std::vector<NodeQuery> queries;
    std::int64_t submission = 0;
    os::Environment variables;
    std::chrono::milliseconds submission_timeout{};
    for (Batch& batch : batches) {
        if (std::exchange(submission, batch.submission) != batch.submission) {
            variables = variables_to_reach(store, submission);
            submission_timeout = timeout_to_reach(store, submission, timeout);
        }
        auto query = std::ranges::find_if(queries, [&](const NodeQuery& each) {
            const Batch& other = *each.batches.front();
            return other.address.url == batch.address.url && other.scope == batch.scope &&
                   each.variables == variables;
        });
        if (query == queries.end()) {
            query = queries.insert(query, {variables});
        }
        query->timeout = std::max(query->timeout, submission_timeout);
        query->batches.push_back(&batch);
    }
    return queries;
}

std::vector<std::string> run_queries(std::vector<NodeQuery>& queries, std::string_view failure,
                                     void (*work)(NodeQuery&)) {
    std::vector<std::future<void>> running;
    running.reserve(queries.size());
    for (NodeQuery& query : queries) {
        running.push_back(on_thread(query.variables, [&query, work] { work(query); }));
    }
    std::vector<std::string> problems;
    for (std::size_t place = 0; place < queries.size(); ++place) {
        try {
            running[place].get();
        } catch (const Error& error) {
            NodeQuery& query = queries[place];
            const std::string node = name_of_node(query.batches.front()->address);
            if (dynamic_cast<const Refused*>(&error) != nullptr) {
                add_once(problems, text::format("{}: {}", node, error.what()));
            } else {
                query.problem = error.what();
                add_once(problems, text::format("{} {}: {}", node, failure, error.what()));
            }
        }
    }
    return problems;
}

}  // namespace berth::jobs
