"""The routes of `berth serve`, and the readings behind them."""

import json
import os
import random
import socket
import subprocess
from pathlib import Path
from urllib.parse import quote

import jsonschema
import pytest

from cli.harness import (
    GIB,
    MACHINES,
    REPOSITORY,
    assert_has,
    diagnostic,
    is_alive,
    pci_device,
    skip,
    wait_until,
    write_tree,
)
from cli.nvidia import rtx_4090
from cli.schemas import strict_schema
from cli.serving import HOSTILE, TOKEN, gpu, samples_of, save, serving, workstation

OPENAPI = REPOSITORY / "app/serve/openapi.yaml"


@pytest.fixture
def saved(tmp_path):
    return save(tmp_path / "machine.json", workstation())


@pytest.fixture
def server(berth, saved):
    with serving(berth, "--from", saved, "--name", "box", "--interval", "0.1") as running:
        yield running


def test_the_inventory_is_what_list_prints(berth):
    source = ["--root", MACHINES / "grace-hopper"]
    with serving(berth, *source, "--name", "capture") as server:
        served = server.json("/v1/inventory")
    listed = berth.json("list", *source)
    assert served.keys() == listed.keys()
    assert (served["devices"], served["runtimes"]) == (listed["devices"], listed["runtimes"])


def test_a_node_has_the_name_of_its_host(berth):
    with serving(berth) as server:
        inventory = server.json("/v1/inventory")
    assert_has(inventory, {"nodes": [{"name": socket.gethostname(), "status": "available"}]})
    assert_has(inventory, {"devices": [{"id": "cpu", "node": socket.gethostname()}]})


@pytest.mark.threads
def test_readings_are_renewed(server, saved):
    assert_has(server.json("/v1/inventory"), {"leases": [{"node": "box"}] * 2})
    save(saved, {"devices": [gpu(0, free=3)]})
    wait_until(lambda: len(server.json("/v1/inventory")["devices"]) == 1, "the next reading")
    assert server.json("/v1/resolve?vram=8GiB")["target"] is None


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("?vram=12GiB&accelerator=cuda&exclude=cpu&exclude=radeon", None),
        ("?VRAM=12+GB&accelerator=CUDA&exclude=cpu%2Cradeon&", None),
        ("", '{"vram": "12GiB", "accelerator": "cuda", "exclude": ["cpu", "radeon"]}'),
        (
            "?exclude=cpu,radeon",
            f'\ufeff{{"vram": {12 * GIB}, "accelerator": "cuda", "ram": null}}',
        ),
    ],
)
def test_resolve_answers_as_the_command_does(berth, server, path, body):
    flags = ["--vram", "12GiB", "--accelerator", "cuda", "--exclude", "cpu,radeon"]
    inventory = server.request("/v1/inventory").text
    expected = berth.json("resolve", "--from", "-", *flags, stdin=inventory)
    assert_has(expected, {"target": {"id": "gpu-0"}, "rejected": [{"id": "gpu-1"}]})
    method = "POST" if body else "GET"
    assert server.json(f"/v1/resolve{path}", method=method, body=body and body.encode()) == expected


def test_a_bad_need_is_refused_with_its_cause(server, saved):
    for query, body, words in [
        ("vram=8", None, "vram: "),
        ("vram=8G&vram=9G", None, "only once"),
        ("vrm=8G", None, "unknown key 'vrm'"),
        ("vram=%G", None, "hex digits"),
        ("only=" + "a," * 64 + "a", None, "64 values"),
        (f"model={saved}", None, "does not read models"),
        (f"from={saved}", None, "unknown key 'from'"),
        (f"node={server.url}", None, "unknown key 'node'"),
        ("", "[1]", "must look like"),
        ("", '{"count": true}', "count"),
        ("", '{"vram": ', "line 1"),
    ]:
        answer = server.json(f"/v1/resolve?{query}", 400, method="POST", body=body)
        assert words in answer["error"]["message"]


