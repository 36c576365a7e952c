"""The files in schemas/, against real output."""

import json
import re
import subprocess

import jsonschema
import pytest

from cli import architectures
from cli.fitting import ask, cpu, gpu
from cli.harness import GIB, MACHINES, MIB, REPOSITORY, http_server, wait_until, write_program
from cli.hub import Hub
from cli.jobs import HOLD
from cli.model_files import write_checkpoint, write_model
from cli.nvidia import a100_in_slices, rtx_4090, uuid
from cli.schemas import SCHEMAS, strict_schema, validate
from cli.serving import serving, workstation
from cli.submitting import GPU_JOB, Submitter, install_cards
from cli.test_bench import BRIEFLY, small_card
from cli.test_clusters import KUBERNETES, SLURM, Kubectl, row
from cli.test_model_kinds import write_adapter
from cli.test_runtimes import make_environment, torch
from cli.training import write_published_model

FILES = {path.name.removesuffix(".schema.json"): path for path in SCHEMAS.iterdir()}
# A lease comes from the C and Python interfaces, whose tests validate it.
PRINTED = sorted(FILES.keys() - {"definitions", "lease"})
ASSUMED = ["--assume", "2x RTX 4090"]
FAULTY = ["--root", MACHINES / "container-without-drivers"]


def published(name):
    """A validator as a user would make it, which follows the references from file to file."""
    schema = json.loads(FILES[name].read_text())
    resolver = jsonschema.RefResolver(FILES[name].as_uri(), schema)
    return jsonschema.Draft202012Validator(schema, resolver=resolver)


def of_made_up_machines(berth, folder):
    for machine in sorted(path.parent for path in MACHINES.glob("*/expected.json")):
        yield "inventory", berth.json("list", "--root", machine)
        yield "device", berth.json("show", "--root", machine)
    yield "doctor", berth.json("doctor", *FAULTY, status=1)
    yield "leases", berth.json("leases", *FAULTY)
    yield "topology", berth.json("topology", *FAULTY)
    yield "resolution", berth.json("resolve", *FAULTY, "--vram=1GiB", status=1)
    yield "inventory", berth.json("capture", folder / "capture")
    yield "completions", berth.json("completions", "bash")
    yield "inventory", berth.json("top", *ASSUMED)


def of_saved_inventories(berth):
    """With the facts that only another system gives, or only some hosts."""
    rare = gpu(
        0,
        8,
        luid="00000000a1b2c3d4",
        memory={"max_allocation_bytes": GIB},
        metrics={"memory_clock_mhz": 405},
        errors={"xids": [{"code": 31, "count": 2, "last_at": "2026-01-02T03:04:05Z"}]},
    )
    yield "inventory", ask(berth, [rare, cpu(8, cpu={"quota": 1.5}), {"id": "bare"}], "list")
    yield "inventory", berth.json("list", "--from", "-", stdin=json.dumps(workstation()))
    yield "resolution", ask(berth, [gpu(0, 23.9)], "resolve", "--vram=24GiB", status=1)


def of_runtimes(berth, folder):
    models = json.dumps({"models": [{"name": "small:1b", "size": 1000}]})
    replies = {"/api/version": '{"version": "0.24.0"}', "/api/tags": models, "/api/ps": models}
    python = make_environment(folder / "venv", torch("2.5.1", cuda="12.4"))
    with http_server(replies) as address:
        yield "inventory", berth.json("list", OLLAMA_HOST=address, VIRTUAL_ENV=python)


def of_cards_and_their_jobs(berth, drivers, jobs):
    in_use = rtx_4090(2, processes=f"1 {MIB}", clock_reasons=0x20, slowdown=90, shutdown=95)
    narrow = rtx_4090(1, link_width=4, max_link_width=16, cpus="0 1", numa_nodes=0)
    narrow["nvlinks"] = in_use["pci"]
    exclusive = rtx_4090(4, compute_mode=3, ecc=1, lifetime_uncorrected=2, remap_pending=1)
    drivers.install(narrow, in_use, exclusive, *a100_in_slices(3))
    divides_its_lease = [berth.program, "run", "--vram=1GiB", "--", *HOLD]
    jobs.hold("--vram=20GiB", "--only", uuid(1), "--label=fine-tune", command=divides_its_lease)
    jobs.queue("--vram=20GiB", "--only", uuid(1))
    yield "leases", berth.json("leases")
    yield "topology", berth.json("topology")
    yield "inventory", berth.json("list", CUDA_VISIBLE_DEVICES=uuid(1))
    yield "doctor", berth.json("doctor", status=1)
    yield "resolution", berth.json("resolve", "--vram=10GiB")
    yield "resolution", berth.json("check", "--vram=30GiB", status=1)
    yield "dispatch", dry_run(berth, "--vram=1GiB")
    refused = berth.run("run", "--json", "--vram=1TiB", "--", "x", status=125)
    yield "error", json.loads(refused.stdout)


