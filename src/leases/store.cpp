#include "leases/store.hpp"

#include <berth/error.hpp>

#include "os/files.hpp"
#include "os/system.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <random>
#include <set>

namespace berth::leases {
namespace {

constexpr std::string_view record_prefix = "berth-lease-";
constexpr std::string_view poll_prefix = "berth-poll-";
constexpr std::string_view bell_prefix = "berth-bell-";
constexpr std::string_view pass_prefix = "berth-pass-";
constexpr std::size_t id_length = 12;
constexpr std::size_t max_record_size = std::size_t{256} << 10U;

/// Far above max_records, so that a burst of arrivals that are about to be refused does not make
/// reads fail.
constexpr std::size_t max_records_read = 65'536;

/// The id in a file name with this prefix. Empty for any other name.
std::string_view id_in(std::string_view name, std::string_view prefix) {
    const std::string_view id = name.starts_with(prefix) ? name.substr(prefix.size()) : "";
    const std::size_t digits = std::min(id.size(), id.find_first_not_of("0123456789abcdef"));
    const bool whole = id.size() == id_length || prefix != record_prefix;
    return digits == id_length && whole ? id.substr(0, id_length) : "";
}

Record interpret(const os::FileState& file) {
    if (file.content.size() >= max_record_size) {
        return {.damage = "it is larger than " + to_string(Bytes{max_record_size})};
    }
    try {
        return parse_record(file.content);
    } catch (const Error& error) {
        return {.damage = error.what()};
    }
}

}  // namespace

std::string new_id() {
    std::random_device source;
    return text::format("{:06x}{:06x}", source() & 0xFFFFFFU, source() & 0xFFFFFFU);
}

bool is_id(std::string_view text) {
    return text.size() == id_length && !id_in(text, "").empty();
}

std::string_view record_named(std::string_view name) {
    return id_in(name, record_prefix);
}

std::string_view record_overtaken_by(std::string_view name) {
    return id_in(name, pass_prefix);
}

Store::Store() {
    const std::string given = os::variable("BERTH_STATE_DIR").value_or("");
    folder_ = given.empty() ? os::machine_wide_folder() : given;
}

std::string Store::record_path(std::string_view id) const {
    return text::concat(folder_, "/", record_prefix, id);
}

std::string Store::notifier_path(const Record& record) const {
    return text::concat(folder_, "/", bell_prefix, record.id, "-", record.bell);
}

std::string Store::poll_path(std::string_view view) const {
    return text::concat(folder_, "/", poll_prefix, view);
}

std::string Store::pass_path(std::string_view id, int number) const {
    return text::format("{}/{}{}-{}", folder_, pass_prefix, id, number);
}

std::optional<Record> Store::read(std::string_view id) const {
    const auto file = os::inspect_lock_file(record_path(id), max_record_size);
    if (!file || !file->locked || !file->published) {
        return std::nullopt;
    }
    Record record = interpret(*file);
    record.id = id;
    record.account = file->owner;
    record.suspended = !record.holds() && file->idle > longest_silence;
    return record;
}

Records Store::read() const {
    Records records;
    std::map<std::string, int, std::less<>> passes;
    const std::vector<std::string> names = os::list_folder(folder_);
    if (names.empty()) {
        os::check_listable(folder_);
    }
    for (const std::string& name : names) {
        if (const std::string_view overtaken = id_in(name, pass_prefix); !overtaken.empty()) {
            ++passes[std::string(overtaken)];
        }
        const std::string_view id = id_in(name, record_prefix);
        if (auto record = id.empty() ? std::nullopt : read(id)) {
            records.push_back(std::move(*record));
        }
        if (records.size() > max_records_read) {
            throw Error(ErrorCode::system, text::format("{} has more than {} holders and waiters",
                                                        folder_, max_records_read));
        }
    }
    for (Record& record : records) {
        record.times_overtaken = passes[record.id];
    }
    std::ranges::sort(records, {},
                      [](const Record& each) { return std::tie(each.arrived, each.id); });
    return records;
}

void Store::prepare() {
    if (os::kind_of(folder_) == os::FileKind::missing) {
        os::make_shared_folder(folder_);
    }
    // Use an absolute path, because the program may change its working folder while it holds a
    // lease.
    folder_ = os::real_path(folder_).value_or(folder_);
}

std::unique_ptr<os::LockFile> Store::publish(Record& record) {
    for (bool is_swept = false;; is_swept = true) {
        prepare();
        record.id = new_id();
        try {
            return std::make_unique<os::LockFile>(record_path(record.id), first_line(record));
        } catch (const Error& error) {
            if (is_swept) {
                throw Error(
                    error.code(), text::concat("cannot write to the lease store: ", error.what()),
                    "set BERTH_STATE_DIR to another folder; all users must set the same one");
            }
        }
        sweep(Records{});
    }
}

bool Store::overtake(const Record& waiter) const {
    for (int number = waiter.times_overtaken + 1; number <= max_overtakes; ++number) {
        if (os::create_marker(pass_path(waiter.id, number))) {
            return true;
        }
    }
    return false;
}

bool Store::is_dead(const std::string& lock_path) {
    // A file that is not published yet may be about to be locked.
    const auto file = os::inspect_lock_file(lock_path, 0);
    return file ? !file->locked && (file->published || file->idle > std::chrono::minutes(1))
                : os::kind_of(lock_path) == os::FileKind::missing;
}

void Store::sweep(const Records& live) const {
    std::set<std::string_view> in_use;
    for (const Record& record : live) {
        in_use.insert(record.id);
        in_use.insert(record.holds() ? std::string_view() : record.view);
    }
    for (const std::string& name : os::list_folder(folder_)) {
        const std::string_view view = id_in(name, poll_prefix);
        const std::string_view id = std::max(
            {id_in(name, record_prefix), id_in(name, bell_prefix), id_in(name, pass_prefix), view});
        if (!id.empty() && !in_use.contains(id) &&
            is_dead(view.empty() ? record_path(id) : poll_path(view))) {
            os::remove_file(text::concat(folder_, "/", name));
        }
    }
}

void Store::sweep(const Record& gone) const {
    if (!is_dead(record_path(gone.id))) {
        return;
    }
    os::remove_file(record_path(gone.id));
    // Validate the suffix before using it in a path, because the record's owner wrote it.
    if (is_id(gone.bell)) {
        os::remove_file(notifier_path(gone));
    }
    forget_overtakes(gone);
}

int Store::count_overtakes(std::string_view id) const {
    int count = 0;
    while (count < max_overtakes &&
           os::kind_of(pass_path(id, count + 1)) != os::FileKind::missing) {
        ++count;
    }
    return count;
}

void Store::forget_overtakes(const Record& waiter) const {
    for (int number = count_overtakes(waiter.id); number > 0; --number) {
        os::remove_file(pass_path(waiter.id, number));
    }
}

}  // namespace berth::leases