def test_any_need_gets_an_answer_or_a_refusal(server):
    chance = random.Random(7)
    keys = ["vram", "count", "total-vram", "only", "features", "min_compute_capability", "", "%"]
    values = [
        "8G",
        "2",
        "-1",
        "1e999",
        "9" * 30,
        "cuda:0",
        "box/",
        "%00",
        "%ff",
        "",
        quote(HOSTILE),
    ]
    statuses = set()
    for _ in range(200):
        pairs = [
            f"{chance.choice(keys)}={chance.choice(values)}" for _ in range(chance.randrange(3))
        ]
        reply = server.request("/v1/resolve?" + "&".join(pairs))
        assert ("error" in json.loads(reply.text)) == (reply.status == 400)
        statuses.add(reply.status)
    assert statuses == {200, 400}


def test_other_routes_and_methods(server):
    assert "/v1/inventory" in server.json("/v1/../../etc/passwd", 404)["error"]["hint"]
    refused = server.request("/v1/inventory", "DELETE")
    assert (refused.status, refused.getheader("Allow")) == (405, "GET, HEAD")
    head = server.request("/v1/inventory", "HEAD")
    assert int(head.getheader("Content-Length")) == len(server.request("/v1/inventory").text)


@pytest.mark.threads
def test_a_real_lease_is_served_while_it_is_held(berth, drivers, jobs):
    def leases():
        return server.json("/v1/inventory")["leases"]

    drivers.install(rtx_4090(1))
    with serving(berth, "--name", "box", "--interval", "0.1", "--timeout", "60") as server:
        job = jobs.hold("--vram", "16GiB", "--label", "training")
        wait_until(lambda: leases() and leases()[0]["state"] == "held", "the lease")
        assert_has(leases(), [{"node": "box", "label": "training"}])
        assert server.json("/dashboard.json")["cards"][0]["memory"]["leased_bytes"] == 16 * GIB
        assert server.json("/v1/resolve?vram=8GiB")["target"] is None
        job.end()
        wait_until(lambda: not leases(), "its end")
        assert server.json("/v1/resolve?vram=8GiB")["target"]


def is_healthy(server):
    return server.request("/healthz").status == 200


@pytest.mark.threads
def test_a_hung_driver_shows_as_stale_and_then_recovers(berth, drivers):
    drivers.install(rtx_4090(1))
    with serving(berth, "--interval", "0.1", "--timeout", "2") as server:
        wait_until(lambda: is_healthy(server), "a whole reading")
        drivers.install(rtx_4090(1), nvml_count="hang")
        wait_until(
            lambda: "nvml" in (json.loads(server.request("/healthz").text)["reason"] or ""),
            "the hang",
        )
        assert_has(server.json("/healthz", 503), {"healthy": False, "stale": True})
        assert diagnostic(server.json("/v1/inventory"), "timed_out")
        assert not server.json("/v1/resolve?vram=1GiB")["complete"]
        assert (
            "berth_healthy{" + f'node="{socket.gethostname()}"}} 0'
            in server.request("/metrics").text
        )
        drivers.install(rtx_4090(1))
        wait_until(lambda: is_healthy(server), "the recovery")


def test_a_hung_probe_holds_no_socket_and_ends_with_the_server(berth, drivers):
    drivers.install(rtx_4090(1), parts=["nvml"])
    with serving(berth, "--interval", "0.1", "--timeout", "600") as server, server.connect():
        drivers.install(rtx_4090(1), parts=["nvml"], nvml_count="fork_and_hang")
        wait_until(lambda: drivers.calls("forked"), "the driver to hang")
        held = map(os.readlink, Path(f"/proc/{drivers.calls('forked')[0]}/fd").iterdir())
        assert not [each for each in held if each.startswith("socket:")]
        assert server.json("/v1/inventory")["devices"]
    wait_until(lambda: not any(map(is_alive, drivers.calls())), "the probes to end")


