"""The engine vllm, against what vLLM's own planner answered. The devices are made up."""

import json
import os
import statistics
import subprocess

import pytest

from cli.fitting import ask, fit, gpu, value_of
from cli.harness import GIB
from cli.model_files import write_safetensors
from cli.training import ORACLES, read_lines

HEADING, *ROWS = read_lines(ORACLES / "vllm_plans.jsonl")
MODELS = {each["model"]: each for each in read_lines(ORACLES / "vllm_models.jsonl")}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Writes a model with its real tensors' names and shapes. The weights are a hole."""

    def write(name, without=(), **changes):
        folder = tmp_path_factory.mktemp("served")
        tensors = {
            tensor.format(layer): (kind, shape)
            for tensor, kind, shape, layers in MODELS[name]["tensors"]
            for layer in layers
        }
        write_safetensors(folder / "model.safetensors", tensors)
        config = {key: each for key, each in MODELS[name]["config"].items() if key not in without}
        (folder / "config.json").write_text(json.dumps(config | changes))
        return folder

    return write


def cards(total, count=1, capability=(9, 0), **facts):
    version = {"major": capability[0], "minor": capability[1]}
    return [gpu(index, total, compute_capability=version, **facts) for index in range(count)]


def variant_for(berth, model, row):
    """The cards have room for anything, so that every row has an answer."""
    room = {"available_bytes": 1 << 50}
    devices = cards(
        row["total_bytes"] / GIB, row["count"], row["capability"], name=row["card"], memory=room
    )
    flags = ["--context", row["length"] * row["parallel"], "--parallel", row["parallel"]]
    flags += ["--count", row["count"], "--kv-type", row["kv_type"], "--from=-", "--json"]
    done = berth.run("fit", model, *flags, stdin=json.dumps({"devices": devices}), status=None)
    assert done.returncode in (0, 1, 2)
    return json.loads(done.stdout)["variants"][0] if done.returncode == 0 else None


def test_weights_and_cache_are_vllms(berth, served):
    rows = [row for row in ROWS if "refusal" not in row]
    assert len({MODELS[row["model"]]["config"]["model_type"] for row in rows}) >= 25
    errors = {"weights_bytes": [], "cache_bytes": []}
    wrong = []
    for row in rows:
        variant = variant_for(berth, served(row["model"]), row)
        if row["model"] == "DeepSeek-V4" and row["capability"] < [9, 0]:
            # Its kernels declare 9.0, which vLLM does not check before it runs them.
            assert variant is None
            continue
        if variant is None:
            wrong.append(("refused", row))
            continue
        (placement,) = variant["placements"]
        if placement["argv"][3:-2] != row["flags"]:
            wrong.append((placement["argv"][3:], row))
        first = placement["devices"][0]
        sizes = {"weights_bytes": first["weights_bytes"], "cache_bytes": first["kv_cache_bytes"]}
        for key, size in sizes.items():
            errors[key].append(abs(size / row[key] - 1))
            if errors[key][-1] > 0.02:
                wrong.append((f"{key} is {size / row[key]:.3f} of vLLM's", row))
    for key, each in errors.items():
        print(f"{len(each)} {key}: median {statistics.median(each):.2%}, worst {max(each):.2%}")
    assert not wrong, "\n".join(map(str, wrong))


def test_no_command_is_one_that_vllm_refuses(berth, served):
    rows = [row for row in ROWS if "refusal" in row]
    assert len(rows) >= 30
    offered = []
    for row in rows:
        variant = variant_for(berth, served(row["model"]), row)
        if variant and not any("or older" in warning for warning in variant["warnings"]):
            offered.append(row)
    assert not offered, "\n".join(map(str, offered))


@pytest.mark.servers
def test_vllm_itself_takes_the_whole_command(berth, served, tools):
    if not (tools / "vllm").is_dir():
        pytest.skip("vLLM is not installed; ./dev oracles vllm does that")
    planner = [ORACLES / "in_vllm.sh", tools / "vllm", "vllm_planner.py"]
    model = served("Qwen3-30B-A3B-FP8")
    (placement,) = fit(berth, model, cards(16, 4, (8, 9)), "--context=8k")["placements"]
    card = os.environ | {"POSED_CARD": json.dumps(["Made-up GPU", [8, 9], 16 * GIB])}
    printed = subprocess.check_output([*planner, "4", *placement["argv"]], env=card)
    plan = json.loads(printed.splitlines()[-1])
    first = placement["devices"][0]
    assert first["weights_bytes"] == pytest.approx(plan["weights_bytes"], rel=0.02)
    assert first["kv_cache_bytes"] == pytest.approx(plan["cache_bytes"], rel=0.02)


