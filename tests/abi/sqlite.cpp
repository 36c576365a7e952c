// berth's declarations of SQLite, against its header.
#include <sqlite3.h>

#include "os/sqlite_api.hpp"
#include "same_abi.hpp"

namespace berth::os::sqlite {

SAME_FUNCTION(Api::open, sqlite3_open_v2);
SAME_FUNCTION(Api::close, sqlite3_close_v2);
SAME_FUNCTION(Api::busy_handler, sqlite3_busy_handler);
SAME_FUNCTION(Api::file_control, sqlite3_file_control);
SAME_FUNCTION(Api::execute, sqlite3_exec);
SAME_FUNCTION(Api::error_message, sqlite3_errmsg);
SAME_FUNCTION(Api::prepare, sqlite3_prepare_v2);
SAME_FUNCTION(Api::bind_integer, sqlite3_bind_int64);
SAME_FUNCTION(Api::bind_text, sqlite3_bind_text);
SAME_FUNCTION(Api::bind_null, sqlite3_bind_null);
SAME_FUNCTION(Api::step, sqlite3_step);
SAME_FUNCTION(Api::reset, sqlite3_reset);
SAME_FUNCTION(Api::finalize, sqlite3_finalize);
SAME_FUNCTION(Api::column_type, sqlite3_column_type);
SAME_FUNCTION(Api::column_integer, sqlite3_column_int64);
SAME_FUNCTION(Api::column_blob, sqlite3_column_blob);
SAME_FUNCTION(Api::column_size, sqlite3_column_bytes);

SAME_VALUE(ok, SQLITE_OK);
SAME_VALUE(busy, SQLITE_BUSY);
SAME_VALUE(row, SQLITE_ROW);
SAME_VALUE(done, SQLITE_DONE);
SAME_VALUE(persist_wal, SQLITE_FCNTL_PERSIST_WAL);
SAME_VALUE(type_null, SQLITE_NULL);
SAME_VALUE(open_read_write, SQLITE_OPEN_READWRITE);

}  // namespace berth::os::sqlite
