"""Real `berth serve` processes, read by `berth fleet` and by each other."""

import contextlib
import signal
import socket

import pytest

from cli.harness import TIMEOUT_BESIDE_A_HANG, assert_has, wait_until, write_tree
from cli.serving import HOSTILE, TOKEN, gpu, make_certificate, save, serving, workstation


def node(berth, folder, name, machine, *arguments, **variables):
    path = save(folder / f"{name}.json", machine)
    return serving(berth, "--from", path, "--name", name, *arguments, **variables)


def configure(folder, text):
    write_tree(folder, {".config/berth/config.toml": "version = 1\n" + text})


def by_url(inventory):
    return {each["url"]: each for each in inventory["nodes"]}


def test_a_fleet_of_servers_is_listed_and_chosen_from(berth, tmp_path):
    with contextlib.ExitStack() as stack:
        machines = {"a": workstation(name=HOSTILE), "b": {"devices": [gpu(0, free=23)]}}
        machines |= {"frozen": workstation(), "killed": workstation()}
        servers = {
            name: stack.enter_context(node(berth, tmp_path, name, machine))
            for name, machine in machines.items()
        }
        flags = [f"--node={server.url}" for server in servers.values()]
        table = berth.run("fleet", *flags).stdout
        assert all(f"{name}/cuda:0" in table for name in machines)
        assert table.replace("\n", "").isprintable()

        servers["killed"].stop()
        servers["frozen"].process.send_signal(signal.SIGSTOP)
        stack.callback(servers["frozen"].process.send_signal, signal.SIGCONT)
        fleet = berth.json("fleet", *flags, "--timeout", TIMEOUT_BESIDE_A_HANG)
        statuses = [by_url(fleet)[server.url]["status"] for server in servers.values()]
        assert statuses == ["available", "available", "offline", "offline"]
        assert [each["name"] for each in fleet["devices"] if each["node"] == "a"][1] == HOSTILE
        assert_has(fleet, {"leases": [{"node": "a", "label": "fine-tune"}, {"state": "waiting"}]})
        answer = berth.json("resolve", "--vram", "22GiB", *flags[:2])
        assert_has(answer, {"target": {"node": "b", "location": "network"}})


def test_fleet_sends_the_token_and_verifies_the_certificate(berth, tmp_path):
    certificate, key = make_certificate(tmp_path, "box")
    stranger, _ = make_certificate(tmp_path, "stranger")
    misnamed = make_certificate(tmp_path, "misnamed", "DNS:other.example")

    def ask(server, token, authority):
        trusted = f'ca = "{authority}"' if authority else ""
        configure(tmp_path, f'[[nodes]]\nurl = "{server.url}"\ntoken = "{token}"\n{trusted}')
        printed = berth.json("fleet")
        assert token not in str(printed)
        return by_url(printed)[server.url]

    def secured(certificate, key):
        flags = ["--tls-cert", certificate, "--tls-key", key]
        return node(berth, tmp_path, "box", workstation(), *flags, BERTH_TOKEN=TOKEN)

    with secured(certificate, key) as server:
        assert_has(ask(server, TOKEN, certificate), {"name": "box", "status": "available"})
        assert "token" in ask(server, "guessed", certificate)["status_reason"]
        assert "certificate" in ask(server, TOKEN, stranger)["status_reason"]
        assert "certificate" in ask(server, TOKEN, None)["status_reason"]
    with secured(*misnamed) as server:
        assert "certificate" in ask(server, TOKEN, misnamed[0])["status_reason"]


@pytest.mark.threads
def test_a_server_resolves_over_its_nodes_but_lists_only_itself(berth, tmp_path):
    def nodes():
        return [each["name"] for each in near.json("/dashboard.json")["nodes"]]

    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    # The first has the same name as the server that asks it, and the second is that server.
    with node(berth, tmp_path, "box", workstation()) as far:
        configure(
            tmp_path,
            "".join(f'[[nodes]]\nurl = "{url}"\n' for url in [far.url, f"http://{address}"]),
        )
        with serving(berth, "--listen", address, "--name", "box", "--interval", "0.1") as near:
            namesake = f"box@127.0.0.1:{far.port}"
            wait_until(lambda: nodes() == ["box", namesake], "the other node")
            assert_has(near.json("/v1/resolve?vram=12GiB"), {"target": {"node": namesake}})
            assert near.json("/v1/resolve?vram=12GiB&location=local")["target"] is None
            assert_has(near.json("/v1/inventory"), {"devices": [{"id": "cpu"}], "leases": []})

            far.stop()
            wait_until(lambda: not near.json("/v1/resolve?vram=12GiB")["complete"], "its loss")
            assert near.json("/healthz")["healthy"]


def test_a_mistake_in_the_config_stops_the_start_or_is_reported(berth, tmp_path):
    def codes():
        return [each["code"] for each in server.json("/v1/resolve")["diagnostics"]]

    with serving(berth, "--interval", "0.1") as server:
        wait_until(lambda: codes() == [], "the first round")
        configure(tmp_path, "nodse = 1")
        wait_until(lambda: codes() == ["nodes_not_asked"], "the config to be read again")
        assert server.json("/v1/resolve")["target"]["id"] == "cpu"
    assert "line 2" in berth.run("serve", "--listen", "127.0.0.1:0", status=2).stderr
