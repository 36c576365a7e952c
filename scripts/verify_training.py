"""Fine-tunes a model under a lease for verify_gpu.py.

As a script, this file runs one fine-tune. Without METHOD, it writes the model to FOLDER.

usage: verify_training.py FOLDER [METHOD]
"""

import importlib
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from verify_compute import Expect

BATCH, SEQUENCE = 4, 1024
SHAPE = {
    "hidden_size": 1024,
    "intermediate_size": 4096,
    "num_hidden_layers": 12,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "vocab_size": 32000,
}
PACKAGES = {
    "full": ["torch", "transformers", "accelerate"],
    "lora": ["torch", "transformers", "accelerate", "peft"],
    "qlora": ["torch", "transformers", "accelerate", "peft", "bitsandbytes"],
}


def write_model(folder: str) -> None:
    """Writes a model with random weights, so that nothing is downloaded."""
    transformers: Any = importlib.import_module("transformers")
    config = transformers.LlamaConfig(**SHAPE)
    transformers.AutoModelForCausalLM.from_config(config, dtype="bfloat16").save_pretrained(folder)


def load_model(folder: str, method: str) -> Any:
    transformers: Any = importlib.import_module("transformers")
    if method == "full":
        return transformers.AutoModelForCausalLM.from_pretrained(folder)
    peft: Any = importlib.import_module("peft")
    how = {}
    if method == "qlora":
        how["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype="bfloat16",
        )
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, **how)
    if method == "qlora":
        model = peft.prepare_model_for_kbit_training(model, use_gradient_checkpointing=False)
    return peft.get_peft_model(model, peft.LoraConfig(r=16, target_modules="all-linear"))


def make_trainer(folder: str, method: str, **more: object) -> Any:
    torch: Any = importlib.import_module("torch")
    transformers: Any = importlib.import_module("transformers")
    rows = torch.randint(SHAPE["vocab_size"], (3 * BATCH, SEQUENCE))
    arguments = transformers.TrainingArguments(
        output_dir=f"{folder}/{method}",
        per_device_train_batch_size=BATCH,
        num_train_epochs=1,
        optim="adamw_torch_fused",
        bf16=True,
        save_strategy="no",
        **more,
    )
    data = [
        {"input_ids": row, "attention_mask": torch.ones_like(row), "labels": row} for row in rows
    ]
    return transformers.Trainer(load_model(folder, method), arguments, train_dataset=data)


def verify_fine_tunes(berth: Path, gpu: Any, expect: Expect) -> None:
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"BERTH_STATE_DIR": folder}
        for method, packages in PACKAGES.items():
            if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
                print(f"note    the {method} fine-tune is skipped: this Python has no {missing[0]}")
                continue
            if method == "full":
                subprocess.run([sys.executable, __file__, folder], check=True)
            flags = [f"--train={method}", f"--batch={BATCH}", f"--sequence={SEQUENCE}", "--packed"]
            flags += ["--timeout=60"]
            answer = subprocess.check_output(
                [berth, "fit", folder, "--json", *flags], env=variables
            )
            ours = json.loads(answer)["variants"][0]["memory"]["total_bytes"]
            command = [str(berth), "run", "--only", gpu["id"], "--model", folder, *flags]
            command += ["--over-limit=kill", "--", sys.executable, __file__, folder, method]
            job = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True)
            expect(f"the {method} fine-tune stays within its lease", job.returncode, 0)
            if job.returncode == 0:
                theirs = int(job.stdout.split()[-1])
                what = f"the {method} fine-tune's peak of {theirs} is within 5% of {ours}"
                expect(what, abs(ours - theirs) <= theirs * 0.05, True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        write_model(sys.argv[1])
    else:
        make_trainer(sys.argv[1], sys.argv[2]).train()
        print(importlib.import_module("torch").cuda.max_memory_allocated())
