"""The engine transformers, against what PyTorch allocates. The devices are made up."""

import csv
import itertools
import json
import os
import random
import statistics
import subprocess
from pathlib import Path

import pytest

from cli.fitting import ask, cpu, fit, gpu
from cli.harness import GIB, MIB, assert_has
from cli.model_files import write_safetensors
from cli.training import ORACLES, flags_of, read_lines, write_published_model

HEADING, *ROWS = read_lines(ORACLES / "pytorch_peaks.jsonl")
ROOMY = [gpu(index, 1 << 20) for index in range(8)]
CARD = [gpu(0, 24)]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    return lambda name: (
        folder / name if (folder / name).exists() else write_published_model(folder, name)
    )


def peak(berth, model, *flags):
    return fit(berth, model, ROOMY, *flags)["memory"]["total_bytes"]


def test_the_peaks_are_pytorchs(berth, published):
    assert len(ROWS) >= 200
    errors = []
    for row in ROWS:
        arguments = ["fit", published(row["model"]), "--from=-", "--json", *flags_of(row)]
        printed = berth.run(*arguments, stdin=json.dumps({"devices": ROOMY[:1]})).stdout
        (variant,) = json.loads(printed)["variants"]
        assert variant["accuracy"] == "verified", row
        errors.append(abs(variant["memory"]["total_bytes"] / row["peak_bytes"] - 1))
        assert errors[-1] < 0.05, row
    print(f"median {statistics.median(errors):.2%}, worst {max(errors):.2%}")
    assert statistics.median(errors) < 0.005


def record_again(tool, rows):
    command = [tool("pytorch") / "bin/python", "-B", ORACLES / "record_pytorch.py", "--rows"]
    return json.loads(subprocess.check_output([*command, *map(str, rows)]))


@pytest.mark.servers
def test_pytorch_still_gives_the_recorded_peaks(tool):
    """A row of each method, by the smallest models."""
    small = ("Llama-3.2-1B", "DistilBERT", "OLMoE-1B-7B")
    chosen = {row["train"]: index for index, row in enumerate(ROWS) if row["model"] in small}
    assert len(chosen) == 4
    peaks = record_again(tool, chosen.values())
    assert peaks == [pytest.approx(ROWS[row]["peak_bytes"], rel=0.005) for row in chosen.values()]


@pytest.mark.servers
def test_a_recorded_peak_does_not_depend_on_the_rows_before_it(tool):
    """bitsandbytes keeps its optimizers' settings in a singleton."""
    eight_bit = {
        (row["model"], row["train"]): index
        for index, row in enumerate(ROWS)
        if row["optimizer"] == "adamw_bnb_8bit"
    }
    adapters, with_embeddings = eight_bit["BERT-base", "lora"], eight_bit["DistilBERT", "full"]
    first, _, again = record_again(tool, [adapters, with_embeddings, adapters])
    assert first == again


@pytest.mark.servers
def test_the_real_trainer_has_the_same_peak_on_real_tensors(berth, tool, tmp_path):
    command = [
        tool("pytorch") / "bin/python",
        "-B",
        ORACLES / "real_trainer.py",
        tmp_path / "model",
    ]
    printed = subprocess.check_output(command, env=berth.environment | {"HF_HUB_OFFLINE": "1"})
    peaks = json.loads(printed.splitlines()[-1])
    for method in "full", "lora":
        flags = ["--train", method, "--batch=2", "--sequence=256", "--packed"]
        assert peak(berth, tmp_path / "model", *flags) == pytest.approx(peaks[method], rel=0.02)


