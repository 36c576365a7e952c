"""`berth fit` with no model."""

import csv
import hashlib
import json
import shlex

import pytest

from cli.fitting import ask, cpu, fit, gpu
from cli.harness import GIB, MIB, REPOSITORY, write_tree
from cli.model_files import gguf_bytes, write_checkpoint, write_model
from cli.test_quant import RECORDS, loaded_twice, write_recorded

COMMIT = "c" * 40


def rows_of(name):
    lines = (REPOSITORY / "data" / name).read_text().splitlines()
    return list(csv.DictReader(line for line in lines if not line.startswith("#")))


def listed(berth, devices, *options, status=0):
    variants = ask(berth, devices, "fit", *options, status=status)["variants"]
    return {each["model"]["reference"]: each for each in variants}


@pytest.fixture
def stores(berth, tmp_path):
    """Empty stores, in place of any that the machine has."""
    berth.environment["OLLAMA_MODELS"] = str(tmp_path / "ollama")
    berth.environment["HF_HUB_CACHE"] = str(tmp_path / "hub")
    return tmp_path


pytestmark = pytest.mark.usefixtures("stores")


def pull(stores, name, **options):
    digest = hashlib.sha256(name.encode()).hexdigest()
    blob = write_model(stores / f"ollama/blobs/sha256-{digest}", **options)
    layer = {"mediaType": "application/vnd.ollama.image.model", "digest": f"sha256:{digest}"}
    write_tree(stores / "ollama/manifests", {name: json.dumps({"layers": [layer]})})
    return blob


def snapshot(stores, repository):
    folder = stores / "hub" / f"models--{repository.replace('/', '--')}"
    write_tree(folder, {"refs/main": COMMIT, f"snapshots/{COMMIT}/README.md": ""})
    return folder / "snapshots" / COMMIT


def test_each_shape_gives_the_published_count_of_parameters(berth):
    found, rows = listed(berth, [gpu(0, 4096)]), rows_of("models.csv")
    sources = {row["key"] for row in rows_of("sources.csv")}
    assert len(found) == len(rows) >= 60
    # The Hub also counts an encoder for images, and the layers that draft tokens.
    has_more = ("gemma", "Llama-4", "Small", "Qwen3.", "-Next-", "GLM", "V3.1", "R1-0528,")
    for row in rows:
        share = found[f"hf:{row['name']}"]["model"]["parameters"] / int(row["parameters"])
        least = 0.82 if any(part in row["name"] + "," for part in has_more) else 0.999
        assert least < share < 1.001, row["name"]
        assert set(row["source"].split(";")) <= sources


@pytest.mark.parametrize("size", [6, 24, 80])
def test_the_sizes_are_those_that_llama_quantize_gave(berth, size):
    found = listed(berth, [gpu(0, size), cpu(1024)])
    for name, record in RECORDS.items():
        variant = found[f"hf:{name}"]
        mix = variant["options"]["quant"]
        in_file = variant["memory"]["weights_bytes"] / MIB - loaded_twice(record, mix)
        assert in_file == pytest.approx(record["mebibytes"][mix], rel=0.002), name


@pytest.mark.parametrize(
    ("devices", "mix", "strategy"),
    [
        ([gpu(0, 12), cpu(64)], "Q8_0", "one_gpu"),
        ([gpu(0, 8), cpu(64)], "Q6_K", "one_gpu"),
        ([gpu(0, 5.2), cpu(64)], "Q3_K_M", "one_gpu"),
        ([gpu(0, 6), gpu(1, 6)], "Q8_0", "split"),
        ([gpu(0, 3), cpu(64)], "Q4_K_M", "layers_on_cpu"),
        ([cpu(64)], "Q4_K_M", "cpu"),
        ([cpu(64, 5.3)], "Q3_K_M", "cpu"),
    ],
)
def test_a_row_says_what_the_details_do(berth, tmp_path, devices, mix, strategy):
    row = listed(berth, devices)["hf:Qwen/Qwen3-8B"]
    assert (row["options"]["quant"], row["placements"][0]["strategy"]) == (mix, strategy)
    details = fit(berth, write_recorded(tmp_path / "model"), devices, "--quant", mix)
    assert row["placements"] == details["placements"][:1]
    assert row["memory"] == details["memory"]


def test_those_on_the_gpu_come_first_and_then_the_largest(berth):
    variants = list(listed(berth, [gpu(0, 16), cpu(64)]).values())
    groups = {"one_gpu": 0, "experts_on_cpu": 1, "layers_on_cpu": 2, "cpu": 2}
    order = [
        (groups[each["placements"][0]["strategy"]], -each["model"]["parameters"])
        for each in variants
    ]
    assert order == sorted(order)
    assert {group for group, _ in order} == {0, 1, 2}
    assert all(each["fits"] and not each["placements"][0]["argv"] for each in variants)


def test_it_goes_by_the_memory_that_is_available_now(berth):
    found = listed(berth, [gpu(0, 80, 4)])
    assert max(each["placements"][0]["devices"][0]["bytes"] for each in found.values()) < 4 * GIB
    assert listed(berth, [gpu(0, 80, 0.5)], status=1) == {}


