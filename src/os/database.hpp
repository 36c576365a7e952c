// An SQLite database. The library is loaded on first use, so it does not slow the start of other
// commands. Every failure throws Error. Only one thread at a time may use a database and its rows.
#pragma once

#include <berth/bytes.hpp>

#include "os/sqlite_api.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace berth::os {

class Database;

/// The result of a statement. The same statement cannot run again while this object exists.
class Rows {
public:
    Rows(const Database& database, sqlite::Prepared statement)
        : database_(database), statement_(statement) {}
    Rows(Rows&& other) noexcept
        : database_(other.database_), statement_(std::exchange(other.statement_, nullptr)) {}
    Rows& operator=(Rows&&) = delete;
    ~Rows();

    /// Moves to the next row, if there is one.
    bool next();

    [[nodiscard]] std::optional<std::int64_t> integer(int column) const;
    [[nodiscard]] std::optional<std::string> text(int column) const;

    // Text may hold any bytes.
    void bind(int place, std::string_view text);
    void bind(int place, std::int64_t number);
    void bind(int place, std::nullopt_t /*none*/);
    void bind(int place, Bytes size) { bind(place, static_cast<std::int64_t>(size.count())); }

    template <class Enum>
        requires std::is_enum_v<Enum>
    void bind(int place, Enum value) {
        bind(place, to_string(value));
    }

    template <class Value>
    void bind(int place, const std::optional<Value>& value) {
        value ? bind(place, *value) : bind(place, std::nullopt);
    }

private:
    const Database& database_;
    sqlite::Prepared statement_;
};

class Database {
public:
    /// The file must exist.
    explicit Database(std::string path);
    Database(const Database&) = delete;
    Database& operator=(const Database&) = delete;
    ~Database();

    /// Runs any number of statements that take no values.
    void execute(const char* script);

    /// Prepared statements are cached by their text, so `sql` must come from a fixed set of
    /// strings.
    template <class... Values>
    [[nodiscard]] Rows query(std::string_view sql, const Values&... values) {
        Rows rows(*this, prepared(sql));
        [[maybe_unused]] int place = 0;
        (rows.bind(++place, values), ...);
        return rows;
    }

    template <class... Values>
    void change(std::string_view sql, const Values&... values) {
        query(sql, values...).next();
    }

    /// The first column of the first row.
    template <class... Values>
    [[nodiscard]] std::optional<std::int64_t> integer(std::string_view sql,
                                                      const Values&... values) {
        Rows rows = query(sql, values...);
        return rows.next() ? rows.integer(0) : std::nullopt;
    }

    [[noreturn]] void fail() const;

private:
    sqlite::Prepared prepared(std::string_view sql);

    std::string path_;
    sqlite::Connection connection_ = nullptr;
    std::map<std::string, sqlite::Prepared, std::less<>> statements_;
};

/// It is rolled back unless commit() succeeds.
class Transaction {
public:
    enum class Kind : std::uint8_t {
        read,
        write,    ///< Survives a crash of any process.
        durable,  ///< Also survives a loss of power.
    };

    Transaction(Database& database, Kind kind);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    void commit();

private:
    Database& database_;
    bool is_open_ = true;
};

}  // namespace berth::os
