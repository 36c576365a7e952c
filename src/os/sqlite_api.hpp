// The part of SQLite's interface that berth uses. tests/abi checks it against sqlite3.h.
#pragma once

#include <string>

namespace berth::os::sqlite {

inline constexpr int ok = 0;
inline constexpr int busy = 5;
inline constexpr int row = 100;
inline constexpr int done = 101;
inline constexpr int type_null = 5;
inline constexpr int open_read_write = 0x2;
inline constexpr int persist_wal = 10;

using Connection = struct OpaqueConnection*;
using Prepared = struct OpaquePrepared*;
using Destructor = void (*)(void*);

struct Api {
    int (*open)(const char*, Connection*, int, const char*);
    int (*close)(Connection);
    int (*busy_handler)(Connection, int (*)(void*, int), void*);
    int (*file_control)(Connection, const char*, int, void*);
    int (*execute)(Connection, const char*, int (*)(void*, int, char**, char**), void*, char**);
    const char* (*error_message)(Connection);
    int (*prepare)(Connection, const char*, int, Prepared*, const char**);
    int (*bind_integer)(Prepared, int, long long);
    int (*bind_text)(Prepared, int, const char*, int, Destructor);
    int (*bind_null)(Prepared, int);
    int (*step)(Prepared);
    int (*reset)(Prepared);
    int (*finalize)(Prepared);
    int (*column_type)(Prepared, int);
    long long (*column_integer)(Prepared, int);
    const void* (*column_blob)(Prepared, int);
    int (*column_size)(Prepared, int);

    std::string problem;  ///< Why the library cannot be used, or empty.
};

}  // namespace berth::os::sqlite
