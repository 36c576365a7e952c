"""Small made-up models, for the tests of the readers."""

import json
import math
import struct

from cli.gguf import Tensor, write_gguf
from cli.harness import write_tree

WIDTH = 256
METADATA = {
    "general.architecture": "llama",
    "llama.block_count": 2,
    "llama.context_length": 512,
    "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": 512,
    "llama.attention.head_count": 4,
    "llama.attention.head_count_kv": 4,
    "llama.attention.layer_norm_rms_epsilon": 1e-5,
}
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_size": WIDTH,
    "intermediate_size": 512,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 4,
    "max_position_embeddings": 512,
    "vocab_size": 512,
    "torch_dtype": "bfloat16",
}
BITS = {"BF16": 16, "F16": 16, "F32": 32, "I32": 32, "U32": 32, "F8_E4M3": 8, "U8": 8}
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4920739232"
WEB_PAGE = "<!DOCTYPE html>\n<html><head><title>404</title></head><body>Not found</body></html>"


def gguf_tensors(kind="Q8_0", vocabulary=512):
    tensors = [Tensor("token_embd.weight", kind, (WIDTH, vocabulary))]
    shapes = {f"attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
    shapes |= {"ffn_gate": (WIDTH, 512), "ffn_up": (WIDTH, 512), "ffn_down": (512, WIDTH)}
    shapes |= {"attn_norm": (WIDTH,), "ffn_norm": (WIDTH,)}
    for layer in range(2):
        for name, shape in shapes.items():
            tensors.append(
                Tensor(f"blk.{layer}.{name}.weight", kind if shape[1:] else "F32", shape)
            )
    tensors.append(Tensor("output_norm.weight", "F32", (WIDTH,)))
    return [*tensors, Tensor("output.weight", kind, (WIDTH, vocabulary))]


def gguf_bytes(kind="Q8_0", vocabulary=512):
    return sum(tensor.bytes for tensor in gguf_tensors(kind, vocabulary))


def write_model(path, kind="Q8_0", vocabulary=512, metadata=None, **options):
    return write_gguf(path, METADATA | (metadata or {}), gguf_tensors(kind, vocabulary), **options)


def write_projector(path, kind="F16", width=WIDTH):
    """Returns the bytes of its weights."""
    metadata = {"general.architecture": "clip", "clip.vision.projection_dim": width}
    tensor = Tensor("mm.0.weight", kind, (1024, width))
    write_gguf(path, metadata, [tensor])
    return tensor.bytes


def safetensors_bytes(tensors):
    return sum(math.prod(shape) * BITS[kind] // 8 for kind, shape in tensors.values())


def safetensors_tensors(kind="BF16"):
    tensors = {"model.embed_tokens.weight": ("BF16", [512, WIDTH])}
    for layer in range(2):
        tensors[f"model.layers.{layer}.mlp.up_proj.weight"] = (kind, [2048, WIDTH])
    return tensors | {"lm_head.weight": ("BF16", [512, WIDTH])}


def write_safetensors(path, tensors):
    """`tensors` maps each name to a type and a shape. The weights are a hole."""
    entries, end = {"__metadata__": {"format": "pt"}}, 0
    for name, (kind, shape) in tensors.items():
        start, end = end, end + safetensors_bytes({name: (kind, shape)})
        entries[name] = {"dtype": kind, "shape": shape, "data_offsets": [start, end]}
    header = json.dumps(entries).encode()
    write_tree(path.parent, {path.name: struct.pack("<Q", len(header)) + header})
    with path.open("r+b") as file:
        file.truncate(8 + len(header) + end)
    return path


def write_checkpoint(folder, tensors=None, config=CONFIG):
    """A shard for each tensor, with an index whose total is wrong."""
    tensors = tensors or safetensors_tensors()
    files = {}
    for number, (name, tensor) in enumerate(tensors.items(), 1):
        files[name] = f"model-{number:05}-of-{len(tensors):05}.safetensors"
        write_safetensors(folder / files[name], {name: tensor})
    index = {"metadata": {"total_size": 1}, "weight_map": files}
    texts = {"config.json": config, "model.safetensors.index.json": index}
    return write_tree(folder, {name: json.dumps(text, indent=2) for name, text in texts.items()})


def write_tiny_ollama_store(home):
    """The least for which a real Ollama lists a model: tiny:latest, of 1234 bytes."""
    digest = "sha256:" + "0" * 64
    layer = {"mediaType": "application/vnd.ollama.image.model", "digest": digest, "size": 1234}
    store = {
        "manifests/registry.ollama.ai/library/tiny/latest": json.dumps({"layers": [layer]}),
        f"blobs/{digest.replace(':', '-')}": "",
    }
    write_tree(home / ".ollama/models", store)


def variants(berth, model, **variables):
    return berth.json("fit", model, "--assume", "8x H200 SXM", **variables)["variants"]


def variant(berth, model, **variables):
    (only,) = variants(berth, model, **variables)
    return only


def weights(berth, model, **variables):
    return variant(berth, model, **variables)["memory"]["weights_bytes"]


def refusal(berth, model, status=2, **variables):
    """The message and the hint."""
    error = berth.json("fit", model, "--assume", "RTX 4090", status=status, **variables)["error"]
    return f"{error['message']}; {error['hint']}"
