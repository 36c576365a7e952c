"""The peak of live tensors in one setting, by running the real libraries on fake tensors."""

import functools
import gc

import bitsandbytes
import peft
import torch
import transformers
from accelerate.utils import convert_outputs_to_fp32
from fake_gpu import LiveBytes, fake_gpu
from published_models import MODELS
from transformers.integrations.bitsandbytes import replace_with_bnb_linear
from transformers.quantizers.base import get_keys_to_not_convert

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
TASKS = {"CausalLM": "CAUSAL_LM", "SequenceClassification": "SEQ_CLS", "MaskedLM": None}


def head_of(name):
    return MODELS[name].get("head", "CausalLM")


def on_meta_device(name, dtype=torch.bfloat16, attention="sdpa"):
    shape = {key: value for key, value in MODELS[name].items() if key != "head"}
    config = transformers.AutoConfig.for_model(**shape)
    with torch.device("meta"):
        kind = getattr(transformers, "AutoModelFor" + head_of(name))
        model = kind.from_config(config, dtype=dtype, attn_implementation=attention)
    model.config.architectures = [type(model).__name__]
    return model


def half_type(setting):
    return torch.float16 if setting["dtype"] == "fp16" else torch.bfloat16


def use_4_bit_layers(model, setting):
    how = transformers.BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=half_type(setting),
    )
    # peft trains a classifier whole, which it could not in 4 bits.
    replace_with_bnb_linear(
        model, [*get_keys_to_not_convert(model), "pre_classifier", "classifier"], how
    )
    model.is_loaded_in_4bit = True
    peft.prepare_model_for_kbit_training(model, use_gradient_checkpointing=False)


def with_adapters(model, setting):
    targets = setting["lora_targets"]
    how = peft.LoraConfig(
        r=setting["lora_rank"],
        target_modules=targets if targets == "all-linear" else targets.split(","),
        task_type=TASKS[head_of(setting["model"])],
    )
    return peft.get_peft_model(model, how)


def materialise(model):
    """Gives it fake weights, and keeps tied ones tied."""

    def fake(tensor):
        return torch.empty(tensor.shape, dtype=tensor.dtype)

    made = {}
    for module in model.modules():
        for name, old in list(module._parameters.items()):
            if isinstance(old, bitsandbytes.nn.Params4bit):
                weight = torch.empty(
                    module.out_features, module.in_features, dtype=module.compute_dtype
                )
                packed, module.quant_state = bitsandbytes.functional.quantize_4bit(
                    weight, blocksize=64, compress_statistics=True, quant_type="nf4"
                )
                module._parameters[name] = torch.nn.Parameter(packed, requires_grad=False)
                module.weight.quant_state = module.quant_state
            elif old is not None:
                if id(old) not in made:
                    made[id(old)] = old, torch.nn.Parameter(fake(old), old.requires_grad)
                module._parameters[name] = made[id(old)][1]
        for name, old in list(module._buffers.items()):
            module._buffers[name] = None if old is None else fake(old)


def optimizer_for(model, name):
    """As Trainer makes it. On a GPU, the plain AdamW works on all parameters at once."""
    parameters = [each for each in model.parameters() if each.requires_grad]
    if name == "adamw_bnb_8bit":
        # The manager is a singleton, which would apply an earlier model's overrides to this one.
        bitsandbytes.optim.GlobalOptimManager.get_instance().initialize()
        optimizer = bitsandbytes.optim.AdamW(parameters, optim_bits=8)
        for module in model.modules():
            if isinstance(module, torch.nn.Embedding):
                optimizer.mng.register_module_override(module, "weight", {"optim_bits": 32})
        return optimizer
    return {
        "adamw_torch_fused": functools.partial(torch.optim.AdamW, fused=True),
        "adamw_torch": functools.partial(torch.optim.AdamW, foreach=True),
        "adafactor": functools.partial(
            transformers.Adafactor, lr=1e-3, scale_parameter=False, relative_step=False
        ),
        "sgd": functools.partial(torch.optim.SGD, foreach=True),
    }[name](parameters)


def inputs_for(setting):
    tokens = torch.zeros(setting["batch"], setting["sequence"], dtype=torch.long)
    return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}


def train(model, setting, live):
    model.train()
    model.config.use_cache = False
    if setting["gradient_checkpointing"]:
        model.gradient_checkpointing_enable()
    optimizer = optimizer_for(model, setting["optimizer"])
    forward = convert_outputs_to_fp32(torch.autocast("cpu", half_type(setting))(model.forward))
    inputs = inputs_for(setting)
    is_classifier = head_of(setting["model"]) == "SequenceClassification"
    inputs["labels"] = inputs["input_ids"][:, 0] if is_classifier else inputs["input_ids"]

    def fill_gradients():
        for parameter in model.parameters():
            parameter.grad = torch.empty_like(parameter) if parameter.requires_grad else None

    # An earlier update has made the optimizer's state, and an earlier step of this one gradients.
    fill_gradients()
    optimizer.step()
    if setting["accumulation"] == 1:
        model.zero_grad()
    live.peak = live.now
    loss = forward(**inputs).loss
    loss.backward()
    optimizer.step()


def infer(model, setting):
    """The first pass of generate(), over a prompt that fills the context; or an encoder's."""
    model.eval()
    is_generator = head_of(setting["model"]) == "CausalLM"
    more = {"use_cache": True, "logits_to_keep": 1} if is_generator else {}
    with torch.no_grad():
        model(**inputs_for(setting), **more)


def peak_of(setting):
    attention = "sdpa" if setting["flash_attention"] else "eager"
    model = on_meta_device(setting["model"], DTYPES[setting["dtype"]], attention)
    if setting["train"] == "qlora":
        use_4_bit_layers(model, setting)
    if setting["train"] in ("lora", "qlora"):
        model = with_adapters(model, setting)
    live = LiveBytes()
    with fake_gpu(is_padded=setting["batch"] > 1 and not setting["packed"]), live:
        materialise(model)
        gc.collect()
        live.peak = live.now
        train(model, setting, live) if setting["train"] else infer(model, setting)
    return live.peak
