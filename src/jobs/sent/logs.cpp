#include "jobs/sent/logs.hpp"

#include "jobs/sent/batches.hpp"
#include "jobs/sent/node_query.hpp"

namespace berth::jobs {
namespace {

constexpr std::size_t logs_per_request = 50;

void fetch_pieces(NodeQuery& query) {
    for (Batch* batch : query.batches) {
        backend_of(batch->address).fetch_logs(*batch, os::Clock::now() + query.timeout);
    }
}

/// Returns whether there is more to fetch.
bool fetch_once(JobStore& store, const Selection& selection, std::chrono::milliseconds timeout,
                MissingLogs& missing) {
    std::vector<Batch> batches = read_batches(store, selection, TaskFilter::without_whole_log);
    std::erase_if(batches, [](const Batch& batch) {
        return backend_of(batch.address).fetch_logs == nullptr;
    });
    if (batches.empty()) {
        return false;
    }
    std::vector<NodeQuery> queries = queries_for(store, batches, timeout);
    const std::vector<std::string> problems = run_queries(queries, "is unreachable", fetch_pieces);
    bool has_more = false;
    os::Transaction transaction(store.database, os::Transaction::Kind::write);
    for (const Batch& batch : batches) {
        for (const Task& task : batch.tasks) {
            has_more = (task.log && store_log(store, batch, task, *task.log)) || has_more;
        }
    }
    transaction.commit();
    if (!problems.empty()) {
        missing = {problems.front(), std::ranges::none_of(queries, [](const NodeQuery& each) {
                       return each.problem.has_value();
                   })};
    }
    return has_more && problems.empty();
}

}  // namespace

bool store_log(JobStore& store, const Batch& batch, const Task& task, const LogPiece& piece) {
    const auto size = store.database.integer(
        "SELECT log_size FROM jobs"
        " WHERE submission = ? AND number = ? AND batch = ? AND coalesce(log_cursor, '') = ?",
        batch.submission, task.number, batch.id, task.log_cursor);
    if (size) {
        os::make_private_folder(batch.logs);
        os::write_part(store.log_of(batch.submission, task.number),
                       static_cast<std::uint64_t>(*size), piece.text);
        store.database.change(
            "UPDATE jobs SET log_size = ?, log_cursor = ?, has_whole_log = ?"
            " WHERE submission = ? AND number = ?",
            *size + std::ssize(piece.text), piece.cursor,
            std::int64_t{is_finished(task.state) && !piece.has_more ? 1 : 0}, batch.submission,
            task.number);
    }
    return piece.has_more || (!size && is_finished(task.state));
}

MissingLogs fetch_logs(JobStore& store, const Selection& selection,
                       const std::function<void(std::size_t index)>& on_ready) {
    MissingLogs missing;
    for (std::size_t first = 0; first < selection.size(); first += logs_per_request) {
        const auto group = std::span(selection).subspan(
            first, std::min(logs_per_request, selection.size() - first));
        while (missing.has_answered &&
               fetch_once(store, {group.begin(), group.end()}, time_for_a_change, missing)) {
        }
        for (std::size_t index = first; on_ready && index < first + group.size(); ++index) {
            on_ready(index);
        }
    }
    return missing;
}

}  // namespace berth::jobs
