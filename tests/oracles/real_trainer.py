"""Runs the real Trainer on real tensors on the CPU, and prints the peak of each method.

It checks that pytorch_step.py does what Trainer does. usage: real_trainer.py FOLDER
"""

import gc
import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "scripts"))

import verify_training
from fake_gpu import LiveBytes

verify_training.BATCH, verify_training.SEQUENCE = 2, 256
verify_training.SHAPE |= {
    "hidden_size": 256,
    "intermediate_size": 768,
    "num_hidden_layers": 4,
    "vocab_size": 4096,
}


def peak_of(folder, method):
    trainer = verify_training.make_trainer(folder, method, use_cpu=True, disable_tqdm=True)
    live = LiveBytes()
    for parameter in trainer.model.parameters():
        live.add(parameter)
    gc.collect()
    with live:
        trainer.train()
    return live.peak


if __name__ == "__main__":
    verify_training.write_model(sys.argv[1])
    print(json.dumps({method: peak_of(sys.argv[1], method) for method in ("full", "lora")}))
