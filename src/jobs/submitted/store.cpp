#include "jobs/submitted/store.hpp"

#include "discovery/helper.hpp"
#include "jobs/sweep.hpp"
#include "os/notifier.hpp"
#include "support/format.hpp"

#include <array>
#include <thread>

namespace berth::jobs {
namespace {

constexpr std::int64_t peaks_of_a_command = 256;
constexpr std::int64_t peaks_in_all = 100'000;

/// The script at index N upgrades a store from version N to N + 1. Never edit a released script.
constexpr std::array migrations{R"(
CREATE TABLE submissions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    label TEXT,
    command TEXT NOT NULL,
    parameter_names TEXT NOT NULL,
    submitted_at INTEGER NOT NULL,
    at_once INTEGER,
    retries INTEGER NOT NULL,
    need_digest TEXT NOT NULL,
    settings TEXT NOT NULL,
    folder TEXT NOT NULL,
    umask INTEGER NOT NULL,
    limits TEXT NOT NULL,
    largest_gpu INTEGER NOT NULL,
    variables TEXT NOT NULL);
CREATE INDEX submissions_by_label ON submissions (label);

CREATE TABLE dependencies (
    submission INTEGER NOT NULL,
    on_submission INTEGER NOT NULL,
    on_number INTEGER);
CREATE INDEX dependencies_by_submission ON dependencies (submission);
CREATE INDEX dependencies_by_target ON dependencies (on_submission);

CREATE TABLE jobs (
    submission INTEGER NOT NULL,
    number INTEGER NOT NULL,
    parameter_values TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    reason TEXT,
    exit_status INTEGER,
    attempts INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    memory_failures INTEGER NOT NULL DEFAULT 0,
    too_little_vram INTEGER NOT NULL DEFAULT 0,
    cancelled_at INTEGER,
    devices TEXT,
    device_names TEXT,
    reserved_vram INTEGER,
    peak_vram INTEGER,
    peak_ram INTEGER,
    started_at INTEGER,
    ended_at INTEGER,
    last_line TEXT,
    PRIMARY KEY (submission, number)) WITHOUT ROWID;
CREATE INDEX jobs_by_state ON jobs (submission, state, number);

CREATE TABLE totals (
    submission INTEGER PRIMARY KEY,
    waiting INTEGER NOT NULL,
    running INTEGER NOT NULL DEFAULT 0,
    succeeded INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0,
    timed_out INTEGER NOT NULL DEFAULT 0,
    cancelled INTEGER NOT NULL DEFAULT 0,
    lost INTEGER NOT NULL DEFAULT 0,
    first_started_at INTEGER,
    last_ended_at INTEGER,
    succeeded_time INTEGER NOT NULL DEFAULT 0,
    peak_vram INTEGER,
    waits_for TEXT);
CREATE INDEX unfinished ON totals (submission) WHERE waiting + running > 0;
CREATE TRIGGER keep_totals AFTER UPDATE OF state ON jobs BEGIN
    UPDATE totals SET
        waiting = waiting + (NEW.state = 'waiting') - (OLD.state = 'waiting'),
        running = running + (NEW.state = 'running') - (OLD.state = 'running'),
        succeeded = succeeded + (NEW.state = 'succeeded') - (OLD.state = 'succeeded'),
        failed = failed + (NEW.state = 'failed') - (OLD.state = 'failed'),
        timed_out = timed_out + (NEW.state = 'timed_out') - (OLD.state = 'timed_out'),
        cancelled = cancelled + (NEW.state = 'cancelled') - (OLD.state = 'cancelled'),
        lost = lost + (NEW.state = 'lost') - (OLD.state = 'lost'),
        first_started_at = coalesce(first_started_at, NEW.started_at),
        last_ended_at = coalesce(NEW.ended_at, last_ended_at),
        succeeded_time = succeeded_time +
            CASE NEW.state WHEN 'succeeded' THEN NEW.ended_at - NEW.started_at ELSE 0 END,
        peak_vram = coalesce(max(peak_vram, NEW.peak_vram), peak_vram, NEW.peak_vram)
    WHERE submission = NEW.submission;
END;

CREATE TABLE workers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    submission INTEGER NOT NULL,
    pid INTEGER,
    state TEXT NOT NULL DEFAULT 'starting',
    vram INTEGER,
    is_whole INTEGER,
    number INTEGER,
    lease TEXT,
    deadline INTEGER);

CREATE TABLE peaks (
    id INTEGER PRIMARY KEY,
    folder TEXT NOT NULL,
    command TEXT NOT NULL,
    arguments TEXT NOT NULL,
    parameter_names TEXT NOT NULL,
    parameter_values TEXT NOT NULL,
    bytes INTEGER NOT NULL);
CREATE INDEX peaks_by_command ON peaks (folder, command);
CREATE INDEX peaks_by_arguments ON peaks (folder, arguments);
)",
                                R"(
