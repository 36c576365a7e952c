// The one file that includes toml++.
#include "fleet/config.hpp"

#include <berth/error.hpp>

#include "catalog/assume.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/spelling.hpp"
#include "support/text.hpp"

// toml++ 3.3 asserts that a table's name starts with a valid character, just before it would report
// an invalid one as an error. With NDEBUG the assertion would become an assumption.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#define TOML_ENABLE_FORMATTERS 0
#define TOML_ENABLE_WINDOWS_COMPAT 0
#include <toml++/toml.h>

#include <set>

namespace berth::remote {
namespace {

/// This also limits the depth of a dotted key, which toml++ does not limit.
constexpr std::size_t max_line_size = 8192;

using Keys = std::vector<std::string_view>;

[[noreturn]] void refuse_line(std::size_t line, std::string_view problem,
                              const std::string& hint = "") {
    throw Error(ErrorCode::invalid_input, text::format("line {}: {}", line, problem), hint);
}

[[noreturn]] void throw_error(const toml::node& node, std::string_view problem,
                              const std::string& hint = "") {
    refuse_line(node.source().begin.line, problem, hint);
}

/// Adds the line number of `node` to any Error that `read` throws.
template <class Read>
auto at_line_of(const toml::node& node, const Read& read) {
    try {
        return read();
    } catch (const Error& error) {
        throw_error(node, error.what(), error.hint());
    }
}

void check_keys(const toml::table& table, const Keys& valid) {
    for (const auto& [key, value] : table) {
        if (holds(valid, key.str())) {
            continue;
        }
        refuse_line(key.source().begin.line,
                    text::format("unknown key '{}'; the nearest valid one is '{}'",
                                 text::excerpt(key.str()), text::nearest_name(key.str(), valid)),
                    "the keys here are " + text::join(valid, ", "));
    }
}

std::string text_of(const toml::node& node, std::string_view key) {
    if (!node.is_string()) {
        throw_error(node, text::format("'{}' must be text in quotes", text::excerpt(key)));
    }
    return std::string(text::trim(node.as_string()->get()));
}

std::vector<std::string> texts_of(const toml::node& node, std::string_view key) {
    if (!node.is_array()) {
        throw_error(node, text::format(R"('{}' must be a list: ["one", "two"])", key));
    }
    std::vector<std::string> texts;
    for (const toml::node& item : *node.as_array()) {
        texts.push_back(text_of(item, key));
    }
    return texts;
}

const toml::table& table_at(const toml::table& parent, std::string_view key) {
    static const auto& none = *new toml::table;
    const toml::node* node = parent.get(key);
    if (node != nullptr && !node->is_table()) {
        throw_error(*node, text::format("'{}' must be a table", key));
    }
    return node != nullptr ? *node->as_table() : none;
}

/// Adds the GPU tables of `parent` to the inherited `gpus`, overriding equal keys.
std::shared_ptr<const GpuTable> read_gpus(const toml::table& parent, GpuTable gpus) {
    for (const auto& [key, value] : table_at(parent, "gpu_memory")) {
        const std::string size = text_of(value, key.str());
        gpus.memory[text::lower(key.str())] = at_line_of(value, [&] { return parse_bytes(size); });
    }
    for (const auto& [key, value] : table_at(parent, "gpu_models")) {
        const std::string model = text_of(value, key.str());
        if (catalog::match_name(model).rows.empty()) {
            throw_error(value, text::format("'{}' is not in the catalog", text::excerpt(model)),
                        "`berth catalog TEXT` lists the names that contain TEXT");
        }
        gpus.models[text::lower(key.str())] = model;
    }
    return std::make_shared<GpuTable>(std::move(gpus));
}

Keys keys_for(Kind kind) {
    switch (kind) {
        case Kind::ssh:
            return {"name", "url"};
        case Kind::slurm:
            return {"name", "url", "srun_options", "sbatch_options", "gpu_memory", "gpu_models"};
        case Kind::kubernetes:
            return {"name", "url", "namespace", "tolerations", "gpu_memory", "gpu_models"};
        default:
            return {"name", "url", "token", "token_file", "ca"};
    }
}

std::string path_from(const std::string& folder, const std::string& path) {
    if (path.starts_with("~/")) {
        return os::variable("HOME").value_or("") + path.substr(1);
    }
    const bool absolute = path.starts_with('/') || path.starts_with('\\') || path.find(':') == 1;
    return absolute ? path : text::concat(folder, "/", path);
}

/// A missing or damaged token file makes only its own node fail.
void read_token(Address& address, const std::string& path) {
    const auto content = os::read_file(path, 8192);
    if (!content) {
        address.problem = text::format("its token_file {} cannot be read", path);
        return;
    }
    try {
        address.token = checked_token(*content, path);
    } catch (const Error& error) {
        address.problem = error.what();
    }
}

void read_setting(Address& address, std::string_view key, const toml::node& value,
                  const std::string& folder) {
    if (key == "srun_options" || key == "tolerations") {
        (key == "tolerations" ? address.tolerations : address.srun_options) = texts_of(value, key);
        return;
    }
    if (key == "sbatch_options") {
        address.sbatch_options = texts_of(value, key);
        return;
    }
    if (key.starts_with("gpu_")) {
        return;
    }
    const std::string setting = text_of(value, key);
    if (key == "name") {
        if (setting.empty() || setting.size() > 253 || text::contains(setting, "/")) {
            throw_error(value, "a name must have 1 to 253 characters, and no slash");
        }
        address.name = setting;
    } else if (key == "token") {
        address.token = at_line_of(value, [&] { return checked_token(setting, "'token'"); });
    } else if (key == "token_file") {
        read_token(address, path_from(folder, setting));
    } else if (key == "ca") {
        address.ca_file = path_from(folder, setting);
    } else if (key == "namespace") {
        if (!is_plain(setting, "-")) {
            throw_error(value, "a namespace is made of letters, digits and hyphens");
        }
        address.kubernetes_namespace = setting;
    }
}

Address read_node(const toml::node& node, const Config& config, const std::string& folder) {
    if (!node.is_table()) {
        throw_error(node, "each node is a table that starts with [[nodes]]");
    }
    const toml::table& table = *node.as_table();
    check_keys(table, {"name", "url", "token", "token_file", "ca", "namespace", "tolerations",
                       "srun_options", "sbatch_options", "gpu_memory", "gpu_models"});
    const toml::node* url = table.get("url");
    if (url == nullptr) {
        throw_error(node, "this node has no 'url'");
    }
    const std::string written = text_of(*url, "url");
    Address address = at_line_of(*url, [&] { return parse_address(written); });
    const Keys valid = keys_for(address.kind);
    for (const auto& [key, value] : table) {
        if (!holds(valid, key.str())) {
            throw_error(value, text::format("'{}' does not apply to {}", key.str(), address.url),
                        "the valid keys for this node are " + text::join(valid, ", "));
        }
        read_setting(address, key.str(), value, folder);
    }
    if (table.contains("token") && table.contains("token_file")) {
        throw_error(node, "this node has both 'token' and 'token_file'");
    }
    if (!table.contains("sbatch_options")) {
        address.sbatch_options = address.srun_options;
    }
    if (address.is_cluster()) {
        address.gpus = read_gpus(table, *config.gpus);
    }
    return address;
}

/// Hints for the most common mistakes.
std::string hint_for_line(std::string_view line) {
    const std::string_view value = text::trim(text::cut(line, '=').second);
    for (const char* curly : {"\xE2\x80\x9C", "\xE2\x80\x9D", "\xE2\x80\x98", "\xE2\x80\x99"}) {
        if (text::contains(line, curly)) {
            return "use straight quotes instead of curly quotes";
        }
    }
    if (value.starts_with('"') && text::contains(value, "\\")) {
        return R"(put a path with backslashes in single quotes: 'C:\Users\me\ca.pem')";
    }
    const bool is_bare = !value.empty() && value.find_first_of("\"'[{") != 0;
    return is_bare ? R"(put text in quotes: key = "value")" : "";
}

toml::table parse_toml(std::string_view toml) {
    if (toml.starts_with("\xFF\xFE") || toml.starts_with("\xFE\xFF")) {
        refuse_line(1, "it is saved as UTF-16, but TOML must be UTF-8");
    }
    std::size_t number = 0;
    const std::vector<std::string_view> lines = text::split(toml, '\n');
    for (const std::string_view line : lines) {
        ++number;
        if (line.size() > max_line_size) {
            refuse_line(number, text::format("longer than {} bytes", max_line_size));
        }
    }
    try {
        return toml::parse(toml);
    } catch (const toml::parse_error& error) {
        number = error.source().begin.line;
        const std::string_view line = number - 1 < lines.size() ? lines[number - 1] : "";
        // The parser's description quotes the input, so hide it if the line may contain a token.
        const bool is_secret = text::contains_ignoring_case(line, "token");
        refuse_line(
            number,
            is_secret ? "not valid TOML" : text::concat("not valid TOML: ", error.description()),
            hint_for_line(line));
    }
}

void check_version(const toml::table& root) {
    const toml::node* version = root.get("version");
    if (version != nullptr && version->value<int>() != config_version) {
        throw_error(
            *version,
            version->is_string()
                ? text::format("'version' must be a number without quotes: {}", config_version)
                : text::format("this berth reads only version = {}", config_version));
    }
}

}  // namespace

Config parse_config(std::string_view toml, const std::string& folder) {
    const toml::table root = parse_toml(toml);
    check_version(root);
    check_keys(root, {"version", "nodes", "gpu_memory", "gpu_models"});
    Config config{.gpus = read_gpus(root, {})};
    const toml::node* nodes = root.get("nodes");
    if (nodes == nullptr) {
        return config;
    }
    if (!nodes->is_array()) {
        throw_error(*nodes, "each node starts with [[nodes]], in two pairs of brackets");
    }
    std::set<std::string> names;
    for (const toml::node& node : *nodes->as_array()) {
        const std::string& name = config.nodes.emplace_back(read_node(node, config, folder)).name;
        if (!name.empty() && !names.insert(text::lower(name)).second) {
            throw_error(node,
                        text::format("an earlier node is also called '{}'", text::excerpt(name)));
        }
    }
    return config;
}

}  // namespace berth::remote