def of_submitted_jobs(berth, drivers, user):
    install_cards(drivers, berth, user.home / "allocations")
    script = f"case $0 in 1) {GPU_JOB} 1024 measured ;; 2) echo boom; exit 1 ;; *) sleep 99; esac"
    flags = ["--label=grid", "--each=n=1..5", "--", "sh", "-c", script, "{n}"]
    yield "jobs", user.json("submit", *flags, BERTH_LEASE="none")
    yield "jobs", user.json("wait", "1.1")
    wait_until(lambda: user.states("1.4") == ["running"], "the fourth job")
    yield "jobs", user.json("jobs")
    yield "leases", user.json("leases")
    yield "jobs", user.json("cancel", "grid")
    # of_other_nodes() has left a stand-in sinfo.
    write_program(user.home / "bin/sbatch", "#!/bin/sh\necho 7")
    yield "jobs", user.json("submit", "--node=slurm:", "--", "x")


def of_models(berth, folder):
    experts = architectures.qwen3moe().write(folder / "experts")
    for devices in [gpu(0, 12), gpu(1, 12)], [gpu(0, 12)], [gpu(0, 1.8)], [gpu(0, 24)]:
        yield "fit", ask(berth, [*devices, cpu(32)], "fit", experts)
    yield "fit", ask(berth, [gpu(0, 24, available=2)], "fit", experts, status=1)
    unread = gpu(0, 24, memory={"available_bytes": None})
    yield "fit", ask(berth, [unread], "fit", experts, status=1)
    yield "fit", berth.json("fit", write_checkpoint(folder / "checkpoint"), *ASSUMED)
    yield "fit", berth.json("fit", experts, *FAULTY, "--context=1048576", status=1)
    with Hub(folder / "hub").running() as hub:
        write_model(hub.main.with_name("v2") / "m-Q8_0.gguf")
        yield "fit", berth.json("fit", "hf:org/model@v2:Q8_0", *ASSUMED, HF_ENDPOINT=hub.url)
    adapter = write_adapter(folder / "adapter", write_published_model(folder, "Qwen3-0.6B"))
    yield "fit", berth.json("fit", adapter, "--train=lora", "--lora-targets=q_proj", *ASSUMED)
    yield "fit", berth.json("fit", *ASSUMED)
    yield "resolution", berth.json("resolve", "--model", experts, *ASSUMED)
    yield "error", berth.json("fit", folder / "absent.gguf", status=2)


def of_kernels(berth, drivers):
    yield "tuning", berth.json("tune", *ASSUMED, "--elements=1000000", "--data-bytes=100GiB")
    yield "tuning", berth.json("tune", *ASSUMED, "--threads=4096", status=1)
    drivers.install(small_card(9))
    yield "bench", berth.json("bench", uuid(9), *BRIEFLY, "--no-keep")
    yield "bench", berth.json("bench", uuid(9), *BRIEFLY)
    yield "device", berth.json("show", uuid(9))


def of_other_nodes(berth, folder, closed_port):
    Kubectl(folder)
    yield "dispatch", dry_run(berth, *KUBERNETES, "--location=network", "--image=i", "--vram=1G")
    write_program(folder / "bin/sinfo", "#!/bin/sh\n" + row("n1", "gpu:t4:1"))
    yield "dispatch", dry_run(berth, *SLURM, "--location=network", "--vram=1G")
    offline = f"--node=http://127.0.0.1:{closed_port}"
    with serving(berth, *ASSUMED, "--name=far") as server:
        yield "inventory", server.json("/v1/inventory")
        yield "resolution", server.json("/v1/resolve?vram=8GiB")
        yield "error", server.json("/v1/resolve?vram=many", 400)
        yield "inventory", berth.json("fleet", "--node", server.url, offline, *KUBERNETES)
    yield "serve", start_of_serve(berth)


def dry_run(berth, *flags):
    return json.loads(berth.run("run", "--dry-run", "--json", *flags, "--", "x").stdout)


def start_of_serve(berth):
    command = [berth.program, "serve", "--json", "--listen=127.0.0.1:0", *ASSUMED]
    with subprocess.Popen(command, env=berth.environment, stdout=subprocess.PIPE) as process:
        printed = process.stdout.readline()
        process.terminate()
        return json.loads(printed + process.stdout.read())


def properties_in(schema, path):
    """Each property's path, and its identity, which is the same wherever it is referred to."""
    for key, each in schema.get("properties", {}).items():
        yield (id(schema), key), f"{path}.{key}"
        yield from properties_in(each, f"{path}.{key}")
    for each in [schema.get("items", {}), *schema.get("anyOf", [])]:
        if each:
            yield from properties_in(each, path)


def objects_in(value, schema):
    """Each object of a document that has properties, with its schema."""
    for choice in schema.get("anyOf", []):
        yield from objects_in(value, choice)
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item, schema["items"])
    elif isinstance(value, dict) and "properties" in schema:
        yield value, schema
        for key, member in value.items():
            yield from objects_in(member, schema["properties"][key])


