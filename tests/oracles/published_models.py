"""The shapes of published models. What is left out has transformers' default for the type."""


def decoder(kind, layers, width, heads, kv_heads, inner, vocabulary, **more):
    return {
        "model_type": kind,
        "num_hidden_layers": layers,
        "hidden_size": width,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "intermediate_size": inner,
        "vocab_size": vocabulary,
        "max_position_embeddings": 32768,
        "tie_word_embeddings": False,
    } | more


TIED = {"tie_word_embeddings": True}
MASKED_LM = {"head": "MaskedLM"}
CLASSIFIER = {"head": "SequenceClassification"}

MODELS = {
    "Llama-3.2-1B": decoder("llama", 16, 2048, 32, 8, 8192, 128256, **TIED),
    "Llama-3.1-8B": decoder("llama", 32, 4096, 32, 8, 14336, 128256),
    "Llama-2-70B": decoder("llama", 80, 8192, 64, 8, 28672, 32000, max_position_embeddings=4096),
    "Mistral-7B": decoder("mistral", 32, 4096, 32, 8, 14336, 32000, sliding_window=4096),
    "Qwen2.5-3B": decoder("qwen2", 36, 2048, 16, 2, 11008, 151936, **TIED),
    "Qwen3-0.6B": decoder("qwen3", 28, 1024, 16, 8, 3072, 151936, head_dim=128, **TIED),
    "Qwen3-8B": decoder("qwen3", 36, 4096, 32, 8, 12288, 151936, head_dim=128),
    "Gemma-2B": decoder("gemma", 18, 2048, 8, 1, 16384, 256000, **TIED),
    "Gemma-2-2B": decoder("gemma2", 26, 2304, 8, 4, 9216, 256000, **TIED),
    "Gemma-3-1B": decoder("gemma3_text", 26, 1152, 4, 1, 6912, 262144, sliding_window=512, **TIED),
    "Phi-2": decoder(
        "phi", 32, 2560, 32, 32, 10240, 51200, max_position_embeddings=2048, resid_pdrop=0.1
    ),
    "Phi-3-mini": decoder("phi3", 32, 3072, 32, 32, 8192, 32064, sliding_window=2047),
    "OLMo-2-7B": decoder("olmo2", 32, 4096, 32, 32, 11008, 100352),
    "Granite-3.3-2B": decoder("granite", 40, 2048, 32, 8, 8192, 49159, **TIED),
    "GPT-2-medium": {"model_type": "gpt2", "n_layer": 24, "n_embd": 1024, "n_head": 16},
    "Pythia-1.4B": {
        "model_type": "gpt_neox",
        "num_hidden_layers": 24,
        "hidden_size": 2048,
        "num_attention_heads": 16,
        "intermediate_size": 8192,
        "vocab_size": 50304,
    },
    "Mixtral-8x7B": decoder("mixtral", 32, 4096, 32, 8, 14336, 32000),
    "Qwen1.5-MoE": decoder("qwen2_moe", 24, 2048, 16, 16, 5632, 151936),
    "Qwen3-30B-A3B": decoder("qwen3_moe", 48, 2048, 32, 4, 6144, 151936, head_dim=128),
    "OLMoE-1B-7B": decoder("olmoe", 16, 2048, 16, 16, 1024, 50304),
    "BERT-base": {"model_type": "bert"} | MASKED_LM,
    "XLM-RoBERTa-large": {
        "model_type": "xlm-roberta",
        "num_hidden_layers": 24,
        "hidden_size": 1024,
        "num_attention_heads": 16,
        "intermediate_size": 4096,
        "vocab_size": 250002,
        "max_position_embeddings": 514,
    }
    | CLASSIFIER,
    "RoBERTa-base": {"model_type": "roberta", "max_position_embeddings": 514} | MASKED_LM,
    "DistilBERT": {"model_type": "distilbert"} | CLASSIFIER,
}
