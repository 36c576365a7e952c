#include "leases/holding.hpp"

#include "leases/frameworks.hpp"
#include "leases/usage.hpp"
#include "os/process_tree.hpp"
#include "os/system.hpp"
#include "support/format.hpp"

#include <mutex>
#include <thread>

namespace berth::leases {
namespace {

constexpr std::size_t max_adopted = 64;

/// A record is limited to 256 KiB, so it is rewritten before its appended updates get close to
/// that.
constexpr std::size_t max_bytes_appended = std::size_t{128} << 10U;

constexpr auto check_interval = std::chrono::milliseconds(200);

Resolution naming_the_lease(Resolution choice, const Store& store, const Record& record) {
    limit_frameworks(choice.environment, memory_share(record.parts, choice.devices));
    choice.environment["BERTH_LEASE"] = record.id;
    // Pass the absolute path. A relative one would point to another store once the job changes
    // folder.
    if (!os::variable("BERTH_STATE_DIR").value_or("").empty()) {
        choice.environment["BERTH_STATE_DIR"] = store.folder();
    }
    return choice;
}

}  // namespace

void adopt(Record& record, int pid) {
    const auto process = pid > 0 ? identify(pid) : std::nullopt;
    if (!process) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("{} is not a running process of this user", pid));
    }
    // The first process is the lease's owner, and is never removed.
    const auto is_spent = [&](const ProcessId& each) {
        return each == *process || identify(each.pid) != each;
    };
    std::vector<ProcessId>& processes = record.processes;
    processes.erase(std::remove_if(processes.begin() + 1, processes.end(), is_spent),
                    processes.end());
    if (processes.size() > max_adopted) {
        if (!os::own_pid_namespace().empty()) {
            throw Error(
                ErrorCode::invalid_argument,
                text::format("a lease can adopt at most {} running processes", max_adopted));
        }
        // Without /proc, ended processes cannot be detected, but no use is attributed either. So
        // dropping the oldest is harmless.
        processes.erase(processes.begin() + 1);
    }
    processes.push_back(*process);
}

/// Shared with the thread that restores the record if it is removed.
struct Holding::Kept {
    Store store;
    Record record;
    std::unique_ptr<os::LockFile> file;
    std::size_t appended = 0;
    int owner = os::process_id();
    std::mutex mutex{};

    /// Skip the lock in a forked child. It has no such thread, and its copy of the mutex may be
    /// locked.
    std::unique_lock<std::mutex> lock() {
        return owner == os::process_id() ? std::unique_lock(mutex) : std::unique_lock<std::mutex>();
    }

    /// Returns false once the lease is released.
    bool keep_in_store() {
        const auto guard = lock();
        if (!file) {
            return false;
        }
        try {
            if (!file->is_in_place()) {
                store.prepare();
                file->restore(first_line(record));
            }
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is tried again
        }
        return true;
    }
};

Holding::Holding(Store store, Record record, std::unique_ptr<os::LockFile> file, Resolution chosen)
    : id(record.id),
      handle(file->handle()),
      choice(naming_the_lease(std::move(chosen), store, record)),
      kept_(new Kept{std::move(store), std::move(record), std::move(file)}) {
    os::start_thread([kept = kept_] {
        do {
            std::this_thread::sleep_for(check_interval);
        } while (kept->keep_in_store());
    });
}

Holding::~Holding() {
    const auto guard = kept_->lock();
    kept_->file.reset();
}

Record Holding::record() const {
    const auto guard = kept_->lock();
    return kept_->record;
}

void Holding::adopt(int pid, const std::string& job) {
    const auto guard = kept_->lock();
    kept_->record.job = job.empty() ? kept_->record.job : job;
    leases::adopt(kept_->record, pid);
    const std::string line = update_line(kept_->record);
    kept_->appended += line.size();
    if (kept_->appended > max_bytes_appended) {
        kept_->file->rewrite(first_line(kept_->record));
        kept_->appended = 0;
    } else {
        kept_->file->append(line);
    }
}

}  // namespace berth::leases
