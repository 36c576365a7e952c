#include "api/open_store.hpp"

#include "jobs/submitted/changes.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace berth {

OpenStore::OpenStore(const Options& options)
    : JobStore(default_folder()), program_(options.program), timeout_(options.timeout) {
    resume();
}

void OpenStore::resume() {
    try {
        jobs::recover(*this);
        ensure_runner(program_);
    } catch (const Error& error) {
        resume_error_ = text::concat("the waiting jobs cannot be resumed: ", error.what());
    }
}

std::vector<std::string> OpenStore::refresh(const jobs::Selection& selection) {
    try {
        node_errors_ = jobs::refresh(*this, selection, timeout_);
    } catch (const Error& error) {
        node_errors_ = {
            text::concat("the job states from other nodes cannot be saved: ", error.what())};
    }
    return node_errors_;
}

jobs::Selection OpenStore::select(const std::vector<std::string>& names) {
    return read([&] { return jobs::select_named(*this, names); });
}

JobList OpenStore::list(const jobs::Selection& selection, const jobs::ListLimits& limits) {
    return with_warnings(read([&] { return jobs::list_selected(*this, selection, limits); }));
}

JobList OpenStore::with_warnings(JobList list) const {
    if (!resume_error_.empty()) {
        list.hints.push_back(resume_error_);
    }
    list.hints.insert(list.hints.end(), node_errors_.begin(), node_errors_.end());
    return list;
}

void OpenStore::warn_of_failed_dependency(std::int64_t submission, JobList& list) {
    if (const auto other = jobs::prerequisites_of(*this, submission).unsuccessful) {
        list.hints.push_back(
            text::format("{0} will be cancelled, because {1} did not succeed; `berth retry {1} "
                         "{0}` retries both",
                         submission, jobs::to_string(*other)));
    }
}

}  // namespace berth