def test_the_published_runs_on_a100s(berth, published):
    if "BERTH_A100_RUNS" not in os.environ:
        pytest.skip("BERTH_A100_RUNS does not name IBM's table of measured fine-tunes")
    names = {"Mistral": "Mistral-7B", "Mixtral": "Mixtral-8x7B", "Llama": "Llama-2-70B"}
    as_run = ["--sequence=4096", "--packed", "--gradient-checkpointing", "--dtype=bf16"]
    as_run += ["--optimizer=adamw_torch", "--lora-targets=q_proj,k_proj,v_proj,o_proj"]
    errors, reserves, wrongly_fitting = [], [], 0
    with Path(os.environ["BERTH_A100_RUNS"]).open() as file:
        runs = list(csv.DictReader(file, delimiter="\t"))
    for run in runs:
        model = published(names[run["model"].split("/")[1].split("-")[0]])
        flags = ["--train", run["method"], "--batch", run["batch"], "--count", run["gpus"]]
        variant = fit(berth, model, ROOMY, *flags, "--sharding=fsdp", *as_run)
        reserved = variant["placements"][0]["devices"][0]["bytes"]
        if run["allocated_bytes"] == "failed":
            wrongly_fitting += reserved <= 80 * GIB
            continue
        assert int(run["allocated_bytes"]) <= reserved <= 80 * GIB, run
        errors.append(abs(variant["memory"]["total_bytes"] / int(run["allocated_bytes"]) - 1))
        reserves.append(abs(reserved / (int(run["nvidia_smi_mib"]) * MIB) - 1))
    print(f"{len(errors)} runs: median {statistics.median(errors):.1%}, worst {max(errors):.1%}")
    print(f"reserve: median {statistics.median(reserves):.1%}; {wrongly_fitting} failed runs fit")
    assert statistics.median(errors) <= 0.10
    assert statistics.median(reserves) <= 0.20


def test_the_answer_has_the_parts_the_reserve_and_the_calls(berth, published):
    model = published("Llama-3.2-1B")
    variant = fit(berth, model, CARD, "--train=full")
    memory, (placement,) = variant["memory"], variant["placements"]
    weights = 2 * variant["model"]["parameters"]
    parts = {"weights_bytes": weights, "gradients_bytes": weights, "optimizer_bytes": 2 * weights}
    for key, size in parts.items():
        assert memory[key] == pytest.approx(size, rel=0.001)
    assert memory["total_bytes"] <= 4 * weights + memory["activations_bytes"]
    assert placement["devices"][0]["bytes"] > memory["total_bytes"] + 512 * MIB
    assert_has(variant["options"], {"engine": "transformers", "batch": 1, "sequence": 2048})
    assert_has(placement, {"tokens_per_second": None, "max_context": None, "argv": []})
    text = berth.run("fit", model, "--train=full", "--assume=RTX 4090").stdout
    assert "TrainingArguments(per_device_train_batch_size=1," in text
    assert "▞ gradients  ▓ optimizer" in text
    assert f"--batch {placement['max_batch']}," in text


def test_the_largest_batch_and_sequence_fit_and_no_larger_ones(berth, published):
    chance = random.Random(14)
    for name in "Qwen3-0.6B", "Gemma-3-1B", "Llama-3.2-1B", "GPT-2-medium":
        flags = ["--train", chance.choice(["full", "lora", "qlora"]), "--gradient-checkpointing"]
        model = published(name)
        variant = fit(berth, model, CARD, *flags, "--sequence=512")
        batch, sequence = (variant["placements"][0][key] for key in ("max_batch", "max_sequence"))
        fit(berth, model, CARD, *flags, "--sequence=512", "--batch", batch)
        fit(berth, model, CARD, *flags, "--sequence=512", "--batch", batch + 1, status=1)
        fit(berth, model, CARD, *flags, "--sequence", sequence)
        if sequence < variant["model"]["trained_context"]:
            fit(berth, model, CARD, *flags, "--sequence", sequence + 128, status=1)


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        (
            "Llama-3.2-1B",
            "--train full --batch 8 --sequence 768 --dtype bf16 --accumulation 2",
            ["--gradient-checkpointing", "--batch 4 --accumulation 4"],
        ),
        (
            "Qwen2.5-3B",
            "--train full --sequence 512",
            ["--optimizer adamw_bnb_8bit", "--train lora", "--train qlora", "--count 2"],
        ),
        ("Llama-2-70B", "--train lora", ["--count"]),
        (
            "Qwen3-8B",
            "--train qlora --sequence 32768",
            ["--gradient-checkpointing --sequence 4096"],
        ),
    ],
)
def test_a_no_lists_changes_that_fit_in_order(berth, published, name, flags, expected):
    cards = [gpu(index, 24) for index in range(16)]
    hints = fit(berth, published(name), cards, *flags.split(), status=1)["hints"]
    changes = [hint.removeprefix("with ").partition(" it fits")[0] for hint in hints]
    firsts = [next(n for n, change in enumerate(changes) if change.startswith(e)) for e in expected]
    assert firsts == sorted(firsts), hints
    for change in changes:
        words = [*flags.split(), *change.split(), "--end"]
        given = {a: b for a, b in itertools.pairwise(words) if a.startswith("--")}
        merged = [word for a, b in given.items() for word in ([a] if b[0] == "-" else [a, b])]
        fit(berth, published(name), cards, *merged)


