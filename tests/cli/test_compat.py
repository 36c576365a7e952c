"""What each release promised: see tests/compat/README.md."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from cli.harness import GIB, REPOSITORY, assert_has, gpus_of, wait_until, write_program
from cli.model_files import write_model
from cli.nodes import configure, devices_on, nodes_of
from cli.nvidia import rtx_3090, rtx_4090, uuid
from cli.schemas import SCHEMAS
from cli.serving import serving
from cli.test_clusters import Kubectl, row
from cli.test_lease_store import live_file
from cli.training import write_published_model

RELEASES = sorted(path.parent for path in REPOSITORY.glob("tests/compat/*/SHA256SUMS"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


since_0_2_0 = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)


@pytest.fixture
def arguments(request, release, tmp_path):
    """A program's arguments. It also sets up what the program's first lines ask for."""
    first = release, write_model(tmp_path / "model.gguf"), tmp_path / "scratch"
    if release.name == "0.1.0":
        return first
    request.getfixturevalue("user")
    Kubectl(tmp_path)
    return *first, write_published_model(tmp_path, "Llama-3.2-1B")


def test_the_releases_are_found():
    assert [release.name for release in RELEASES[:2]] == ["0.1.0", "0.2.0"]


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
        listed = re.findall(r"^  (--[a-z-]+)", berth.run(command, "--help").stdout, re.M)
        assert not set(flags) - set(listed), command


@since_0_2_0
def test_its_routes_still_answer(berth, release):
    with serving(berth, "--from", release / "inventory.json") as server:
        for line in (release / "routes.txt").read_text().splitlines():
            method, path, media_type, *keys = line.split()
            reply = server.request(path, method, '{"vram": "1GiB"}' if method == "POST" else None)
            assert (reply.status, reply.headers.get_content_type()) == (200, media_type), path
            assert all(key in json.loads(reply.text) for key in keys), path


def metrics_in(text):
    """Each metric's name, with a set that holds its type and the names of its labels."""
    metrics = {name: {kind} for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", text, re.M)}
    for name, labels in re.findall(r"^(\w+)\{(.*)\}", text, re.M):
        metrics[name] |= set(re.findall(r'(\w+)="', labels))
    return metrics


@since_0_2_0
def test_its_metrics_keep_their_names_types_and_labels(berth, release):
    promised = [line.split() for line in (release / "metrics.txt").read_text().splitlines()]
    with serving(berth, "--from", release / "inventory.json", "--interval=0.1") as server:
        # This metric appears only after several readings.
        wait_until(lambda: "idle_seconds{" in server.request("/metrics").text, "an idle GPU")
        metrics = metrics_in(server.request("/metrics").text)
    for name, *type_and_labels in promised:
        assert set(type_and_labels) <= metrics[name], name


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
            yield (device["id"], path), (device[group] if group else device)[key]


def test_its_capture_opens_whole(berth, release):
    then = json.loads((release / "inventory.json").read_text())
    now = berth.json("list", "--root", release / "capture")
    old, new = (
        dict(fact for device in each["devices"] for fact in reported_facts(device))
        for each in (then, now)
    )
    # A capture records neither users nor leases.
    for device in then["devices"]:
        for process in device["processes"] or []:
            process.update(user=None, leased=None, lease=None)
    assert old
    assert_has(new, old)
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
    if release.name != "0.1.0":
        assert_has(inventory["leases"], [{"job": "1.1"}, {"job": None, "place": 1}])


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


@since_0_2_0
def test_its_config_gives_options_to_sbatch(user, release, tmp_path, closed_port):
    programs = {
        "sinfo": row("n1", "gpu:a100:1"),
        "scontrol": "echo 'MaxArraySize = 1001'",
        "sbatch": f'echo "$*" > {tmp_path}/options; cat > /dev/null; echo 1',
        "squeue": "",
    }
    for name, script in programs.items():
        write_program(tmp_path / "bin" / name, f"#!/bin/sh\n{script}")
    Kubectl(tmp_path)
    config = (release / "config.toml").read_text()
    configure(user.berth, re.sub("746[01]", str(closed_port), config))
    user.submit("--node=slurm:gpu", "--timeout=60", command=["true"])
    assert "--account=batch" in (tmp_path / "options").read_text().split()


@pytest.fixture
def owner(user, release, tmp_path):
    """The user, with the release's job store, as after a reboot."""
    store = user.home / ".local/state/berth" / os.uname().nodename
    shutil.copytree(release / "jobs", store)
    variables = "".join(f"{name}={value}\0" for name, value in user.environment.items())
    with contextlib.closing(sqlite3.connect(store / "jobs.db")) as database, database:
        database.execute("UPDATE submissions SET variables = ?", [variables])
    tasks = ["4242|0|COMPLETED|0|0|1|2|n1|None|", "4242|1|FAILED|768|0|1|2|n1|None|"]
    write_program(
        tmp_path / "bin/squeue", "\n".join(["#!/bin/sh", *map("echo '{}'".format, tasks)])
    )
    return user


@since_0_2_0
def test_its_job_store_opens_whole(owner, release):
    jobs = json.loads((release / "jobs.json").read_text())["jobs"]
    assert_has(owner.json("jobs", "--all")["jobs"], jobs)
    assert owner.states("sweep") == ["succeeded", "succeeded", "failed", "failed"]
    assert owner.states("slow", "unwanted") == ["timed_out", "cancelled"]
    for log in (release / "jobs/logs").glob("*/*.log"):
        assert owner.logs(f"{log.parent.name}.{log.stem}") == log.read_text()
    assert owner.logs("1.2") == "lr 3e-4\n"


@since_0_2_0
def test_its_waiting_jobs_go_on(owner):
    jobs = owner.wait("interrupted", "next", "never", status=1)
    states = [job["state"] for job in jobs]
    assert states == ["lost", "succeeded", "succeeded", "succeeded", "cancelled"]
    assert_has(jobs[2], {"devices": [uuid(2)], "reserved_vram_bytes": 4 * GIB})
    assert owner.logs("6.3") == f"job 3 on {uuid(2)}\n"
    assert jobs[2]["ended_at"] <= jobs[3]["started_at"]
    assert owner.submit(command=["true"]) == "9"


@since_0_2_0
def test_its_sent_jobs_are_followed(owner):
    ended = [{"state": "succeeded"}, {"state": "failed", "exit_status": 3}]
    assert_has(owner.wait("sent", status=1), ended)


@since_0_2_0
def test_its_learnt_peaks_are_used(owner, tmp_path):
    write_program(tmp_path / "bin/train", "#!/bin/sh")
    (earlier,) = owner.jobs("learnt")
    (job,) = owner.wait(owner.submit("--vram=auto", command=earlier["argv"], folder="/"))
    assert earlier["peak_vram_bytes"] < job["reserved_vram_bytes"] < earlier["reserved_vram_bytes"]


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
