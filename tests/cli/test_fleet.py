"""Nodes over HTTP, sound and faulty, and the config file. The nodes here are made up."""

import contextlib
import json
import os
import resource
import ssl
import subprocess
import time

import pytest

from cli import architectures
from cli.harness import GIB, MIB, TIMEOUT_BESIDE_A_HANG, assert_has, diagnostic, write_program
from cli.nodes import (
    configure,
    devices_on,
    made_up_inventory,
    nodes_of,
    raw_server,
    reply,
    says,
    stays_silent,
)


@pytest.fixture
def node():
    """Starts a server, and gives its URL."""
    with contextlib.ExitStack() as servers:
        yield lambda answer, tls=None: servers.enter_context(raw_server(answer, tls))


def flags(*urls):
    return [f"--node={url}" for url in urls]


def test_resolve_check_and_show_choose_among_configured_nodes(berth, node):
    small, big = (node(says(made_up_inventory("own-name", gib))) for gib in (24, 80))
    configure(berth, f'[[nodes]]\nname="small"\nurl="{small}"\n[[nodes]]\nname="big"\nurl="{big}"')
    target = berth.json("resolve", "--vram", "40GiB")["target"]
    assert_has(target, {"node": "big", "location": "network"})
    berth.run("check", "--vram", "40GiB")
    berth.run("check", "--vram", "40GiB", "--location", "local", status=1)
    berth.run("check", "--vram", "40GiB", "--assume", "RTX 4090", status=1)
    berth.run("resolve", "--vram", "40GiB", "--shell", status=1)
    berth.run("resolve", "--vram", "40GiB", "--shell", "--location", "any", status=3)
    assert "24 GiB" in berth.run("show", "small/GPU-24").stdout
    assert list(nodes_of(berth.json("fleet"))) == ["small", "big"]
    assert list(nodes_of(berth.json("list", "--node", "BIG"))) == ["big"]
    table = berth.run("fleet", COLUMNS=80).stdout
    assert "big/GPU-80" in table and max(map(len, table.splitlines())) <= 80


def test_a_caller_can_ask_the_configured_nodes_or_leave_them(python, node):
    configure(python, f'[[nodes]]\nname="big"\nurl="{node(says(made_up_inventory("big", 80)))}"')
    python.script("""
        def asks(call, **options):
            return "big" in [device.node for device in call(**options)]

        def everything(**options):
            return berth.discover(**options).devices

        assert asks(berth.fleet) and not asks(berth.fleet, configured_nodes=False)
        assert not asks(everything) and asks(everything, configured_nodes=True)
        assert not asks(berth.available) and asks(berth.available, nodes="big")
        assert berth.check(vram="40GiB") and not berth.check(vram="40GiB", configured_nodes=False)
        """)


def test_fit_chooses_among_configured_nodes(berth, node, tmp_path):
    configure(berth, f'[[nodes]]\nurl="{node(says(made_up_inventory("big", 80)))}"')
    (variant,) = berth.json("fit", architectures.llama_70b().write(tmp_path / "model"))["variants"]
    assert_has(variant["placements"][0], {"node": "big", "fits_now": True})


def test_run_stays_here_and_never_goes_to_an_http_node(berth, node):
    asked = []
    url = node(lambda _, request: asked.append(request))
    configure(berth, f'[[nodes]]\nurl="{url}"')
    for flag in ("--ram=1MiB", "--location=any"):
        assert berth.run("run", flag, "--", "/bin/echo", "here").stdout == "here\n"
    refusal = berth.run("run", "--location=network", "--", "/bin/echo", status=125)
    assert "never runs commands" in refusal.stderr and not asked
    for named, cause in [(url, "never runs"), ("ssh://box", "ssh is not")]:
        refusal = berth.run("run", "--node", named, "--", "/bin/echo", "here", status=125)
        assert cause in " ".join(refusal.stderr.split()) and not refusal.stdout
    assert "Kubernetes" in berth.run("run", "--image=x", "--", "/bin/echo", status=125).stderr