def test_ddp_copies_the_gradients_and_fsdp_divides_all_but_the_activations(berth, published):
    model, flags = published("Llama-3.1-8B"), ["--train=full", "--sequence=128"]
    alone = fit(berth, model, ROOMY, *flags)["memory"]
    copied = peak(berth, model, *flags, "--count=4")
    assert copied == pytest.approx(alone["total_bytes"] + alone["gradients_bytes"], rel=0.001)
    sharded = fit(berth, model, ROOMY, *flags, "--count=4", "--sharding=fsdp")
    assert 0.25 < sharded["memory"]["total_bytes"] / alone["total_bytes"] < 0.35
    assert [len(each["devices"]) for each in sharded["placements"]] == [4]
    assert "no node has 4 GPUs" in fit(berth, model, CARD, *flags, "--count=4", status=1)["reason"]


def test_training_never_goes_to_the_cpu_and_inference_may(berth, published):
    model = published("Llama-3.2-1B")
    refusal = fit(berth, model, [cpu(512)], "--train=lora", status=1)
    assert refusal["reason"] == "there is no usable GPU, and berth does not plan training on a CPU"
    assert '--assume "RTX 4090"' in refusal["hints"][0]
    (placement,) = fit(berth, model, [cpu(512)], "--engine=transformers")["placements"]
    assert placement["strategy"] == "cpu"


def test_a_no_names_the_missing_attention_kernel(berth, published):
    def refusal(card, *flags):
        flags = ["--train=full", "--batch=64", f"--assume={card}", *flags]
        return berth.json("fit", published("Llama-3.2-1B"), *flags, status=1)["variants"][0]

    old, eager = refusal("T4"), refusal("RTX 4090", "--flash-attention=off")
    cause = "Tesla T4 has no fused attention kernel for bf16, which raises the peak to "
    raised = float(old["reason"].partition(cause)[2].partition(" TiB")[0]) * 1024 * GIB
    assert raised == pytest.approx(eager["memory"]["total_bytes"], rel=0.01)
    assert "kernel" not in refusal("RTX 4090")["reason"]
    assert "--dtype fp16" not in old["warnings"][0], "PyTorch refuses full training in fp16"


def test_a_need_reserves_what_fit_says(berth, user, published):
    flags = ["--model", published("Llama-3.2-1B"), "--train=lora", "--batch=2", "--count=2"]
    (placement,) = user.json("fit", *flags[1:])["variants"][0]["placements"]
    reserve = placement["devices"][0]["bytes"]
    leases = user.run("run", *flags, "--", berth.program, "leases", "--json").stdout
    promises = [part["promised_bytes"] for part in json.loads(leases)["leases"][0]["devices"]]
    assert promises.count(reserve) == 2
    user.submit(*flags, command=["true"])
    assert user.wait()[0]["reserved_vram_bytes"] == reserve
    assert "the command is missing" in user.run("run", *flags, status=125).stderr


def test_a_relative_is_sized_by_its_tensors_and_says_so(berth, published, tmp_path):
    relative = write_published_model(tmp_path, "Qwen3-0.6B", model_type="unheard_of")
    variant = fit(berth, relative, ROOMY, "--train=lora")
    assert variant["memory"]["total_bytes"] == peak(berth, published("Qwen3-0.6B"), "--train=lora")
    assert variant["accuracy"] == "approximate"
    assert "the same tensors as qwen3" in variant["assumptions"][0]
    stranger = write_published_model(tmp_path, "Phi-2", model_type="unheard_of")
    assert_has(
        fit(berth, stranger, ROOMY, "--train=lora", status=1),
        {"fits": None, "accuracy": "unknown", "memory": {"total_bytes": None}},
    )