def test_the_context_and_the_cache_are_heeded(berth):
    name, devices = "hf:meta-llama/Llama-3.1-8B-Instruct", [gpu(0, 16)]
    assert name not in listed(berth, devices, "--context", "128k")
    found = listed(berth, devices, "--context", "128k", "--kv-type", "q4_0")
    assert found[name]["placements"][0]["max_context"] == 131072
    assert "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct" not in found, "it was trained for 8k"
    assert listed(berth, devices, "--kv-type", "fp16") == listed(berth, devices)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--train", "lora", "--context", "512", "--batch", "2"), "MODEL for --train, --batch"),
        (("--quant", "Q4_0"), "needs a MODEL for --quant"),
        (("--count", "2"), "needs a MODEL for --count"),
        (("--kv-type", "fp8"), "no cache type"),
        (("--context", "2", "--parallel", "4"), "the context must be"),
    ],
)
def test_other_options_are_refused(berth, options, words):
    assert words in ask(berth, [gpu(0, 24)], "fit", *options, status=2)["error"]["message"]


def test_the_models_on_this_disk_come_first_under_names_that_fit_takes(berth, stores):
    pull(stores, "registry.ollama.ai/library/tiny/1b")
    pull(stores, "registry.ollama.ai/ada/tiny/latest")
    pull(stores, "hf.co/org/repo/Q8_0")
    for kind in ("Q4_0", "Q8_0"):
        write_model(snapshot(stores, "org/tiny-GGUF") / f"tiny-{kind}.gguf", kind)
    write_checkpoint(snapshot(stores, "org/tiny--a"))
    write_model(snapshot(stores, "org/plain") / "model.gguf")
    names = {"ollama:tiny:1b", "ollama:ada/tiny:latest", "ollama:hf.co/org/repo:Q8_0"}
    names |= {"hf:org/tiny-GGUF:Q8_0", "hf:org/tiny--a", "hf:org/plain:model.gguf"}

    devices = [gpu(0, 24, compute_capability={"major": 8, "minor": 9}), cpu(64)]
    found = listed(berth, devices)
    assert set(list(found)[:6]) == names
    assert found["hf:org/tiny-GGUF:Q8_0"]["memory"]["weights_bytes"] == gguf_bytes("Q8_0")
    berth.environment["HF_HUB_OFFLINE"] = "1"
    for name in names:
        assert fit(berth, name, devices)["placements"][0] == found[name]["placements"][0]


def test_what_cannot_be_read_is_left_out_quietly(berth, stores):
    pull(stores, "registry.ollama.ai/library/cut/latest").write_bytes(b"GGUF")
    pull(stores, "registry.ollama.ai/library/embed/latest", metadata={"llama.pooling_type": 1})
    snapshot(stores, "org/only-a-tokenizer")
    answer = ask(berth, [gpu(0, 24)], "fit")
    assert all(each["options"]["quant"] for each in answer["variants"])
    left_out = [each["message"].split()[0] for each in answer["diagnostics"]]
    assert left_out == ["ollama:cut:latest", "hf:org/only-a-tokenizer"]
    assert berth.run("fit", "--assume", "RTX 4090").stderr == ""


def test_the_last_line_gives_the_details_of_the_first(berth, stores):
    asked = ("fit", "--assume", "2x RTX 3090", "--context", "512")
    lines = berth.run(*asked).stdout.splitlines()
    name, mix, *_ = lines[1].split()
    assert lines[-1].startswith(f"  berth fit {name} --quant {mix} --context 512 --assume '2x")
    assert "Yes: it fits" in berth.run(*shlex.split(lines[-1])[1:], HF_HUB_OFFLINE="1").stdout

    pull(stores, "registry.ollama.ai/library/tiny/1b")
    lines = berth.run(*asked).stdout.splitlines()
    assert lines[0].startswith("ON THIS DISK")
    assert "Yes: it fits" in berth.run(*shlex.split(lines[-1])[1:]).stdout


def test_the_table_fits_a_screen_unless_all_are_asked_for(berth):
    asked = ("fit", "--assume", "RTX 4090", "--assume-ram", "64GiB")
    short = berth.run(*asked, COLUMNS="80").stdout
    assert len(short.splitlines()) <= 24
    assert "cuda:0 + cpu" in short
    assert berth.run(*asked, "--all").stdout.count("cuda:0") == len(berth.json(*asked)["variants"])


def test_an_integrated_gpu_does_not_displace_the_card_beside_it(berth):
    def mixes(*more):
        answer = berth.json("fit", "--assume", "RTX 4060 Laptop", "--assume-ram", "32GiB", *more)
        return [
            (each["options"]["quant"], each["placements"][0]["devices"][0]["id"])
            for each in answer["variants"]
        ]

    assert mixes("--assume", "780M") == mixes()


def test_unknown_memory_gives_no_verdict(berth):
    assert berth.run("fit", "--assume", "Apple M2", status=1).stdout.startswith("Unknown")
    assert berth.run("fit", "--assume", "T4", "--context=8M", status=1).stdout.startswith("No")


def test_a_name_without_its_publisher_gets_it_as_a_hint(berth):
    assert berth.json("fit", "qwen3-8b", status=2)["error"]["hint"].endswith("hf:Qwen/Qwen3-8B?")


@pytest.mark.parametrize(("command", "status"), [("run", 125), ("submit", 2)])
def test_a_file_that_is_yet_to_be_made_cannot_be_run(berth, command, status):
    done = berth.run(command, "--model", "Qwen/Qwen3-0.6B", "--quant", "Q4_K_M", status=status)
    assert "the command is missing" in done.stderr


def test_python_gets_the_same_list(berth, python, stores):
    python.environment |= {key: berth.environment[key] for key in ("OLLAMA_MODELS", "HF_HUB_CACHE")}
    code = "print(json.dumps(berth.fit(assume='RTX 4090', context=8192).to_dict()['variants']))"
    expected = berth.json("fit", "--assume", "RTX 4090", "--context", 8192)["variants"]
    assert json.loads(python.script(code)) == expected
