"""What each release promised: see tests/compat/README.md."""

import contextlib
import hashlib
import json
import re
import subprocess
from pathlib import Path

import pytest

from cli.harness import GIB, REPOSITORY, assert_has, gpus_of, write_program
from cli.model_files import write_model
from cli.nodes import configure, devices_on, nodes_of
from cli.nvidia import rtx_3090, rtx_4090, uuid
from cli.schemas import SCHEMAS
from cli.serving import serving
from cli.test_clusters import Kubectl, row
from cli.test_lease_store import live_file

RELEASES = sorted(path.parent for path in REPOSITORY.glob("tests/compat/*/SHA256SUMS"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def arguments(release, tmp_path):
    return release, write_model(tmp_path / "model.gguf"), tmp_path / "scratch"


def test_there_is_a_release():
    assert RELEASES


def test_nothing_was_edited(release):
    files = {path for path in release.rglob("*") if path.is_file()} - {release / "SHA256SUMS"}
    sums = {
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(release)}"
        for path in files
    }
    assert sums == set((release / "SHA256SUMS").read_text().splitlines())


@pytest.mark.parametrize("language", ["cpp", "c"])
def test_its_programs_work(berth, build, release, arguments, language):
    berth.run(*arguments, program=build / f"bin/berth_compat_{language}_{release.name}")


def test_its_script_works(python, release, arguments):
    python.run(release / "script.py", *arguments)


def test_the_c_library_exports_what_was_released_and_no_more(build):
    library = build / "lib/libberth-c.so"
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    exported = {line.split()[-1] for line in listing.splitlines() if " A " not in line}
    released = [set((release / "symbols.txt").read_text().split()) for release in RELEASES]
    assert exported >= set.union(*released)
    # A released node never gains a function.
    nodes = {symbol.rpartition("@")[2] for symbol in set.union(*released)}
    assert {each for each in exported if each.rpartition("@")[2] in nodes} == set.union(*released)
    header = (REPOSITORY / "include/berth/berth.h").read_text()
    declared = set(re.findall(r"^BERTH_API .*?(\w+)\(", header, re.M))
    assert declared == {symbol.partition("@")[0] for symbol in exported}
    assert "[libberth-c.so.1]" in subprocess.check_output(["readelf", "-d", library], text=True)


def test_its_flags_are_still_there(berth, release):
    for command, *flags in map(str.split, (release / "flags.txt").read_text().splitlines()):
        assert set(flags) <= set(berth.run(command, "--help").stdout.split()), command


def promises(schema, path=""):
    """Each key's place with its type, each key that is always there, and each known value."""
    for key, value in schema.items():
        if isinstance(value, dict):
            yield from promises(value, f"{path}/{key}")
        elif key in ("required", "examples"):
            yield from (f"{path}/{key}/{each}" for each in value)
        elif key not in ("description", "title"):
            yield f"{path}/{key}={value}"


def test_the_schemas_have_only_grown(release):
    for old in (release / "schemas").iterdir():
        then, now = (json.loads(path.read_text()) for path in (old, SCHEMAS / old.name))
        assert not set(promises(then)) - set(promises(now)), old.name


def test_its_inventory_opens_whole(berth, release):
    saved = release / "inventory.json"
    assert_has(berth.json("list", "--from", saved), json.loads(saved.read_text()))


def reported_facts(device):
    """Not those of a rule or the catalog, which a later release may correct."""
    for path, source in device["sources"].items():
        if source not in ("derived", "catalog"):
            group, _, key = path.rpartition(".")
            yield device["id"], path, json.dumps((device[group] if group else device)[key])


def test_its_capture_opens_whole(berth, release):
    then = json.loads((release / "inventory.json").read_text())
    now = berth.json("list", "--root", release / "capture")
    old, new = (
        {fact for device in each["devices"] for fact in reported_facts(device)}
        for each in (then, now)
    )
    assert old
    assert not old - new
    assert_has(now["runtimes"], then["runtimes"])


def test_its_leases_are_honoured(berth, drivers, release):
    drivers.install(rtx_3090(1), rtx_4090(2))
    store = Path(berth.environment["BERTH_STATE_DIR"])
    store.mkdir()
    with contextlib.ExitStack() as holders:
        for record in (release / "leases").iterdir():
            holders.enter_context(live_file(store / record.name, record.read_bytes()))
        inventory = berth.json("list")
        berth.run("run", "--only", uuid(2), "--vram=20GiB", "--wait=0", "--", "x", status=125)
    holder = {"label": "fine-tune", "state": "held", "devices": [{"promised_bytes": 10 * GIB}]}
    assert_has(inventory["leases"], [holder, {"label": "sweep", "devices": []}])
    assert gpus_of(inventory)[1]["memory"]["leased_bytes"] == 10 * GIB


def test_its_config_opens_whole(berth, release, tmp_path, closed_port):
    Kubectl(tmp_path)
    rows = [row("n1", "gpu:a100:1"), row("n2", "gpu:1"), row("n3", "gpu:1")]
    write_program(tmp_path / "bin/sinfo", "\n".join(["#!/bin/sh", *rows]))
    with serving(berth, "--assume=RTX 3090", BERTH_TOKEN="made-up") as server:
        config = (release / "config.toml").read_text().replace("7461", str(closed_port))
        configure(berth, config.replace("http://127.0.0.1:7460", server.url))
        fleet = berth.json("fleet", "--timeout=60")
        job = ("run", "--location=network", "--timeout=60", "--dry-run")
        on_slurm = berth.run(*job, "--only=n1/", "--", "x").stdout
        on_kubernetes = berth.run(*job, "--only=t4/", "--image=i", "--", "x").stdout
    cards = {name: devices_on(fleet, name)[0] for name in ("box", "n1", "n2", "n3", "t4")}
    assert "3090" in cards["box"]["name"]
    assert "absent" in nodes_of(fleet)["secure"]["status_reason"]
    assert cards["n1"]["memory"]["total_bytes"] == 80 * GIB
    assert "A6000" in cards["n2"]["name"]
    assert "4090" in cards["n3"]["name"]
    assert "--account=lab" in on_slurm
    assert "--namespace=jobs" in (tmp_path / "calls").read_text()
    assert "tolerations" in on_kubernetes


@pytest.mark.parametrize(
    "later", ['{"schema": 2, "devices": [{"key": "a"}]}', '{"schema": 2, "nodes": []}']
)
def test_a_later_inventory_is_refused_as_such(berth, later):
    assert "reads only schema 1" in berth.run("list", "--from=-", stdin=later, status=2).stderr


def test_a_later_capture_is_refused_as_such(berth, tmp_path):
    (tmp_path / "answers").mkdir()
    (tmp_path / "answers/nvml.json").write_text("[]")
    (tmp_path / "berth-capture.json").write_text('{"format": 2}')
    assert "reads only format 1" in berth.run("list", "--root", tmp_path, status=2).stderr
