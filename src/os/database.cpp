#include "os/database.hpp"

#include <berth/error.hpp>

#include "os/library.hpp"
#include "support/format.hpp"

#include <thread>

namespace berth::os {
namespace {

using sqlite::Api;

Api load_sqlite() {
    Library library(library_names(KnownLibrary::sqlite));
    Api api{};
    library.required(api.open, "sqlite3_open_v2");
    library.required(api.close, "sqlite3_close_v2");
    library.required(api.busy_handler, "sqlite3_busy_handler");
    library.required(api.file_control, "sqlite3_file_control");
    library.required(api.execute, "sqlite3_exec");
    library.required(api.error_message, "sqlite3_errmsg");
    library.required(api.prepare, "sqlite3_prepare_v2");
    library.required(api.bind_integer, "sqlite3_bind_int64");
    library.required(api.bind_text, "sqlite3_bind_text");
    library.required(api.bind_null, "sqlite3_bind_null");
    library.required(api.step, "sqlite3_step");
    library.required(api.reset, "sqlite3_reset");
    library.required(api.finalize, "sqlite3_finalize");
    library.required(api.column_type, "sqlite3_column_type");
    library.required(api.column_integer, "sqlite3_column_int64");
    library.required(api.column_blob, "sqlite3_column_blob");
    library.required(api.column_size, "sqlite3_column_bytes");
    api.problem = library.problem();
    return api;
}

const Api& sqlite_api() {
    static const Api& api = *new Api(load_sqlite());
    return api;
}

/// A busy handler with shorter pauses than SQLite's, whose first pause of 1 ms is longer than most
/// writes. It gives up after about a minute.
int wait_for_writer(void* /*context*/, int tries) {
    constexpr int max_tries = 6000;
    std::this_thread::sleep_for(std::chrono::microseconds(std::min(100 + (tries * 50), 10'000)));
    return tries < max_tries ? 1 : 0;
}

}  // namespace

Rows::~Rows() {
    if (statement_ != nullptr) {
        sqlite_api().reset(statement_);
    }
}

bool Rows::next() {
    const int result = sqlite_api().step(statement_);
    if (result != sqlite::row && result != sqlite::done) {
        database_.fail();
    }
    return result == sqlite::row;
}

std::optional<std::int64_t> Rows::integer(int column) const {
    if (sqlite_api().column_type(statement_, column) == sqlite::type_null) {
        return std::nullopt;
    }
    return sqlite_api().column_integer(statement_, column);
}

std::optional<std::string> Rows::text(int column) const {
    if (sqlite_api().column_type(statement_, column) == sqlite::type_null) {
        return std::nullopt;
    }
    const auto* bytes = static_cast<const char*>(sqlite_api().column_blob(statement_, column));
    const auto size = static_cast<std::size_t>(sqlite_api().column_size(statement_, column));
    return size != 0 ? std::string(bytes, size) : std::string();
}

void Rows::bind(int place, std::string_view text) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT, which makes SQLite copy the text
    const auto copy = reinterpret_cast<sqlite::Destructor>(std::intptr_t{-1});
    if (sqlite_api().bind_text(statement_, place, text.empty() ? "" : text.data(),
                               static_cast<int>(text.size()), copy) != sqlite::ok) {
        database_.fail();
    }
}

void Rows::bind(int place, std::int64_t number) {
    sqlite_api().bind_integer(statement_, place, number);
}

void Rows::bind(int place, std::nullopt_t /*none*/) {
    sqlite_api().bind_null(statement_, place);
}

Database::Database(std::string path) : path_(std::move(path)) {
    const Api& api = sqlite_api();
    if (!api.problem.empty()) {
        throw Error(ErrorCode::system, "SQLite cannot be loaded: " + api.problem,
                    "install it; on Debian and Ubuntu the package is libsqlite3-0");
    }
    if (api.open(path_.c_str(), &connection_, sqlite::open_read_write, nullptr) != sqlite::ok) {
        const std::string problem = api.error_message(connection_);
        api.close(connection_);
        throw Error(ErrorCode::system, text::format("cannot open {}: {}", path_, problem));
    }
    api.busy_handler(connection_, wait_for_writer, nullptr);
    // Keep the write-ahead log's files. On a full disk they could not be recreated, and the
    // database would be unreadable.
    int keep = 1;
    api.file_control(connection_, "main", sqlite::persist_wal, &keep);
}

Database::~Database() {
    for (const auto& [sql, statement] : statements_) {
        sqlite_api().finalize(statement);
    }
    sqlite_api().close(connection_);
}

void Database::execute(const char* script) {
    // SQLite does not wait for another process while it changes a new file's journal mode.
    int result = sqlite::busy;
    for (int tries = 0; result == sqlite::busy && tries < 100; wait_for_writer(nullptr, tries++)) {
        result = sqlite_api().execute(connection_, script, nullptr, nullptr, nullptr);
        if (result == sqlite::ok) {
            return;
        }
    }
    fail();
}

void Database::fail() const {
    throw Error(ErrorCode::system,
                text::format("{}: {}", path_, sqlite_api().error_message(connection_)),
                "nothing was changed; if the disk is full, free some space and try again");
}

sqlite::Prepared Database::prepared(std::string_view sql) {
    if (const auto known = statements_.find(sql); known != statements_.end()) {
        return known->second;
    }
    sqlite::Prepared statement = nullptr;
    if (sqlite_api().prepare(connection_, sql.data(), static_cast<int>(sql.size()), &statement,
                             nullptr) != sqlite::ok) {
        fail();
    }
    return statements_[std::string(sql)] = statement;
}

Transaction::Transaction(Database& database, Kind kind) : database_(database) {
    if (kind != Kind::read) {
        database.execute(kind == Kind::durable ? "PRAGMA synchronous = FULL"
                                               : "PRAGMA synchronous = NORMAL");
    }
    database.change(kind == Kind::read ? "BEGIN" : "BEGIN IMMEDIATE");
}

Transaction::~Transaction() {
    try {
        if (is_open_) {
            database_.change("ROLLBACK");
        }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): SQLite may have rolled back already
    }
}

void Transaction::commit() {
    database_.change("COMMIT");
    is_open_ = false;
}

}  // namespace berth::os