@pytest.mark.parametrize("fault", ["malformed", "stuck"])
def test_a_reading_that_cannot_be_renewed_loses_its_live_facts(berth, saved, fault):
    with serving(berth, "--from", saved, "--interval", "0.1", "--timeout", "0.1") as server:
        if fault == "stuck":
            os.mkfifo(saved.with_name("pipe"))
            saved.with_name("pipe").replace(saved)
        else:
            save(saved, "not an inventory")
        wait_until(lambda: not is_healthy(server), "the failure")
        inventory = server.json("/v1/inventory")
        assert diagnostic(inventory, "stale")
        unknown = {"memory": {"total_bytes": 24 * GIB, "available_bytes": None}}
        assert_has(inventory, {"complete": False, "devices": [unknown] * 2})


def laptop(root, **changes):
    files = {"power/control": "auto", "power/runtime_status": "active", "gpu_busy_percent": 0}
    files |= {"mem_info_vram_total": 8 * GIB, "mem_info_vram_used": 0} | changes
    return write_tree(root, pci_device("0000:03:00.0", "0x1002", "0x73ff", "amdgpu", **files))


def test_an_idle_gpu_is_left_alone_until_it_sleeps(berth, tmp_path):
    def readings():
        return len(server.json("/dashboard.json")["cards"][0]["history"]["age_seconds"])

    root = laptop(tmp_path / "laptop")
    with serving(berth, "--root", root, "--interval", "0.1") as server:
        wait_until(lambda: server.json("/healthz")["age_seconds"] > 0.5, "some intervals")
        assert server.json("/healthz")["resting"]
        assert readings() == 1
        write_tree(root, {"sys/bus/pci/devices/0000:03:00.0/power/runtime_status": "suspended"})
        wait_until(lambda: readings() > 3, "the readings to resume")
        assert server.json("/v1/inventory")["devices"][0]["status"] == "sleeping"


@pytest.mark.parametrize(
    "reason",
    [
        {"gpu_busy_percent": 40},
        {"power/control": "on"},
        {"drm/card0/card0-DP-1/enabled": "enabled"},
    ],
)
def test_a_gpu_that_will_not_sleep_is_read_steadily(berth, tmp_path, reason):
    with serving(berth, "--root", laptop(tmp_path / "m", **reason), "--interval", "0.1") as server:
        wait_until(
            lambda: len(server.json("/dashboard.json")["cards"][0]["history"]["age_seconds"]) > 2,
            "readings",
        )
        assert server.json("/healthz")["resting"] == []


def test_a_large_node_is_cut_to_a_page_and_can_be_filtered(berth, tmp_path):
    path = save(tmp_path / "many.json", {"devices": [gpu(number) for number in range(250)]})
    with serving(berth, "--from", path) as server:
        view = server.json("/dashboard.json")
        assert (len(view["cards"]), view["match_count"]) == (200, 250)
        assert_has(server.json("/dashboard.json?filter=GPU-249"), {"cards": [{"id": "gpu-249"}]})


@pytest.mark.servers
def test_metrics_are_clean_under_promtool(berth, tool, tmp_path):
    machine = workstation(name=HOSTILE)
    machine["devices"][0] |= {"id": HOSTILE, "metrics": {"clock_mhz": 2520, "throttling": True}}
    # The last two are written alike.
    users = [HOSTILE, "\x1b", r"\x1b"]
    machine["devices"][0]["processes"] = [{"user": user, "used_bytes": 1} for user in users]
    with serving(berth, "--from", save(tmp_path / "m.json", machine), "--name", 'a"b') as server:
        text, samples = server.request("/metrics").text, samples_of(server)
    promtool = tool("prometheus") / "usr/bin/promtool"
    checked = subprocess.run([promtool, "check", "metrics"], input=text, text=True)
    assert checked.returncode == 0

    # promtool also passes empty input.
    assert samples[r'berth_device_memory_available_bytes{node="a\"b",device="gpu-1"}'] == 8 * GIB
    assert samples[r'berth_leases{node="a\"b",state="waiting"}'] == 1
    assert sum(series.startswith("berth_device_power_watts") for series in samples) == 1
    assert text.replace("\n", "").isprintable()


