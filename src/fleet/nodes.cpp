// Which nodes a call asks.
#include <berth/error.hpp>

#include "fleet/config.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "support/format.hpp"
#include "support/spelling.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace berth::remote {
namespace {

constexpr Bytes max_config_size = 4_MiB;

std::string config_folder(os::Environment& variables) {
    for (const char* name : {"XDG_CONFIG_HOME", "APPDATA"}) {
        if (!variables[name].empty()) {
            return variables[name] + "/berth";
        }
    }
    return variables["HOME"] + "/.config/berth";
}

Config load_config(const std::string& folder) {
    const std::string path = folder + "/config.toml";
    const os::FileKind kind = os::kind_of(path);
    if (kind == os::FileKind::missing) {
        return {};
    }
    try {
        if (kind != os::FileKind::file) {
            throw Error(ErrorCode::invalid_input, "not a regular file");
        }
        return parse_config(os::read_input(path, max_config_size), folder);
    } catch (const Error& error) {
        throw Error(error.code(), text::format("{}: {}", path, error.what()), error.hint());
    }
}

[[noreturn]] void refuse_name(const std::string& wanted, const Config& config) {
    std::vector<std::string_view> names;
    for (const Address& each : config.nodes) {
        if (!each.name.empty()) {
            names.emplace_back(each.name);
        }
    }
    const std::string nearest =
        names.empty() ? ""
                      : text::format("; the nearest is '{}'", text::nearest_name(wanted, names));
    throw Error(ErrorCode::invalid_argument,
                text::format("no configured node is called '{}'{}", text::excerpt(wanted), nearest),
                "--node takes a URL such as ssh://HOST, or the `name` that you gave a node in "
                "berth/config.toml");
}

/// The configured nodes, by name in lower case and by URL.
struct ConfigIndex {
    using Map = std::multimap<std::string, const Address*>;

    explicit ConfigIndex(const Config& config) {
        for (const Address& each : config.nodes) {
            if (!each.name.empty()) {
                by_name.emplace(text::lower(each.name), &each);
            }
            by_url.emplace(each.url, &each);
        }
    }

    Map by_name;
    Map by_url;
};

/// The configured nodes with this name or URL. If there are none, a new address for the URL.
std::vector<Address> look_up(const std::string& wanted, const Config& config,
                             const ConfigIndex& index, const std::string& token) {
    std::vector<Address> found;
    const auto collect = [&](const ConfigIndex::Map& nodes, const std::string& key) {
        for (auto [each, end] = nodes.equal_range(key); each != end; ++each) {
            found.push_back(*each->second);
        }
        return !found.empty();
    };
    if (collect(index.by_name, text::lower(wanted))) {
        return found;
    }
    if (!text::contains(wanted, ":") && wanted != "slurm" && wanted != "kubernetes") {
        refuse_name(wanted, config);
    }
    Address address = parse_address(wanted);
    if (collect(index.by_url, address.url)) {
        return found;
    }
    address.gpus = config.gpus;
    if (address.kind == Kind::http && !text::trim(token).empty()) {
        address.token = checked_token(token, "BERTH_TOKEN");
    }
    return {address};
}

}  // namespace

std::vector<Address> nodes_to_ask(const Options& options) {
    os::Environment variables = os::environment();
    const Config config = load_config(config_folder(variables));
    std::vector<Address> nodes;
    std::set<std::pair<std::string, std::string>> seen;
    const auto add = [&](const std::vector<Address>& more) {
        std::ranges::copy_if(more, std::back_inserter(nodes), [&](const Address& each) {
            return seen.emplace(each.name, each.url).second;
        });
    };
    if (options.configured_nodes == true) {
        add(config.nodes);
    }
    const ConfigIndex index(config);
    for (const std::string& wanted : options.nodes) {
        add(look_up(wanted, config, index, variables["BERTH_TOKEN"]));
    }
    return nodes;
}

}  // namespace berth::remote
