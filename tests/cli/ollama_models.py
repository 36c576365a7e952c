"""Small made-up models that the real Ollama loads, and a way to put them into its store."""

import json

from cli.gguf import vocabulary
from cli.harness import write_tree
from cli.network import Network

WIDTH, INNER, TOKENS = 256, 512, 32768
GEMMA_NORMS = ("post_attention_norm", "post_ffw_norm")


def store_model(store, name, model, projector=None, **parameters):
    """Moves the files into the store, so that their holes stay holes."""
    (store / "blobs").mkdir(parents=True, exist_ok=True)
    files = {"model": model} | ({"projector": projector} if projector else {})
    if parameters:
        files["params"] = write_tree(store, {"params": json.dumps(parameters)}) / "params"
    layers = []
    for kind, path in files.items():
        digest = f"{len(list(store.glob('blobs/*'))):064x}"
        layer = {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"}
        layers.append(layer | {"size": path.stat().st_size})
        path.rename(store / f"blobs/sha256-{digest}")
    manifest = f"manifests/registry.ollama.ai/library/{name}/latest"
    write_tree(store, {manifest: json.dumps({"layers": layers})})
    return f"ollama:{name}"


def start(name, layers=6, merges=False, **options):
    net = Network(name, layers, WIDTH, TOKENS, **options)
    net.metadata |= vocabulary(TOKENS)
    if merges:
        net.metadata |= {"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.merges": ["t 1"]}
    net.set(feed_forward_length=INNER)
    return net


def dense(name, norms=(), normed=False, tied=False, window=None, **options):
    net = start(name, **options)
    net.heads(4, 2, 64)
    if window:
        net.set("attention", sliding_window=window)
    for _ in net.blocks():
        net.norms("attn_norm", "ffn_norm", *norms)
        net.attention(4, 2, 64, normed=normed)
        net.feed_forward(INNER)
    return net.head(tied)


def llama(**options):
    return dense("llama", **options)


def qwen2():
    return dense("qwen2", tied=True)


def qwen3():
    return dense("qwen3", normed=True, tied=True, merges=True)


def mistral3():
    return dense("mistral3", merges=True)


def cohere2():
    net = start("cohere2", 8)
    net.heads(4, 2)
    net.set(logit_scale=0.25)
    net.set("attention", sliding_window=4096)
    for _ in net.blocks():
        net.norms("attn_norm")
        net.attention(4, 2, 64)
        net.feed_forward(INNER)
    return net.head(tied=True)


def gemma2():
    return dense("gemma2", GEMMA_NORMS, tied=True, window=4096)


def gemma3():
    return dense("gemma3", GEMMA_NORMS, normed=True, tied=True, window=1024)


def gemma4():
    net = start("gemma4", merges=True)
    windowed = [index != 5 for index in range(6)]
    net.heads(4, [2 if each else 1 for each in windowed], 128)
    net.set("attention", sliding_window=1024, sliding_window_pattern=windowed)
    net.set("attention", key_length_swa=64, value_length_swa=64)
    net.floats("rope_freqs.weight", 64)
    for index in net.blocks():
        net.norms("attn_norm", "ffn_norm", *GEMMA_NORMS)
        net.attention(4, *((2, 64) if windowed[index] else (1, 128)), normed=True)
        net.feed_forward(INNER)
    return net.head(tied=True)


def gptoss():
    net = start("gptoss", merges=True, kind="Q8_0")
    net.heads(4, 2, 64)
    net.set("attention", sliding_window=128)
    for _ in net.blocks():
        net.norms("attn_norm", "post_attention_norm")
        net.attention(4, 2, 64)
        net.floats("attn_sinks.weight", 4)
        net.experts(4, 2, 256, kind="MXFP4")
    return net.head()


def qwen35():
    net = start("qwen35", 4, merges=True)
    net.heads(4, [0, 0, 0, 2], 256)
    net.set(full_attention_interval=4)
    net.set("rope", dimension_count=64, dimension_sections=[11, 11, 10])
    for index in net.blocks():
        net.norms("attn_norm", "post_attention_norm")
        if index == 3:
            net.attention(4, 2, 256, normed=True, gated=True)
        else:
            net.delta_net(32)
        net.feed_forward(INNER)
    return net.head()


def lfm2():
    net = start("lfm2", merges=True)
    net.heads(4, [2 * (index % 3 == 2) for index in range(6)])
    net.set("shortconv", l_cache=3)
    for index in net.blocks():
        net.norms("attn_norm", "ffn_norm")
        if index % 3 == 2:
            net.attention(4, 2, 64, normed=True)
        else:
            net.floats("shortconv.conv.weight", 3, WIDTH)
            net.matrix("shortconv.in_proj", WIDTH, 3 * WIDTH)
            net.matrix("shortconv.out_proj", WIDTH, WIDTH)
        net.feed_forward(INNER)
    return net.head(tied=True)


def deepseek2():
    net = start("deepseek2", 2, merges=True)
    net.metadata["tokenizer.ggml.pre"] = "deepseek-v3"
    net.heads(4, 1)
    net.set(leading_dense_block_count=2)
    net.set("rope", dimension_count=64)
    net.set("attention", q_lora_rank=256, kv_lora_rank=512, key_length=576, value_length=512)
    net.set("attention", key_length_mla=192, value_length_mla=128)
    for _ in net.blocks():
        net.norms("attn_norm", "ffn_norm", "attn_q_a_norm")
        net.norms("attn_kv_a_norm", size=512)
        net.matrix("attn_q_a", WIDTH, 256)
        net.matrix("attn_q_b", 256, 4 * 192)
        net.matrix("attn_kv_a_mqa", WIDTH, 576)
        net.matrix("attn_k_b", 128, 512, 4)
        net.matrix("attn_v_b", 512, 128, 4)
        net.matrix("attn_output", 4 * 128, WIDTH)
        net.feed_forward(INNER)
    return net.head()


ALL = (
    *(llama, qwen2, gemma2, cohere2),  # in Ollama's copy of llama.cpp
    *(qwen3, mistral3, gemma3, gemma4, gptoss, qwen35, lfm2, deepseek2),
)