def without_extras(schema):
    """The same schema, but it also refuses the keys that it does not describe."""
    if isinstance(schema, list):
        return [without_extras(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    closed = {"additionalProperties": False} if "properties" in schema else {}
    return closed | {key: without_extras(value) for key, value in schema.items()}


def read_openapi():
    try:
        import yaml
    except ImportError as error:
        skip(f"{error}; ./dev test --all installs it")
    return yaml.safe_load(OPENAPI.read_text())


@pytest.mark.servers
def test_the_openapi_file_agrees_with_the_schemas():
    outlines = read_openapi()["components"]["schemas"]

    def compare(outline, full):
        if "$ref" in outline:
            outline = outlines[outline["$ref"].split("/")[-1]]
        for keyword in outline.keys() & {"type", "const", "examples"}:
            assert outline[keyword] == full[keyword]
        assert set(outline.get("required", [])) <= set(full.get("required", []))
        for key, member in outline.get("properties", {}).items():
            compare(member, full["properties"][key])
        for pair in zip(outline.get("oneOf", []), full.get("anyOf", []), strict=True):
            compare(*pair)
        if "items" in outline:
            compare(outline["items"], full["items"])

    compare(outlines["Inventory"], strict_schema("inventory"))
    compare(outlines["Resolution"], strict_schema("resolution"))
    compare(outlines["Failure"], strict_schema("error"))


@pytest.mark.servers
def test_the_openapi_file_describes_the_real_replies(berth, tool, saved):
    subprocess.run([tool("web") / "bin/openapi-spec-validator", OPENAPI], check=True)
    api = without_extras(read_openapi())
    seen = set()

    def check(server, target, method="GET", token=TOKEN, **options):
        reply = server.request(target, method, token=token, **options)
        route = target.partition("?")[0]
        described = api["paths"][route][method.lower()]["responses"][str(reply.status)]
        if "$ref" in described:
            described = api["components"]["responses"][described["$ref"].split("/")[-1]]
        kind = reply.getheader("Content-Type").partition(";")[0]
        schema = described["content"][kind]["schema"] | {"components": api["components"]}
        content = json.loads(reply.text) if kind == "application/json" else reply.text
        jsonschema.Draft202012Validator(schema).validate(content)
        seen.add((route, method.lower(), str(reply.status)))

    for source in [["--root", MACHINES / "grace-hopper"], ["--from", saved]]:
        with serving(berth, *source, "--interval", "0.1", BERTH_TOKEN=TOKEN) as server:
            assert server.request("/openapi.yaml").text == OPENAPI.read_text()
            for route, methods in api["paths"].items():
                for method in map(str.upper, methods):
                    check(server, route, method)
                    check(server, route, method, token="wrong")
                    check(server, route, method, Host="other.example")
            for method in ["GET", "POST"]:
                check(server, "/v1/resolve?vram=1TiB", method)
                check(server, "/v1/resolve?vram=many", method)
                check(server, "/v1/resolve", method, body=" " * 20000)
            if saved in source:
                keys = server.json("/v1/resolve?x=1", 400, token=TOKEN)["error"]["hint"]
                assert keys.endswith(", ".join(api["components"]["schemas"]["Need"]["properties"]))
                saved.unlink()
                wait_until(lambda: not is_healthy(server), "the failure")
                check(server, "/healthz")

    assert seen == {
        (route, method, status)
        for route, methods in api["paths"].items()
        for method, operation in methods.items()
        for status in operation["responses"]
    }


@pytest.mark.servers
def test_systemd_accepts_the_unit(build, berth, tmp_path):
    if not Path("/usr/bin/systemd-analyze").exists():
        pytest.skip("this system has no systemd")
    unit = (REPOSITORY / "app/serve/berth.service").read_text()
    (start,) = (line for line in unit.splitlines() if line.startswith("ExecStart="))
    copy = tmp_path / "berth.service"
    copy.write_text(unit.replace(start.split()[0], f"ExecStart={berth.program}"))
    verified = subprocess.run(["systemd-analyze", "verify", copy], capture_output=True, text=True)
    assert verified.returncode == 0, verified.stderr
    assert "berth.service" not in verified.stderr
