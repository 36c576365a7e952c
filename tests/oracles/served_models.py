"""The shapes of published models for vLLM, and their tensors as their checkpoints have them."""

import json
import math
import re

import torch
import transformers
from published_models import MODELS as TRAINED
from published_models import TIED, decoder

AWQ = {"quant_method": "awq", "bits": 4, "group_size": 128, "zero_point": True, "version": "gemm"}
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128, "desc_act": False, "sym": True}
FP8 = {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [128, 128]}
MXFP4 = {
    "quant_method": "mxfp4",
    "modules_to_not_convert": ["model.layers.*.self_attn", "model.layers.*.mlp.router", "lm_head"],
}
BNB = {"quant_method": "bitsandbytes", "load_in_4bit": True, "bnb_4bit_quant_type": "nf4"}
INT4 = {"num_bits": 4, "type": "int", "symmetric": True, "strategy": "group", "group_size": 128}
W4A16 = {"quant_method": "compressed-tensors", "format": "pack-quantized"} | {
    "config_groups": {"group_0": {"targets": ["Linear"], "weights": INT4}},
    "ignore": ["lm_head", "re:.*mlp.gate$"],
}
KDA = {"head_dim": 128, "num_heads": 32, "short_conv_kernel_size": 4} | {
    "full_attn_layers": [4, 8, 12, 16, 20, 24, 27],
    "kda_layers": [layer for layer in range(1, 27) if layer % 4],
}
LONG = {"max_position_embeddings": 131072}


def quantised(name, how, **more):
    return MODELS[name] | {"quantization_config": how} | more


MODELS = {name: shape for name, shape in TRAINED.items() if "head" not in shape} | {
    "Qwen2.5-72B": decoder("qwen2", 80, 8192, 64, 8, 29568, 152064),
    "Gemma-3-27B": decoder(
        "gemma3_text", 62, 5376, 32, 16, 21504, 262208, head_dim=128, sliding_window=1024
    )
    | TIED
    | LONG,
    "Command-R7B": decoder("cohere2", 32, 4096, 32, 8, 14336, 256000, **TIED),
    "GLM-4-9B": decoder("glm4", 40, 4096, 32, 2, 13696, 151552),
    "GLM-4.5-Air": decoder("glm4_moe", 46, 4096, 96, 8, 10944, 151552, head_dim=128),
    "StarCoder2-7B": decoder("starcoder2", 32, 4608, 36, 4, 18432, 49152, sliding_window=4096)
    | TIED,
    "OLMo-3-7B": decoder("olmo3", 32, 4096, 32, 32, 11008, 100278, sliding_window=4096),
    "Falcon-7B": {"model_type": "falcon"},
    "OPT-1.3B": {"model_type": "opt", "num_hidden_layers": 24, "hidden_size": 2048}
    | {"num_attention_heads": 32, "ffn_dim": 8192},
    "DeepSeek-V2-Lite": decoder("deepseek_v2", 27, 2048, 16, 16, 10944, 102400, q_lora_rank=None)
    | {"moe_intermediate_size": 1408, "num_experts_per_tok": 6, "first_k_dense_replace": 1}
    | {"n_group": 1, "topk_group": 1},
    "DeepSeek-V3": {"model_type": "deepseek_v3", "quantization_config": FP8} | LONG,
    "gpt-oss-20b": {"model_type": "gpt_oss", "num_hidden_layers": 24, "num_local_experts": 32}
    | {"quantization_config": MXFP4},
    "Qwen3-Next-80B": {"model_type": "qwen3_next"},
    "Mamba-Codestral": {"model_type": "mamba2"},
    "Jamba-Mini": {"model_type": "jamba"},
    "Qwen3.5-9B": {"model_type": "qwen3_5_text"},
    "Kimi-Linear": {
        "model_type": "kimi_linear",
        "mla_use_nope": True,
        "first_k_dense_replace": 1,
        "linear_attn_config": KDA,
    },
    "Nemotron-H": {"model_type": "nemotron_h", "hybrid_override_pattern": "M-M-M*E" * 4},
    "Falcon-H1": {"model_type": "falcon_h1"},
    "Gemma-4": {"model_type": "gemma4_text"},
    "Llama-4-Scout": {"model_type": "llama4_text"},
    "MiniMax-M2": {
        "model_type": "minimax_m2",
        "rotary_dim": 64,
        "use_routing_bias": True,
        "scoring_func": "sigmoid",
    },
    "DeepSeek-V3.2": {"model_type": "deepseek_v32", "quantization_config": FP8},
    "DeepSeek-V4": {"model_type": "deepseek_v4"},
    "Llama-2-7B": decoder("llama", 32, 4096, 32, 32, 11008, 32000, max_position_embeddings=4096),
    "Granite-4.0-H-Micro": decoder("granitemoehybrid", 40, 2048, 32, 8, 8192, 100352, **TIED)
    | {"layer_types": ["attention" if n % 10 == 5 else "mamba" for n in range(40)]}
    | {"num_local_experts": 0, "num_experts_per_tok": 0, "shared_intermediate_size": 8192}
    | {"mamba_n_heads": 64, "mamba_d_head": 64, "mamba_d_state": 128},
    "LFM2-1.2B": decoder("lfm2", 16, 2048, 32, 8, 12288, 65536, **TIED)
    | {"full_attn_idxs": [2, 5, 8, 10, 12, 14], "conv_dim": 2048, "block_dim": 2048},
}
MODELS |= {
    "Qwen3-8B-AWQ": quantised("Qwen3-8B", AWQ, dtype="float16"),
    "Llama-2-70B-GPTQ": quantised("Llama-2-70B", GPTQ, dtype="float16"),
    "Llama-2-7B-AWQ": quantised("Llama-2-7B", AWQ, dtype="float16"),
    "Llama-2-7B-GPTQ": quantised("Llama-2-7B", GPTQ, dtype="float16"),
    "Llama-2-7B-GPTQ-ordered": quantised("Llama-2-7B", GPTQ | {"desc_act": True}, dtype="float16"),
    "Llama-2-7B-GPTQ-uneven": quantised("Llama-2-7B", GPTQ | {"sym": False}, dtype="float16"),
    "Llama-2-7B-BNB": quantised("Llama-2-7B", BNB),
    "Llama-2-7B-W4A16": quantised("Llama-2-7B", W4A16),
    "Qwen3-30B-A3B-W4A16": quantised("Qwen3-30B-A3B", W4A16),
    "Qwen3-30B-A3B-GPTQ": quantised("Qwen3-30B-A3B", GPTQ, dtype="float16"),
    "Qwen3-30B-A3B-AWQ": quantised("Qwen3-30B-A3B", AWQ, dtype="float16"),
    "Llama-2-7B-FP8": quantised("Llama-2-7B", FP8),
    "Qwen3-8B-FP8": quantised("Qwen3-8B", FP8),
    "Qwen3-30B-A3B-FP8": quantised("Qwen3-30B-A3B", FP8),
}
TYPES = {"bfloat16": "BF16", "float16": "F16"}