ALTER TABLE submissions ADD COLUMN nodes TEXT;
ALTER TABLE submissions ADD COLUMN fingerprint INTEGER;
ALTER TABLE submissions ADD COLUMN is_incomplete INTEGER NOT NULL DEFAULT 0;
ALTER TABLE submissions ADD COLUMN id_at_sender INTEGER;
CREATE INDEX incomplete ON submissions (fingerprint) WHERE is_incomplete;
ALTER TABLE totals ADD COLUMN is_sent INTEGER NOT NULL DEFAULT 0;

ALTER TABLE jobs ADD COLUMN batch INTEGER;
ALTER TABLE jobs ADD COLUMN task INTEGER;
ALTER TABLE jobs ADD COLUMN node TEXT;
ALTER TABLE jobs ADD COLUMN earlier_attempts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN is_cancel_sent INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN log_cursor TEXT;
ALTER TABLE jobs ADD COLUMN log_size INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN has_whole_log INTEGER NOT NULL DEFAULT 0;

CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    submission INTEGER NOT NULL,
    name TEXT NOT NULL,
    url TEXT NOT NULL,
    node TEXT NOT NULL,
    scope TEXT NOT NULL,
    size INTEGER NOT NULL,
    at_once INTEGER,
    remote_id TEXT,
    problem TEXT);
CREATE INDEX batches_by_submission ON batches (submission);

CREATE TABLE received (name TEXT PRIMARY KEY, submission INTEGER) WITHOUT ROWID;

DROP TRIGGER keep_totals;
CREATE TRIGGER keep_counts AFTER UPDATE OF state ON jobs BEGIN
    UPDATE totals SET
        waiting = waiting + (NEW.state = 'waiting') - (OLD.state = 'waiting'),
        running = running + (NEW.state = 'running') - (OLD.state = 'running'),
        succeeded = succeeded + (NEW.state = 'succeeded') - (OLD.state = 'succeeded'),
        failed = failed + (NEW.state = 'failed') - (OLD.state = 'failed'),
        timed_out = timed_out + (NEW.state = 'timed_out') - (OLD.state = 'timed_out'),
        cancelled = cancelled + (NEW.state = 'cancelled') - (OLD.state = 'cancelled'),
        lost = lost + (NEW.state = 'lost') - (OLD.state = 'lost'),
        first_started_at =
            coalesce(min(first_started_at, NEW.started_at), first_started_at, NEW.started_at),
        last_ended_at = coalesce(max(last_ended_at, NEW.ended_at), last_ended_at, NEW.ended_at),
        succeeded_time = succeeded_time +
            CASE NEW.state WHEN 'succeeded' THEN coalesce(NEW.ended_at - NEW.started_at, 0) ELSE 0 END,
        peak_vram = coalesce(max(peak_vram, NEW.peak_vram), peak_vram, NEW.peak_vram)
    WHERE submission = NEW.submission;
END;
)"};

std::string database_in(const std::string& folder) {
    return folder + "/jobs.db";
}

std::string made_database_in(const std::string& folder) {
    os::make_private_folder(folder);
    os::make_private_file(database_in(folder));
    return database_in(folder);
}

std::size_t version_of(os::Database& database, const std::string& folder) {
    const auto version =
        static_cast<std::size_t>(database.integer("PRAGMA user_version").value_or(0));
    if (version > migrations.size()) {
        throw Error(ErrorCode::invalid_input,
                    text::format("{} has version {}, but this berth reads up to version {}",
                                 database_in(folder), version, migrations.size()),
                    "a newer berth wrote the file; update berth");
    }
    return version;
}

}  // namespace

std::int64_t milliseconds_now() {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::floor<std::chrono::milliseconds>(now).count();
}

std::string JobStore::default_folder() {
    os::require_background_jobs();
    std::string base = os::variable("XDG_STATE_HOME").value_or("");
    if (!base.starts_with('/')) {
        base = os::variable("HOME").value_or("") + "/.local/state";
    }
    if (!base.starts_with('/') || base == "/.local/state") {
        throw Error(ErrorCode::system, "there is no folder for the jobs",
                    "set HOME or XDG_STATE_HOME to an absolute path");
    }
    // The path includes the host name, because a cluster's machines share one home folder.
    return text::format("{}/berth/{}", base, os::name_of(os::host_name()));
}

bool JobStore::exists_in(const std::string& folder) {
    return os::kind_of(database_in(folder)) != os::FileKind::missing;
}

JobStore::JobStore(std::string path)
    : folder(std::move(path)), database(made_database_in(folder)), locks(locks_path()) {
    // With a size limit, the last process to close the store also truncates the write-ahead log.
    database.execute("PRAGMA journal_size_limit = 4194304");
    if (version_of(database, folder) == migrations.size()) {
        return;
    }
    database.execute("PRAGMA journal_mode = WAL");
    os::Transaction transaction(database, os::Transaction::Kind::durable);
    const std::size_t found = version_of(database, folder);
    const bool is_in_use = found != 0 && found != migrations.size();
    for (std::size_t version = found; version < migrations.size(); ++version) {
        database.execute(migrations.at(version));
        database.execute(text::format("PRAGMA user_version = {}", version + 1).c_str());
    }
    transaction.commit();
    if (is_in_use) {
        stop_old_runner();
    }
}