def test_qlora_on_experts_warns_of_transformers_5_and_is_never_advised(berth, published):
    model = published("Mixtral-8x7B")
    (warning,) = fit(berth, model, ROOMY, "--train=qlora")["warnings"]
    assert "168 GiB" in warning
    hints = fit(berth, model, [gpu(0, 80)], "--train=lora", status=1)["hints"]
    assert hints
    assert not any("qlora" in hint for hint in hints)


def test_a_card_before_ampere_has_no_fused_attention_in_bf16(berth, published):
    def reserve(major, *flags):
        card = gpu(0, 80, compute_capability={"major": major, "minor": 5})
        variant = fit(berth, published("Qwen3-0.6B"), [card], "--train=lora", *flags)
        return variant["placements"][0]["devices"][0]["bytes"], len(variant["warnings"])

    assert reserve(7) == (reserve(8, "--flash-attention=off")[0], 1)
    assert reserve(7, "--dtype=fp16") == reserve(8)


def test_targets_that_name_nothing_are_passed_over_as_peft_does(berth, published):
    flags = [published("Phi-3-mini"), "--train=lora"]
    usual = fit(berth, flags[0], ROOMY, flags[1], "--lora-targets=q_proj,o_proj")
    assert usual["memory"]["total_bytes"] == peak(berth, *flags, "--lora-targets=o_proj")
    assert "'q_proj' matches no linear layer" in usual["warnings"][0]


def test_weights_that_the_config_does_not_describe_are_counted(berth, published, tmp_path):
    model = write_published_model(tmp_path, "Qwen3-0.6B")
    (model / "model.safetensors").rename(model / "text.safetensors")
    write_safetensors(model / "more.safetensors", {"talker.weight": ("BF16", [GIB // 2])})
    variant = fit(berth, model, ROOMY, "--train=lora")
    more = variant["memory"]["total_bytes"] - peak(berth, published("Qwen3-0.6B"), "--train=lora")
    assert (more, variant["accuracy"]) == (pytest.approx(GIB, rel=0.001), "approximate")


def test_inference_on_several_gpus_names_the_device_map(berth, published):
    variant = fit(
        berth, published("Llama-2-70B"), [gpu(0, 80), gpu(1, 80)], "--engine=transformers"
    )
    assert 'device_map="auto"' in variant["assumed_calls"][0]


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("Qwen3-0.6B", "--batch 4", "add --train"),
        ("Qwen3-0.6B", "--train lora --context 4096", "give --sequence and --batch"),
        ("Qwen3-0.6B", "--train lora --engine vllm", "are for transformers"),
        ("Qwen3-0.6B", "--train lora --lora-targets query", "layers are q_proj, k_proj"),
        ("Qwen3-0.6B", "--train lora --lora-rank 5000", "rank must be between 1 and 4096"),
        ("Qwen3-0.6B", "--train dora", "the known ones are full, lora, qlora"),
        ("Qwen3-0.6B", "--engine transformers --kv-type fp8", "no cache type 'fp8'"),
        ("Qwen3-0.6B", "--engine mlx", "which is for vllm"),
        ("RoBERTa-base", "--train full --sequence 513", "at most 512 tokens"),
    ],
)
def test_options_that_cannot_hold_are_refused(berth, published, name, flags, words):
    error = ask(berth, CARD, "fit", published(name), *flags.split(), status=2)["error"]
    assert words in f"{error['message']}; {error['hint']}"


def test_options_are_taken_as_people_write_them(berth, published):
    model = published("Qwen3-0.6B")
    plain = ["--train=qlora", "--lora-targets=q_proj,v_proj", "--dtype=fp32", "--sequence=4096"]
    typed = ["--train=QLoRA", "--lora-targets=Q_PROJ, v_proj\r", "--dtype=float32", "--sequence=4k"]
    assert peak(berth, model, *typed) == peak(berth, model, *plain)
