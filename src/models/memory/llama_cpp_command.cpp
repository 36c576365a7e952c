#include "models/memory/llama_cpp_command.hpp"

#include "core/device.hpp"
#include "models/memory/llama_cpp_buffers.hpp"
#include "support/text.hpp"

namespace berth::models {
namespace {

using Arguments = std::vector<std::string>;

void append(Arguments& argv, std::initializer_list<std::string> more) {
    argv.insert(argv.end(), more);
}

void add_files(Arguments& argv, const Header& header) {
    if (header.draft) {
        append(argv, {"--spec-type", "draft-mtp"});
    }
    if (!header.repository.empty()) {
        // The server downloads the model's companion files itself.
        append(argv, {"--hf-repo", header.repository, "--hf-file", header.model.path});
        if (!header.projector) {
            append(argv, {"--no-mmproj"});
        }
        return;
    }
    append(argv, {"--model", header.model.path});
    if (header.projector) {
        append(argv, {"--mmproj", header.projector->path});
    }
    if (header.draft) {
        append(argv, {"--model-draft", header.draft->path});
    }
}

/// llama.cpp counts the output as one more layer, on the last GPU.
void add_layout(Arguments& argv, const Plan& plan) {
    int on_gpus = 0;
    Arguments shares;
    for (const Part& part : plan.parts) {
        const int layers = part.layers + (&part == &plan.parts.back() ? 1 : 0);
        on_gpus += layers;
        shares.push_back(std::to_string(layers));
    }
    append(argv, {"--n-gpu-layers", std::to_string(on_gpus)});
    if (shares.empty()) {
        append(argv, {"--device", "none"});
    } else if (shares.size() > 1) {
        append(argv, {"--tensor-split", text::join(shares, ",")});
    }
    if (plan.cpu_expert_layers > 0) {
        append(argv, {"--n-cpu-moe", std::to_string(plan.cpu_expert_layers)});
    }
}

/// The server caches old prompts in RAM, and its default limit is too large for a small host.
void limit_prompt_cache(Arguments& argv, const Plan& plan, When when) {
    const auto host = plan.host != nullptr ? memory_of(*plan.host, when) : std::nullopt;
    if (!host) {
        return;
    }
    Bytes spare = *host - to_bytes(plan.host_part.total());
    for (std::size_t index = 0; index < plan.gpus.size(); ++index) {
        if (draws_on_host(*plan.gpus[index])) {
            spare = spare - to_bytes(plan.parts[index].total());
        }
    }
    constexpr Bytes default_size = 8_GiB;
    if (spare < default_size) {
        append(argv, {"--cache-ram", std::to_string(spare.count() / 2 / (1_MiB).count())});
    }
}

}  // namespace

std::vector<std::string> llama_server_command(const ModelVariant& variant, const Plan& plan,
                                              When when) {
    const ModelOptions& options = variant.options;
    Arguments argv{"llama-server"};
    add_files(argv, variant.header);
    if (variant.network.embeds) {
        append(argv, {"--embeddings"});
    }
    append(argv, {"--ctx-size", std::to_string(*options.context)});
    if (const std::uint64_t batch = batch_size(variant.network, options); batch > default_batch) {
        append(argv, {"--batch-size", std::to_string(batch)});
        append(argv, {"--ubatch-size", std::to_string(batch)});
    }
    append(argv, {"--parallel", std::to_string(options.parallel)});
    append(argv, {"--flash-attn", options.flash_attention ? "on" : "off"});
    if (options.kv_type != "f16") {
        append(argv, {"--cache-type-k", options.kv_type, "--cache-type-v", options.kv_type});
    }
    add_layout(argv, plan);
    if (plan.gpus.empty() && variant.header.projector) {
        append(argv, {"--no-mmproj-offload"});
    }
    limit_prompt_cache(argv, plan, when);
    return argv;
}

}  // namespace berth::models
