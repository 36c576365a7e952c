"""Times `berth fit` without a model, which lists the well-known models."""

import hashlib
import json
from pathlib import Path

from fixtures import run_fixture
from measuring import median_milliseconds, report

STORED = 8


def fill_ollamas_store(store: Path, model: Path) -> None:
    (store / "blobs").mkdir(parents=True)
    tags = store / "manifests/registry.ollama.ai/library/model"
    tags.mkdir(parents=True)
    for tag in map(str, range(STORED)):
        digest = hashlib.sha256(tag.encode()).hexdigest()
        (store / f"blobs/sha256-{digest}").hardlink_to(model)
        layer = {"mediaType": "application/vnd.ollama.image.model", "digest": f"sha256:{digest}"}
        (tags / tag).write_text(json.dumps({"layers": [layer]}))


def bench_known_models(programs: Path, scratch: Path) -> None:
    print("`berth fit` with no model")
    run_fixture("large_models", scratch)
    fill_ollamas_store(scratch / "full", scratch / "merges.gguf")

    def fit(store: str, options: str = "") -> str:
        stores = f"OLLAMA_MODELS={scratch / store} HF_HUB_CACHE={scratch / 'empty'}"
        return f"env {stores} {programs / 'berth'} fit {options}"

    commands = {
        "on this machine": fit("empty"),
        "on an RTX 4090": fit("empty", "--assume 'RTX 4090'"),
        "on 8 H100s": fit("empty", "--assume '8x H100 SXM'"),
        f"with {STORED} models in Ollama's store": fit("full", "--assume 'RTX 4090'"),
    }
    times = median_milliseconds(list(commands.values()), runs=30)
    for name, time in zip(commands, times, strict=True):
        report(name, f"{time:.1f} ms", "under 50 ms", time < 50)