// Stops the runner of an older release, whose workers could not open the upgraded store.
void JobStore::stop_old_runner() const {
    os::remove_file(notifier_path());
    const os::Deadline give_up = os::Clock::now() + std::chrono::seconds(3);
    while (locks.is_locked(runner_lock) && os::Clock::now() < give_up) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
}

std::string JobStore::logs_of(std::int64_t submission) const {
    return text::format("{}/logs/{}", folder, submission);
}

std::string JobStore::log_of(std::int64_t submission, std::int64_t number) const {
    return text::format("{}/{}.log", logs_of(submission), number);
}

void JobStore::wake_runner() const {
    os::notify(notifier_path(), 0);
}

bool JobStore::has_unfinished_jobs() {
    return database
        .integer("SELECT 1 FROM totals WHERE waiting + running > 0 AND NOT is_sent LIMIT 1")
        .has_value();
}

void JobStore::ensure_runner(const std::optional<std::string>& program) {
    if (locks.is_locked(runner_lock) || !has_unfinished_jobs()) {
        return;
    }
    const auto path = discovery::find_helper(program);
    if (!path) {
        throw Error(ErrorCode::system, "the berth program, which runs the jobs, was not found",
                    "install it, give its path as the option `program`, or in C++ call "
                    "berth::host_probes() in main()");
    }
    // The runner inherits the lock, so two cannot start.
    if (const os::NumberedLocks its_own(locks_path()); its_own.try_lock(runner_lock)) {
        os::start_in_background(*path, {std::string(os::runner_request), folder}, os::environment(),
                                its_own);
    }
}

Sizes JobStore::sizes_of(const std::string& working_folder,
                         const std::vector<std::string>& command) {
    std::vector<Peak> peaks;
    os::Rows rows = database.query(
        "SELECT * FROM (SELECT parameter_names, parameter_values, bytes FROM peaks"
        " WHERE folder = ?1 AND command = ?2 ORDER BY id DESC LIMIT ?3)"
        " UNION ALL SELECT * FROM (SELECT '', '', bytes FROM peaks"
        " WHERE folder = ?1 AND arguments = ?2 AND command != ?2"
        " ORDER BY id DESC LIMIT ?3)",
        working_folder, pack(command), peaks_of_a_command);
    while (rows.next()) {
        peaks.push_back({name_values(unpack(rows.text(0).value_or("")), rows.text(1).value_or("")),
                         size_in(rows, 2).value_or(Bytes{})});
    }
    return Sizes(std::move(peaks));
}

void JobStore::note_peak(const std::string& working_folder, const std::vector<std::string>& command,
                         const Peak& peak) {
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (const auto& [name, value] : peak.parameters) {
        names.push_back(name);
        values.push_back(value);
    }
    const std::string arguments = pack(fill_in(command, peak.parameters));
    // A repeated run replaces its old peak, so that the size drops if the command now uses less.
    database.change(
        "DELETE FROM peaks"
        " WHERE folder = ? AND arguments = ? AND (command != ? OR parameter_values = ?)",
        working_folder, arguments, pack(command), pack(values));
    database.change("INSERT INTO peaks VALUES (NULL, ?, ?, ?, ?, ?, ?)", working_folder,
                    pack(command), arguments, pack(names), pack(values), peak.bytes);
    database.change("DELETE FROM peaks WHERE id <= last_insert_rowid() - ?", peaks_in_all);
}

std::string pack(const std::vector<std::string>& texts) {
    std::string packed;
    for (const std::string& each : texts) {
        packed.append(each).push_back('\0');
    }
    return packed;
}

std::vector<std::string> unpack(std::string_view packed) {
    const auto parts = text::split(packed, '\0');
    return {parts.begin(), parts.end() - 1};
}

os::Environment unpack_variables(std::string_view packed) {
    os::Environment variables;
    for (const std::string& assignment : unpack(packed)) {
        const auto [name, value] = text::cut(assignment, '=');
        variables.emplace(name, value);
    }
    return variables;
}

Values name_values(const std::vector<std::string>& names, std::string_view packed_values) {
    Values named;
    std::vector<std::string> values = unpack(packed_values);
    for (std::size_t index = 0; index < std::min(names.size(), values.size()); ++index) {
        named[names[index]] = std::move(values[index]);
    }
    return named;
}

std::optional<Bytes> size_in(const os::Rows& rows, int column) {
    const auto count = rows.integer(column);
    return count ? std::optional(Bytes{static_cast<std::uint64_t>(*count)}) : std::nullopt;
}

}  // namespace berth::jobs