def test_real_output_meets_the_schemas_and_fills_them(berth, drivers, jobs, tmp_path, closed_port):
    user = Submitter(berth, tmp_path)
    outputs = [
        *of_made_up_machines(berth, tmp_path),
        *of_saved_inventories(berth),
        *of_runtimes(berth, tmp_path),
        *of_models(berth, tmp_path),
        *of_other_nodes(berth, tmp_path, closed_port),
        *of_kernels(berth, drivers),
        *of_submitted_jobs(berth, drivers, user),
        *of_cards_and_their_jobs(berth, drivers, jobs),
    ]
    filled, optional, left_out = set(), set(), set()
    for name, document in outputs:
        validate(name, document)
        published(name).validate(document)
        for members, schema in objects_in(document, strict_schema(name)):
            keys = schema["properties"].keys()
            filled |= {(id(schema), key) for key in members if members[key] not in (None, [], {})}
            optional |= {(id(schema), key) for key in keys - schema["required"]}
            left_out |= {(id(schema), key) for key in keys - members.keys()}

    paths = dict(each for name in PRINTED for each in properties_in(strict_schema(name), name))
    never_filled = sorted(paths[each] for each in paths.keys() - filled)
    assert not never_filled, f"no output had a value for {never_filled}"
    never_left_out = sorted(paths[each] for each in optional - left_out)
    assert not never_left_out, f"every output had {never_left_out}, which are not required"


def test_the_generated_files_are_up_to_date(build, tmp_path):
    subprocess.run([build / "bin/berth_generate", tmp_path], check=True)
    generated = {path.relative_to(tmp_path): path.read_text() for path in tmp_path.rglob("*.*")}
    stale = [
        str(path)
        for path, content in generated.items()
        if not (REPOSITORY / path).exists() or (REPOSITORY / path).read_text() != content
    ]
    assert not stale, f"run `./dev generate` to update {stale}"
    assert {path.relative_to(REPOSITORY) for path in FILES.values()} <= generated.keys()


@pytest.mark.parametrize("name", sorted(FILES))
def test_every_key_is_described_in_a_sentence(name):
    described = []

    def check(schema):
        for key, member in schema.get("properties", {}).items():
            assert member.get("description", "").endswith("."), key
            described.append(key)
        return schema

    json.loads(FILES[name].read_text(), object_hook=check)
    assert described


@pytest.mark.parametrize("name", sorted(FILES))
def test_each_file_is_a_schema_whose_references_resolve(name):
    jsonschema.Draft202012Validator.check_schema(json.loads(FILES[name].read_text()))
    jsonschema.Draft202012Validator.check_schema(strict_schema(name))
    assert not re.search(r'"enum"|"additionalProperties": false', FILES[name].read_text())


@pytest.mark.parametrize(
    ("before", "after", "complaint"),
    [
        ('"schema": 1', '"schema": 1, "novel": 0', "'novel' was unexpected"),
        ('"free_bytes"', '"novel": 0, "free_bytes"', "'novel' was unexpected"),
        ('"type": "gpu"', '"type": "novel"', "'novel' is not one of"),
        ('"accelerators": ["cuda"', '"accelerators": ["novel"', "'novel' is not one of"),
        ('"ordinals": {', '"ordinals": {"novel": 0, ', "'novel' is not one of"),
        ('"catalog"', '"novel"', "'novel' is not one of"),
    ],
)
def test_additions_pass_a_reader_and_fail_the_tests(berth, before, after, complaint):
    text = json.dumps(berth.json("resolve", "--assume=RTX 4090"))
    later = json.loads(text.replace(before, after, 1))
    published("resolution").validate(later)
    with pytest.raises(AssertionError, match=complaint):
        validate("resolution", later)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('"schema": 1', '"schema": 2'),
        ('"free_bytes"', '"renamed_bytes"'),
        ('"leased_bytes": 0', '"leased_bytes": "0"'),
        ('"accelerators": ["cuda"', '"accelerators": [null'),
    ],
)
def test_breaking_changes_fail_both(berth, before, after):
    text = json.dumps(berth.json("list", "--assume=RTX 4090"))
    broken = json.loads(text.replace(before, after, 1))
    assert not published("inventory").is_valid(broken)
    with pytest.raises(AssertionError, match=r"inventory\.schema\.json"):
        validate("inventory", broken)


def test_the_names_that_the_command_takes_are_the_known_ones(berth):
    device = strict_schema("device", "/$defs/device")["properties"]
    known = {
        "--accelerator": device["accelerators"]["items"]["examples"],
        "--capability": device["capabilities"]["items"]["examples"],
        "--feature": device["features"]["properties"],
        "--engine": strict_schema("fit", "/$defs/options")["properties"]["engine"]["examples"],
    }
    for flag, names in known.items():
        message = berth.json("resolve", flag, "novel", status=2)["error"]["message"]
        assert message.endswith("the known ones are " + ", ".join(names))