@pytest.mark.parametrize(
    "row",
    [
        "n|--uid=0|up|idle|0/8/0/8|1000|0|gpu:t4:1|||1|none",
        "n|p|up|idle|0/8/0/8|1000|0|gpu:t4$:1|||1|none",
        "n[1-9]|p|up|idle|0/8/0/8|1000|0|gpu:t4:1|||1|none",
    ],
)
def test_a_name_from_a_reply_is_checked_before_it_is_an_argument(berth, tmp_path, row):
    write_program(tmp_path / "bin/sinfo", f"#!/bin/sh\necho '{row}'")
    refusal = berth.run("run", "--node=slurm:", "--vram=1G", "--dry-run", "--", "x", status=125)
    assert "is not safe to use" in refusal.stderr


def test_local_commands_read_no_config(berth):
    configure(berth, "not TOML")
    assert nodes_of(berth.json("list")) == {}
    berth.run("check", "--location", "local")
    berth.run("fleet", status=2)


def test_a_saved_fleet_gives_the_same_answer(berth, node):
    url = node(says(made_up_inventory("box") | {"leases": [{"id": "7", "user": "ada"}]}))
    saved = berth.run("fleet", "--json", "--node", url).stdout
    assert_has(json.loads(saved)["leases"], [{"id": "7", "node": "box", "user": "ada"}])
    assert berth.json("resolve", "--vram=8G", "--from=-", stdin=saved)["target"]["node"] == "box"


def test_one_name_and_one_machine_appear_once(berth, node):
    here = berth.json("list")["nodes"][0]
    claims = [("box", "a"), ("BOX", "a"), ("box", "b"), ("other", "a")]
    claims += [(here["name"], here["machine"]), (here["name"], "c")]
    urls = [node(says(made_up_inventory(name, machine=machine))) for name, machine in claims]
    inventory = berth.json("fleet", *flags(*urls, urls[0] + "/"))
    places = [url.removeprefix("http://") for url in urls]
    names = ["box", f"box@{places[2]}", "other", f"{here['name']}@{places[5]}"]
    assert list(nodes_of(inventory)) == names
    assert all(len(devices_on(inventory, name)) == 1 for name in names)


def test_configured_names_are_their_entries_own(berth, node, closed_port):
    url = node(says(made_up_inventory("prod")))
    twice = node(says(made_up_inventory("own-name")))
    entries = [f'name="prod"\nurl="http://127.0.0.1:{closed_port}"', f'url="{url}"']
    entries += [f'url="{twice}"', f'name="once"\nurl="{twice}"']
    configure(berth, "".join(f"[[nodes]]\n{entry}\n" for entry in entries))
    statuses = {name: each["status"] for name, each in nodes_of(berth.json("fleet")).items()}
    other = "prod@" + url.removeprefix("http://")
    assert statuses == {"once": "available", other: "available", "prod": "offline"}
    assert (
        "the nearest is 'prod'" in berth.json("fleet", "--node=prd", status=2)["error"]["message"]
    )


def test_a_node_speaks_only_for_itself(berth, node):
    inventory = made_up_inventory("box")
    inventory["devices"] += made_up_inventory("trusted", 80)["devices"]
    berth.run("check", "--vram=40G", "--node", node(says(inventory)), status=1)


def dies_in_mid_reply(connection, _):
    connection.sendall(reply(made_up_inventory("faulty"))[:-50])


def trickles(connection, _):
    for byte in reply(" " * 10_000):
        connection.send(bytes([byte]))
        time.sleep(0.01)


def floods(connection, _):
    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    while True:
        connection.sendall(b" " * MIB)


IMPOSSIBLE = {"total_bytes": GIB, "available_bytes": 99 * GIB}
FAULTS = {
    "dies": (dies_in_mid_reply, "offline", "was cut off"),
    "floods": (floods, "error", "larger than 64 MiB"),
    "html": (says("<html>"), "error", "not valid JSON"),
    "newer": (says({"schema": 2, "devices": []}), "error", "only schema 1"),
    "lies": (says(made_up_inventory("x", memory=IMPOSSIBLE)), "error", "more free memory"),
    "swarms": (says({"devices": [{}] * 60_000}), "error", "more than 50000 objects"),
    "rambles": (says(made_up_inventory("x", vendor='"' * 9000)), "error", "more than 8192 bytes"),
    "lists": (says(made_up_inventory("x", runtimes=["a"] * 1_000_001)), "error", "values"),
    "nests": (says("[" * 100_000), "error", "nested deeper"),
    "fails": (says("", status="500 Oops"), "error", "HTTP status 500"),
    "redirects": (says("", status="302 Found", headers="Location: /\r\n"), "error", "302"),
}


