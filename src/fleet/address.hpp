// A node's address, and the settings for contacting it.
#pragma once

#include <berth/bytes.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace berth::remote {

enum class Kind : std::uint8_t { http, ssh, ollama, slurm, kubernetes };

/// GPU sizes and models from the config, for GPUs that a scheduler does not describe fully. The key
/// is a GPU type, a Slurm feature or a node name, in lower case.
struct GpuTable {
    std::map<std::string, Bytes> memory{};
    std::map<std::string, std::string> models{};
};

struct Address {
    Kind kind{};
    std::string url{};     ///< The form shown to the user.
    std::string place{};   ///< Short, and without a slash: "box:7460", "slurm:gpu".
    std::string target{};  ///< An HTTP base, an SSH destination, a partition or a context.
    bool loopback = false;
    std::string ssh_port{};
    std::string program{};  ///< The path of berth on an SSH node, if it is not on the PATH.

    std::string name{};  ///< If empty, the node's own name is used.
    std::string token{};
    std::string problem{};  ///< Why the node cannot be contacted, such as a missing token file.
    std::string ca_file{};
    std::string kubernetes_namespace{};
    std::vector<std::string> tolerations{};
    std::vector<std::string> srun_options{};
    std::vector<std::string> sbatch_options{};  ///< Defaults to `srun_options`.
    std::shared_ptr<const GpuTable> gpus = std::make_shared<GpuTable>();

    /// Whether the job goes through sbatch. The reservation is then read from sbatch's options and
    /// variables instead of srun's.
    bool uses_sbatch = false;

    [[nodiscard]] bool is_cluster() const {
        return kind == Kind::slurm || kind == Kind::kubernetes;
    }
};

/// Throws Error. The message never contains a password.
Address parse_address(std::string_view url);

/// Whether the text has only letters, digits and `others`, and cannot be mistaken for a flag.
bool is_plain(std::string_view text, std::string_view others);

/// Returns the token without a byte-order mark or surrounding space. Throws Error unless it is one
/// word that is valid in a header. The message names `place`, never the token.
std::string checked_token(std::string_view written, std::string_view place);

}  // namespace berth::remote
