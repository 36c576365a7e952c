#include "flags.hpp"

#include "support/text.hpp"

#include <algorithm>

namespace berth::app {
namespace {

Flag taking_list(Flag flag) {
    flag.takes_list = true;
    return flag;
}

Flag device_flag(const std::string& name, std::string help) {
    Flag flag = setting_flag(name, "DEVICE", std::move(help));
    flag.suggest = [](const Invocation& earlier, std::string_view typed) {
        return settings::suggest_devices(earlier.options, typed);
    };
    return flag;
}

constexpr std::string_view device_forms =
    "DEVICE is cpu, an ordinal such as cuda:1, an id or a unique prefix of an id, a PCI address, "
    "or part of a name. Write NODE/DEVICE for a device of another node";

Flag assume_flag() {
    Flag flag = setting_flag("--assume", "NAME",
                             "Use idle devices from the catalog instead of this machine, such as "
                             "\"2x RTX 3090\". `berth catalog` lists the names.");
    flag.suggest = [](const Invocation&, std::string_view typed) {
        // A leading count, as in "2x RTX 3090", is kept.
        const std::string_view count = text::cut(typed, 'x').first;
        const std::size_t start =
            text::integer<std::uint8_t>(count) && count != typed ? count.size() + 1 : 0;
        const std::size_t name = std::min(typed.find_first_not_of(' ', start), typed.size());
        settings::Suggestions names = settings::suggest_catalog_names(typed.substr(name));
        for (settings::Suggestion& each : names) {
            each.value.insert(0, typed.substr(0, name));
        }
        return names;
    };
    return taking_list(std::move(flag));
}

std::vector<Flag> requirement_flags() {
    return {
        setting_flag("--vram", "SIZE",
                     "GPU memory that must be available on each GPU, such as 8GiB or 7.5GB. Sizes "
                     "are binary, so 8G, 8GB and 8GiB are equal."),
        setting_flag("--count", "N",
                     "Number of GPUs. They are on one node and have an accelerator in common. "
                     "Default: 1, or the fewest that satisfy --total-vram or --model."),
        setting_flag("--total-vram", "SIZE",
                     "GPU memory that must be available in total over the chosen GPUs."),
        setting_flag("--ram", "SIZE", "Host memory that must be available on the node."),
        model_flag("--model", "Require enough memory to run this model now."),
        setting_flag("--accelerator", "NAME",
                     "Compute API that the device must support. Values: {}. The value none means "
                     "the CPU. Default: any device."),
        taking_list(setting_flag("--runtime", "NAME",
                                 "Runtime that must be able to use the device. Values: {}.")),
        taking_list(setting_flag("--capability", "NAME",
                                 "Kind of work that the device must support. Values: {}.")),
        taking_list(setting_flag("--feature", "NAME",
                                 "Hardware feature that the device must have. Values: {}.")),
        setting_flag("--min-compute-capability", "X.Y",
                     "Require an NVIDIA GPU with at least this compute capability, such as 8.0 or "
                     "sm_80."),
        setting_flag("--linked", "",
                     "Require NVLink or XGMI between every pair of chosen GPUs. Use it with "
                     "--count, --total-vram or --model."),
        taking_list(
            device_flag("--only", text::concat("Choose only among these devices. ", device_forms,
                                               ", or NODE/ for all of its devices."))),
        taking_list(device_flag("--exclude", "Never choose these devices. See --only for DEVICE.")),
        setting_flag("--location", "PLACE",
                     "Where the device may be. Values: local (this machine), network (other "
                     "nodes), any. Default: any. For `run`, `submit` and `resolve --shell`, the "
                     "default is local unless --node is given."),
        setting_flag("--policy", "NAME",
                     "How to rank the suitable devices. Values: fastest, pack (least available "
                     "memory first), spread (most available memory first). Default: fastest."),
    };
}

std::vector<Flag> inference_flags() {
    return {
        setting_flag(
            "--engine", "NAME",
            "Program that runs the model. Values: llama.cpp, ollama, vllm, transformers, "
            "and also diffusers, mlx and onnxruntime, for which only the weights are sized. "
            "Default: llama.cpp for GGUF files, ollama for Ollama's models, vllm for "
            "other language models, and transformers with --train."),
        setting_flag("--context", "N",
                     "Total tokens over all sequences, such as 8192 or 32k, up to 1024m. Default: "
                     "4096 per sequence, or the model's trained context if that is smaller."),
        setting_flag("--parallel", "N",
                     "Number of sequences processed at once: up to 256 with llama.cpp, and 65536 "
                     "with vLLM. Default: 1."),
        setting_flag("--quant", "TYPE",
                     "Size a safetensors or 16-bit GGUF model as if llama.cpp had quantised it to "
                     "TYPE. Values: {}. Default: the model as it is."),
        setting_flag("--kv-type", "TYPE",
                     "Data type of the KV cache. For llama.cpp: f16, bf16, f32, q8_0, q5_1, q5_0, "
                     "q4_1, q4_0, iq4_nl. For Ollama: f16, q8_0, q4_0. For vLLM: f16, bf16, auto, "
                     "fp8, fp8_e4m3, fp8_e5m2. Default: f16."),
        with_choices({"on", "off"},
                     setting_flag("--flash-attention", "on|off",
                                  "Whether the engine uses flash attention. With transformers, on "
                                  "means SDPA and off means eager attention. Default: on.")),
        setting_flag("--dtype", "TYPE",
                     "Data type in which transformers loads the weights. Values: {}. Default: the "
                     "checkpoint's type."),
        setting_flag("--packed", "", "With transformers, assume that no sequence is padded.")};
}

std::vector<Flag> training_flags() {
    return {
        setting_flag("--train", "METHOD",
                     "Size a training run with the Trainer of transformers. Values: {}. Default: "
                     "inference only."),
        setting_flag("--batch", "N", "Sequences per GPU in one step, up to 65536. Default: 1."),
        setting_flag("--sequence", "N",
                     "Tokens per sequence, such as 4096 or 4k, up to 16m. Default: 2048, or the "
                     "model's limit if that is smaller."),
        setting_flag("--gradient-checkpointing", "",
                     "Save memory by recomputing each layer in the backward pass."),
        setting_flag("--optimizer", "NAME",
                     "Optimizer, by Trainer's name for it. Values: {}. paged_adamw_8bit is sized "
                     "as adamw_bnb_8bit. Default: adamw_torch_fused."),
        setting_flag("--accumulation", "N", "Gradient accumulation steps per update. Default: 1."),
        setting_flag("--lora-rank", "N", "Rank of the LoRA adapters, up to 4096. Default: 16."),
        taking_list(with_choices(
            {"all-linear"},
            setting_flag("--lora-targets", "LIST",
                         "Modules that get LoRA adapters: all-linear, or names such as "
                         "q_proj,v_proj. Default: all-linear."))),
        setting_flag("--sharding", "ddp|fsdp",
                     "How the --count GPUs share the model: ddp puts a full copy on each GPU, and "
                     "fsdp splits the model among them. Default: ddp.")};
}

}  // namespace

Flag setting_flag(const std::string& name, std::string value_name, std::string help) {
    const settings::Setting* setting =
        settings::find(std::string_view(name).substr(name.find_first_not_of('-')));
    const bool is_switch = value_name.empty();
    const auto take = [setting, is_switch](Invocation& call, const std::string& value) {
        setting->take(call, is_switch ? "on" : std::string_view(value));
    };
    Flag flag{.name = name,
              .value_name = std::move(value_name),
              .help = std::move(help),
              .take = take,
              .repeats = setting->times != settings::Times::once};
    if (setting->choices != nullptr) {
        std::ranges::copy(setting->choices(), std::back_inserter(flag.choices));
    }
    return flag;
}

std::vector<Flag> in_group(std::string_view group, std::vector<Flag> flags) {
    for (Flag& flag : flags) {
        flag.group = group;
    }
    return flags;
}

std::vector<Flag> joined_flags(std::initializer_list<std::vector<Flag>> parts) {
    std::vector<Flag> flags;
    for (const std::vector<Flag>& part : parts) {
        flags.insert(flags.end(), part.begin(), part.end());
    }
    return flags;
}

Flag with_choices(std::vector<std::string_view> choices, Flag flag) {
    flag.choices = std::move(choices);
    return flag;
}

Flag json_flag() {
    return {"--json", "", "Print the result, or the error, as JSON.",
            [](Invocation& call, const std::string&) { call.json = true; }};
}

Flag timeout_flag() {
    return setting_flag("--timeout", "SECONDS",
                        "How long to wait in total for drivers and nodes to answer, up to 86400. "
                        "Default: 5.");
}

Flag image_flag() {
    return setting_flag("--image", "IMAGE",
                        "Container image in which to run the job. Required for Kubernetes.");
}

Flag visible_as_flag() {
    return setting_flag(
        "--visible-as", "FORM",
        "How CUDA_VISIBLE_DEVICES and similar variables name the GPUs. Values: "
        "index, uuid, auto (indices, unless the order is uncertain). Default: auto.");
}

Flag node_flag(std::string help) {
    Flag flag = setting_flag("--node", "URL", std::move(help));
    flag.suggest = [](const Invocation&, std::string_view typed) {
        return settings::suggest_nodes(typed);
    };
    return flag;
}

Flag device_argument() {
    return device_flag("DEVICE", text::concat(device_forms, ". Default: the best device."));
}

Flag model_flag(const std::string& name, std::string_view purpose) {
    return setting_flag(
        name, "MODEL",
        text::concat(purpose,
                     " MODEL is a file or folder, [hf:]ORG/REPO[:QUANT] on the Hugging Face Hub, "
                     "[ollama:]NAME:TAG, or the URL of the model's page. Downloading its headers "
                     "may take up to --timeout if that is given, and otherwise 600 seconds."));
}

std::vector<Flag> model_option_flags() {
    return joined_flags({in_group("How the model runs", inference_flags()),
                         in_group("How the model is trained", training_flags())});
}

std::vector<Flag> source_flags() {
    std::vector<Flag> flags = in_group(
        "Where the devices come from",
        {node_flag("Also ask this node. URL is http(s)://HOST:PORT, ssh://HOST, ollama://HOST, "
                   "slurm:[PARTITION], kubernetes:[CONTEXT], or the name of a node in "
                   "~/.config/berth/config.toml."),
         assume_flag(),
         setting_flag("--assume-ram", "SIZE",
                      "Give the --assume machine a CPU with this much memory, from 1GiB to 64TiB. "
                      "Default: no CPU."),
         setting_flag("--from", "FILE",
                      "Read the saved output of `berth list --json` instead of this machine. "
                      "Write - for standard input."),
         setting_flag("--root", "DIR",
                      "Read a folder made by `berth capture`, or any folder with sys/ and proc/, "
                      "instead of this machine."),
         timeout_flag()});
    flags.push_back(json_flag());
    return flags;
}

std::vector<Flag> need_flags() {
    return in_group("What the job needs", requirement_flags());
}

std::vector<Flag> job_flags() {
    std::vector<Flag> flags = need_flags();
    Flag& vram = *std::ranges::find(flags, "--vram", &Flag::name);
    vram.help += " With auto, berth learns the size from the command's earlier runs.";
    vram.choices = {"auto"};
    std::ranges::move(
        in_group(
            "How the job runs",
            {setting_flag("--exclusive", "",
                          "Reserve whole GPUs, so that no other job shares them. This is the "
                          "default unless --vram, --total-vram or --model is given."),
             setting_flag("--label", "TEXT",
                          "Name of the job in `berth leases` and `berth jobs`. The job commands "
                          "accept the label of a submitted job in place of its id. `run` keeps "
                          "only the first 200 bytes."),
             setting_flag("--time-limit", "DURATION",
                          "Stop the job after it has run this long, such as 90s, 1h30m or 2d. "
                          "Default: no limit."),
             setting_flag(
                 "--over-limit", "warn|kill",
                 "What to do if the job uses more memory than it reserved. Default: warn."),
             setting_flag("--bind-cpus", "", "Run the job only on the CPUs nearest to its GPUs."),
             visible_as_flag()}),
        std::back_inserter(flags));
    return flags;
}

}  // namespace berth::app