@pytest.mark.threads
def test_faulty_nodes_cost_nothing_else(berth, node, closed_port):
    urls = {name: node(fault[0]) for name, fault in FAULTS.items()}
    urls |= {"dead": f"http://127.0.0.1:{closed_port}", "good": node(says(made_up_inventory("a")))}
    configure(berth, "".join(f'[[nodes]]\nname="{n}"\nurl="{u}"\n' for n, u in urls.items()))
    inventory = berth.json("fleet", "--timeout=60")
    nodes = nodes_of(inventory)
    for name, (_, status, cause) in (FAULTS | {"dead": (None, "offline", "connect")}).items():
        assert nodes[name]["status"] == status and cause in nodes[name]["status_reason"]
    assert not inventory["complete"]
    assert berth.json("resolve", "--vram=8G", "--timeout=60")["target"]["node"] == "good"
    berth.run("check", "--vram=99G", status=3)


def test_slow_nodes_of_every_kind_share_one_deadline(berth, node, tmp_path):
    for program in ("ssh", "sinfo", "kubectl"):
        write_program(tmp_path / "bin" / program, "#!/bin/sh\nexec /bin/sleep 600")
    slow = [node(trickles), node(stays_silent), node(stays_silent).replace("http", "ollama")]
    slow += ["ssh://box", "slurm:", "kubernetes:"]
    start = time.monotonic()
    inventory = berth.json(
        "fleet",
        "--timeout",
        TIMEOUT_BESIDE_A_HANG,
        *flags(*slow, node(says(made_up_inventory("a")))),
    )
    assert time.monotonic() - start < 3 * int(TIMEOUT_BESIDE_A_HANG)
    good, *late = nodes_of(inventory).values()
    assert good["status"] == "available" and len(late) == len(slow)
    assert all(each["status"] == "offline" and "in time" in each["status_reason"] for each in late)


def test_more_nodes_than_open_files(berth, node):
    def answer(connection, request):
        connection.sendall(reply(made_up_inventory(request.split("/")[1])))

    url = node(answer)
    listing = subprocess.run(
        [
            berth.program,
            "fleet",
            "--json",
            "--timeout=60",
            *(f"--node={url}/n{n}" for n in range(300)),
        ],
        env=berth.environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (96, 96)),
        capture_output=True,
    )
    nodes = nodes_of(json.loads(listing.stdout))
    assert [each["status"] for each in nodes.values()] == ["available"] * 300


def test_each_token_goes_only_to_its_node(berth, node):
    seen = []

    def guarded(connection, request):
        seen.append(request)
        allowed = "Authorization: Bearer right\r\n" in request
        connection.sendall(reply(made_up_inventory("a"), "200 OK" if allowed else "401 No"))

    url = node(guarded)
    for token, cause in [("", "requires a token"), ("wrong-secret", "refused the token")]:
        result = berth.run("fleet", "--node", url, BERTH_TOKEN=token)
        assert cause in result.stdout and "wrong-secret" not in result.stdout + result.stderr
    assert "a" in nodes_of(berth.json("fleet", "--node", url, BERTH_TOKEN="right\n"))
    berth.run("fleet", "--node", url, BERTH_TOKEN="right\r\nHost: x", status=2)

    folder = configure(
        berth,
        f'[[nodes]]\nname="own"\nurl="{url}"\ntoken_file="token"\n[[nodes]]\nname="none"\nurl="{url}"',
    )
    (folder / "token").write_bytes(b"\xef\xbb\xbfright\r\n")
    seen.clear()
    nodes = nodes_of(berth.json("fleet", BERTH_TOKEN="for-others"))
    assert_has(nodes, {"own": {"status": "available"}, "none": {"status": "error"}})
    assert "for-others" not in "".join(seen)