def as_stored(name, shape, plain, how):
    """The tensors in which a checkpoint keeps one parameter."""
    *experts, rows, columns = shape if len(shape) > 1 else (1, *shape)
    is_matrix = "layers." in name and len(shape) > 1 and "proj" in name and "bias" not in name
    stem = name.removesuffix(".weight")
    method = how.get("quant_method") if is_matrix else None
    if method == "fp8":
        blocks = [*experts, math.ceil(rows / 128), math.ceil(columns / 128)]
        return {name: ("F8_E4M3", shape), f"{stem}.weight_scale_inv": ("F32", blocks)}
    if method == "compressed-tensors":
        return {
            f"{stem}.weight_packed": ("I32", [*experts, rows, columns // 8]),
            f"{stem}.weight_scale": (plain, [*experts, rows, columns // 128]),
        }
    if method in ("awq", "gptq"):
        packed = [columns, rows // 8] if method == "awq" else [columns // 8, rows]
        return {
            f"{stem}.qweight": ("I32", [*experts, *packed]),
            f"{stem}.qzeros": ("I32", [*experts, columns // 128, rows // 8]),
            f"{stem}.scales": (plain, [*experts, columns // 128, rows]),
        } | ({f"{stem}.g_idx": ("I32", [*experts, columns])} if method == "gptq" else {})
    if method == "mxfp4" and experts:
        groups = [*experts, columns, rows // 32]
        return {f"{stem}_blocks": ("U8", [*groups, 16]), f"{stem}_scales": ("U8", groups)}
    return {name: (plain, shape)}


def checkpoint_of(name):
    """Its config, and each tensor's type, shape and layers, with "{}" for a layer's number."""
    shape = {"dtype": "bfloat16"} | MODELS[name]
    how = shape.pop("quantization_config", {})
    with torch.device("meta"):
        config = transformers.AutoConfig.for_model(**shape)
        model = transformers.AutoModelForCausalLM.from_config(config)
    tensors = {}
    for key, parameter in model.named_parameters():
        layer = re.search(r"\.(\d+)\.", key)
        general = re.sub(r"\.\d+\.", ".{}.", key, count=1)
        stored = as_stored(general, list(parameter.shape), TYPES[shape["dtype"]], how)
        for tensor, (kind, size) in stored.items():
            tensors.setdefault((tensor, kind, tuple(size)), []).append(
                int(layer[1]) if layer else 0
            )
    saved = json.loads(model.config.to_json_string()) | {"architectures": [type(model).__name__]}
    saved |= {"quantization_config": how} if how else {}
    listed = [[*tensor, layers] for tensor, layers in tensors.items()]
    return {"model": name, "config": saved, "tensors": listed}