@pytest.mark.parametrize(
    "name",
    ["Gemma-2-2B", "Gemma-3-27B", "Command-R7B", "Llama-4-Scout", "Kimi-Linear", "LFM2-1.2B"],
)
def test_a_config_need_not_name_its_layers(berth, served, name):
    """Published configs mostly do not, while the recorded ones do."""
    flags = [cards(4096), "--context=8k" if "2B" in name else "--context=32k"]
    changes = {"max_position_embeddings": 131072}
    named = fit(berth, served(name, **changes), *flags)
    unnamed = fit(berth, served(name, without=["layer_types"], **changes), *flags)
    assert unnamed["memory"] == named["memory"]


def test_the_share_may_pass_nine_tenths_and_a_split_keeps_room_outside_it(berth, served):
    """Qwen2.5-72B has run on two H100s at 0.95. Logs show up to 2.07 GiB outside the share."""
    (placement,) = fit(berth, served("Qwen2.5-72B"), cards(79.19, 2))["placements"]
    share = float(value_of(placement, "--gpu-memory-utilization"))
    assert 0.9 < share <= 0.95
    assert placement["devices"][0]["bytes"] - share * 79.19 * GIB > 2.07 * GIB


def test_cards_with_and_without_bfloat16_are_not_combined(berth, served):
    mixed = cards(24, 2, (8, 6))[:1] + cards(24, 2, (7, 5))[1:]
    assert fit(berth, served("Qwen3-8B"), mixed, "--count=2", status=1)["placements"] == []


def test_a_no_names_its_cause_and_its_cure(berth, served):
    model = served("Qwen3-8B")
    assert "must divide" in fit(berth, model, cards(24, 3), "--count=3", status=1)["reason"]
    hint = fit(berth, model, cards(12), status=1)["hints"][-1]
    assert fit(berth, model, cards(12), "--quant", hint.split("--quant ")[1])["fits"]
    hints = fit(berth, model, cards(24, 1, (7, 5)), "--kv-type=fp8", status=1)["hints"]
    assert hints[0].endswith("--kv-type fp8 needs compute capability 8.0 for this model")


def test_a_context_that_is_shared_out_thinly_gets_a_warning(berth, served):
    variant = fit(berth, served("Qwen3-8B"), cards(80), "--parallel=64", "--context=8k")
    assert "each has 128 tokens; --context 524288" in variant["warnings"][0]


def test_a_model_with_code_of_its_own_gets_a_warning(berth, served):
    model = served("Llama-3.2-1B", model_type="internlm2", auto_map={"AutoConfig": "own.Config"})
    variant = fit(berth, model, cards(24))
    assert "--trust-remote-code" in variant["warnings"][0]
    assert "--trust-remote-code" not in variant["placements"][0]["argv"]


def test_falcon_keeps_a_cache_of_16_bits(berth, served):
    """The figure is the planner's."""
    variant = fit(berth, served("Falcon-7B"), cards(80), "--kv-type=fp8", "--context=2048")
    assert variant["memory"]["kv_cache_bytes"] == 16777216


def test_a_v100_is_too_old(berth, served):
    variant = fit(berth, served("Llama-3.2-1B"), cards(32, capability=(7, 0)), status=1)
    assert "needs compute capability 7.5, though older releases ran" in json.dumps(variant)


@pytest.mark.parametrize(("version", "warns"), [("0.9.2", True), ("0.36.0", False), ("1.0", False)])
def test_an_older_installation_gets_a_warning(berth, served, version, warns):
    runtimes = [{"name": "vllm", "node": "box", "version": version}]
    answer = ask(berth, cards(24), "fit", served("Llama-3.2-1B"), runtimes=runtimes)
    assert (f"vLLM {version} is installed" in str(answer["variants"][0]["warnings"])) == warns


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("sentence_bert_config.json", {"max_seq_length": 256}),
        ("tokenizer_config.json", {"model_max_length": 256}),
    ],
)
def test_an_embedders_limit_may_stand_in_another_file(berth, tmp_path, file, content):
    config = {"model_type": "bert", "hidden_size": 384, "num_hidden_layers": 6}
    config |= {"num_attention_heads": 12, "max_position_embeddings": 512}
    config |= {"position_embedding_type": "absolute"}
    tensors = {"embeddings.word_embeddings.weight": ("F32", [30522, 384])}
    write_safetensors(tmp_path / "m/model.safetensors", tensors)
    (tmp_path / "m/config.json").write_text(json.dumps(config))
    (tmp_path / "m" / file).write_text(json.dumps(content))
    (placement,) = fit(berth, tmp_path / "m", cards(24))["placements"]
    assert value_of(placement, "--max-model-len") == "256"