def test_a_token_is_shown_to_no_proxy(berth, node):
    proxied = []
    proxy = node(lambda _, request: proxied.append(request))
    # Linux takes this address for the loopback, and berth does not.
    url = node(says(made_up_inventory("a"))).replace("127.0.0.1", "[::ffff:7f00:1]")
    berth.run("fleet", "--node", url, http_proxy=proxy)
    berth.run("fleet", "--node", url, http_proxy=proxy, BERTH_TOKEN="secret")
    assert len(proxied) == 1 and "secret" not in proxied[0]


def test_a_missing_token_file_costs_only_its_node(berth, node):
    url = node(says(made_up_inventory("a")))
    configure(berth, f'[[nodes]]\nname="b"\nurl="{url}"\ntoken_file="gone"\n[[nodes]]\nurl="{url}"')
    nodes = nodes_of(berth.json("fleet"))
    assert nodes["a"]["status"] == "available" and "token_file" in nodes["b"]["status_reason"]


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("token=123456789012345678901234567890", "put text in quotes"),
        ("url=\u201chttp://box\u201d", "straight quotes"),
        ('ca="C:\\Users\\ca.pem"', "single quotes"),
    ],
)
def test_toml_slips_get_a_hint_and_repeat_no_token(berth, line, hint):
    configure(berth, f"[[nodes]]\n{line}")
    said = berth.run("fleet", status=2, COLUMNS=999).stderr
    assert hint in said and "567890" not in said


def test_the_wrong_kind_of_url_gets_a_hint_that_names_the_node(berth, node):
    plain = node(says("", status="404 Not Found"))
    secure = node(says(""), make_certificate(configure(berth, ""), "a", "IP:127.0.0.1"))
    guarded = node(says({"hint": "--allow-host"}, status="403 Forbidden"))
    for url, hint in [
        (plain, "write ollama://"),
        (plain.replace("http", "ollama"), "write http://"),
        (plain.replace("http", "https"), "instead of https"),
        (secure.replace("https", "http"), "write https"),
        (secure, "self-signed"),
        (guarded, "--allow-host"),
    ]:
        said = " ".join(berth.run("fleet", "--node", url).stderr.split())
        assert hint in said and f"for {url.split('//')[1]}: " in said


