#include "leases/checked_file.hpp"

#include "leases/demand.hpp"
#include "os/lock_files.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <thread>

namespace berth::leases {
namespace {

constexpr std::size_t max_file_size = std::size_t{64} << 20U;
constexpr int max_reads = 4;

}  // namespace

bool write_checked(const std::string& path, std::string_view content) {
    return os::write_private_file(
        path, text::format("{} {}\n{}", content.size(), digest_of(content), content));
}

std::optional<std::string> read_checked(const std::string& path) {
    for (int tries = 0; tries < max_reads; ++tries) {
        const auto file = os::read_private_file(path, max_file_size);
        if (!file) {
            break;
        }
        const auto [heading, rest] = text::cut(*file, '\n');
        const auto [size, digest] = text::cut(heading, ' ');
        const std::string_view content =
            rest.substr(0, text::integer<std::size_t>(size).value_or(0));
        if (digest_of(content) == digest) {
            return std::string(content);
        }
        std::this_thread::sleep_for(std::chrono::microseconds(200 << tries));
    }
    return std::nullopt;
}

}  // namespace berth::leases