def make_certificate(folder, name, subject):
    command = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes
        -subj /CN={name} -addext subjectAltName={subject} -keyout {name}.key -out {name}.pem"""
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / f"{name}.pem", folder / f"{name}.key")
    return context


def test_certificates_are_verified(berth, node):
    folder = configure(berth, "")
    answer = says(made_up_inventory("a"))
    right = node(answer, make_certificate(folder, "right", "IP:127.0.0.1"))
    misnamed = node(answer, make_certificate(folder, "misnamed", "DNS:elsewhere.invalid"))
    entries = {
        "good": (right, 'ca="right.pem"'),
        "untrusted": (right, ""),
        "other-authority": (right, 'ca="misnamed.pem"'),
        "other-host": (misnamed, 'ca="misnamed.pem"'),
        "missing-file": (right, 'ca="absent.pem"'),
    }
    configure(
        berth,
        "".join(f'[[nodes]]\nname="{n}"\nurl="{u}"\n{ca}\n' for n, (u, ca) in entries.items()),
    )
    inventory = berth.json("fleet", "--timeout=60")
    good, *bad = nodes_of(inventory).values()
    assert good["status"] == "available" and len(bad) == 4
    assert all(each["status"] == "error" and "cert" in each["status_reason"] for each in bad)
    assert "`ca`" in diagnostic(inventory, "node_error")["hint"]


def test_hostile_names_stay_text(berth, node):
    hostile = "<b>\"'$(id)\x1b]0;x\x07\x1b[2J\u202e\n"
    inventory = made_up_inventory("a/" + hostile, id=hostile, uuid="0;" + hostile)
    inventory["devices"][0]["name"] = hostile
    inventory["nodes"][0]["version"] = hostile
    inventory["diagnostics"] = [{"level": "error", "message": hostile, "hint": hostile}]
    url = node(says(inventory))
    for command in (["fleet"], ["resolve", "--vram=1G"], ["fleet", "--json"]):
        result = berth.run(*command, "--node", url)
        assert not set("\x1b\x07\u202e") & set(result.stdout + result.stderr)
    answer = berth.json("resolve", "--vram=1G", "--node", url)
    assert answer["target"]["name"] == hostile and "/" not in answer["target"]["node"]
    assert answer["environment"]["CUDA_VISIBLE_DEVICES"] == "0"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("box", "no configured node"),
        ("ftp://box", "unknown URL scheme"),
        ("http://", "no valid host"),
        ("http://box:99999", "no valid port"),
        ("https://ada:secret@box", "user or password"),
        ("https://ada:a/secret@box", "user or password"),
        ("https://ada:1@secret/x@box", "user or password"),
        ("ssh://ada:secret@box", "has a password"),
        ("ssh://-oProxyCommand=x", "no valid host"),
        ("slurm:--help", "no valid partition"),
    ],
)
def test_bad_urls(berth, url, cause):
    said = berth.run("fleet", "--node", url, status=2).stderr
    assert cause in said and "secret" not in said


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            '[[nodes]]\nurl="slurm:"\nnmae="a"',
            "line 3: unknown key 'nmae'; the nearest valid one is 'name'",
        ),
        (
            '\n[[node]]\nurl="slurm:"',
            "line 2: unknown key 'node'; the nearest valid one is 'nodes'",
        ),
        ('[[nodes]]\nURL="slurm:"', "line 2: unknown key 'URL'; the nearest valid one is 'url'"),
        (
            "[[nodes]]\ntoken-file=1",
            "line 2: unknown key 'token-file'; the nearest valid one is 'token_file'",
        ),
        ('[[nodes]]\nurl="slurm:"\nname="a"\n' * 2, "line 4: an earlier node is also called 'a'"),
        ('version="1"', "line 1: 'version' must be a number without quotes"),
        ('[nodes]\nurl="slurm:"', "line 1: each node starts with [[nodes]]"),
        ("[[nodes]]\nurl=slurm:", "line 2: not valid TOML"),
        ('[[nodes]]\nname="a"', "line 1: this node has no 'url'"),
        ('[[nodes]]\nurl="slurm:"\ntoken="x"', "line 3: 'token' does not apply to slurm:"),
        ("version=2\nnew=1", "line 1: this berth reads only version = 1"),
        ("[gpu_memory]\na100=80", "line 2: 'a100' must be text"),
        ('[gpu_memory]\na100="much"', "line 2: "),
        ('[gpu_models]\nx="RTX 9"', "line 2: 'RTX 9' is not in the catalog"),
        ("version=1".encode("utf-16"), "line 1: it is saved as UTF-16"),
        ("a." * 100_000 + "b=1", "line 1: longer than"),
        ("a." * 4000 + "b=1", "line 1: "),
        ("\n" * (5 * MIB), "larger than the limit of 4 MiB"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_config_slips(berth, config, message):
    configure(berth, config)
    assert f"config.toml: {message}" in berth.json("fleet", status=2)["error"]["message"]


def test_a_config_as_windows_saves_it(berth, node, tmp_path):
    url = node(says(made_up_inventory("a"))).replace("http", "HTTP")
    folder = configure(berth, f'\ufeffversion = 1\r\n\r\n[[nodes]]\r\nurl = " {url}/ "\r\n')
    os.rename(folder, tmp_path / "berth")
    assert list(nodes_of(berth.json("fleet", XDG_CONFIG_HOME=tmp_path))) == ["a"]


def test_a_missing_client_is_named(berth):
    nodes = nodes_of(berth.json("fleet", *flags("ssh://box", "slurm:gpu", "kubernetes:")))
    assert {name: each["status_reason"] for name, each in nodes.items()} == {
        "box": "ssh is not on the PATH",
        "slurm:gpu": "sinfo is not on the PATH",
        "kubernetes": "kubectl is not on the PATH",
    }
