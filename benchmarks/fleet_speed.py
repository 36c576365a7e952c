"""Compares `berth serve` with nginx, and `berth fleet` with curl, on loopback."""

import contextlib
import json
import os
import re
import resource
import socket
import statistics
import subprocess
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from fixtures import EXAMPLE_MACHINE
from measuring import peak_mebibytes, report

NODES = 1000
MANY_NODES = 10_000
SILENT = 100
DEADLINE_SECONDS = 5

# Tuned for speed: no access log, files kept open, and connections kept alive.
NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections {connections}; }}
http {{
    sendfile on;
    tcp_nopush on;
    access_log off;
    open_file_cache max=2000;
    keepalive_requests 1000000;
    default_type application/json;
    client_body_temp_path .;
    proxy_temp_path .;
    fastcgi_temp_path .;
    uwsgi_temp_path .;
    scgi_temp_path .;
    {servers}
}}
"""

Command = Sequence[str | Path]
Address = tuple[str, int]


def describe_node(berth: Path) -> str:
    """Returns the JSON inventory of one CPU and eight GPUs, with every discovered fact."""
    listing = subprocess.check_output([berth, "list", "--json", "--root", EXAMPLE_MACHINE])
    inventory = json.loads(listing)
    gpu, *_, cpu = inventory["devices"]
    inventory["devices"] = []
    for index in range(8):
        name = f"GPU-{uuid.UUID(int=(0xBE27 << 112) + index)}"
        own = {"id": name, "uuid": name, "pci": f"0000:{index + 1:02x}:00.0"}
        inventory["devices"].append(
            gpu | own | {"ordinals": {"cuda": index}, "driver_index": index}
        )
    inventory["devices"].append(cpu)
    return json.dumps(inventory)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as held:
        return int(held.getsockname()[1])


@contextlib.contextmanager
def running(command: Command, address: Address) -> Iterator[int]:
    """Yields the server's process id once it listens."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while True:
                if process.poll() is not None:
                    raise RuntimeError(f"{command[0]} did not start")
                with contextlib.suppress(ConnectionRefusedError), socket.create_connection(address):
                    break
                time.sleep(0.05)
            yield process.pid
        finally:
            process.terminate()


def start_berth(berth: Path, scratch: Path, port: int, *flags: str) -> Command:
    saved = scratch / "node.json"
    saved.write_text(describe_node(berth))
    return [berth, "serve", "--from", saved, "--listen", f"127.0.0.1:{port}", *flags]


def start_nginx(folder: Path, bodies: dict[Address, str]) -> Command:
    servers = []
    for (host, port), body in bodies.items():
        (folder / host / "v1").mkdir(parents=True)
        (folder / host / "v1/inventory").write_text(body)
        servers.append(f"server {{ listen {host}:{port}; root {host}; }}")
    config = NGINX_CONFIG.format(servers="\n".join(servers), connections=len(servers) + 4096)
    (folder / "nginx.conf").write_text(config)
    nginx = Path(os.environ["BERTH_TOOLS_DIR"]) / "nginx/usr/sbin/nginx"
    return [nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]


def fetch(port: int) -> str:
    url = f"http://127.0.0.1:{port}/v1/inventory"
    return subprocess.check_output(["curl", "-sSf", "--noproxy", "*", url], text=True)


def requests_per_second(port: int) -> float:
    url = f"http://127.0.0.1:{port}/v1/inventory"
    output = subprocess.check_output(["wrk", "-t1", "-c64", "-d3s", url], text=True)
    if "Non-2xx" in output or "Socket errors" in output:
        raise RuntimeError(output)
    return float(re.findall(r"Requests/sec: *([\d.]+)", output)[0])


def bench_serve(programs: Path, scratch: Path) -> None:
    port = free_port()
    with running(start_berth(programs / "berth", scratch, port), ("127.0.0.1", port)) as process:
        body = fetch(port)
        peer = ("127.0.0.1", free_port())
        with running(start_nginx(scratch / "one", {peer: body}), peer):
            rounds = [(requests_per_second(port), requests_per_second(peer[1])) for _ in range(3)]
        status = Path(f"/proc/{process}/status").read_text()
    ours, nginx = map(statistics.median, zip(*rounds, strict=True))
    memory = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024

    print(f"/v1/inventory of 8 GPUs, {len(body) >> 10} KiB, under wrk with 64 connections")
    report("berth serve", f"{ours:,.0f} requests a second")
    ratio = f"{nginx:,.0f}, ratio {ours / nginx:.2f}"
    report("nginx, one process", ratio, "ratio at least 0.5", ours >= nginx / 2)
    report("memory", f"{memory:.1f} MiB", "at most 32 MiB", memory <= 32)


def seconds(command: Command, output: Path, open_files: int) -> float:
    with output.open("w") as file:
        began = time.perf_counter()
        limited = ["prlimit", f"--nofile={open_files}", *command]
        subprocess.run(limited, stdout=file, stderr=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began


def nodes_listed(table: Path) -> int:
    """Counts the nodes that are listed in full, which means up to their eighth GPU."""
    return len(set(re.findall(r"\bnode-\d+/cuda:7\b", table.read_text())))


def ask_fleet(berth: Path, addresses: list[Address], deadline: int) -> Command:
    flags = [f"--node=http://{host}:{port}" for host, port in addresses]
    return [berth, "fleet", "--timeout", str(deadline), *flags]


def time_fleet(berth: Path, scratch: Path, addresses: list[Address], open_files: int) -> float:
    table = scratch / "table"
    taken = seconds(ask_fleet(berth, addresses, deadline=60), table, open_files)
    if nodes_listed(table) != len(addresses):
        raise RuntimeError(f"berth listed {nodes_listed(table)} of {len(addresses)} nodes")
    return taken


def time_berth_and_curl(
    berth: Path, scratch: Path, addresses: list[Address], open_files: int
) -> tuple[float, float]:
    """Runs berth and curl alternately, and returns the median seconds of each."""
    urls = [f"http://{host}:{port}/v1/inventory" for host, port in addresses]
    curl = ["curl", "-sf", "--noproxy", "*", "--parallel", "--parallel-max", "300", *urls]
    rounds = [
        (
            time_fleet(berth, scratch, addresses, open_files),
            seconds(curl, Path(os.devnull), open_files),
        )
        for _ in range(15)
    ]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return ours, theirs


@contextlib.contextmanager
def serving_nodes(folder: Path, body: str, count: int) -> Iterator[list[Address]]:
    """Serves `count` nodes from one nginx. Each has a different address, name and UUIDs."""
    port = free_port()
    addresses = [(f"127.1.{number // 250}.{number % 250 + 1}", port) for number in range(count)]
    bodies = {
        address: body.replace("node-0", f"node-{number}").replace(
            "GPU-be270000", f"GPU-be27{number:04x}"
        )
        for number, address in enumerate(addresses)
    }
    print(f"`berth fleet` over {count:,} nodes of 8 GPUs, {len(body) * count >> 20} MiB from nginx")
    nginx = start_nginx(folder, bodies)
    # Flush the inventories now, so that the kernel does not write them during the measurement.
    os.sync()
    with running(nginx, addresses[-1]):
        yield addresses


def ask_with_silent_nodes(berth: Path, scratch: Path, answering: list[Address]) -> None:
    addresses = list(answering)
    with contextlib.ExitStack() as stack:
        # A silent node is a listening socket: the kernel accepts connections, and nothing replies.
        for index in range(0, NODES, NODES // SILENT):
            silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            addresses[index] = silent.getsockname()
        taken = seconds(ask_fleet(berth, addresses, DEADLINE_SECONDS), scratch / "table", 1024)
    listed = nodes_listed(scratch / "table")
    report(
        f"{SILENT} silent, a deadline of {DEADLINE_SECONDS} s",
        f"{taken:.2f} s, {listed} nodes",
        "at most 10% past the deadline",
        taken <= 1.1 * DEADLINE_SECONDS and listed == NODES - SILENT,
    )


def bench_fleet(programs: Path, scratch: Path) -> None:
    berth, port = programs / "berth", free_port()
    # nginx listens on a socket for each node.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(16384, most_files), most_files))
    with running(start_berth(berth, scratch, port, "--name", "node-0"), ("127.0.0.1", port)):
        body = fetch(port)

    with serving_nodes(scratch / "few", body, NODES) as addresses:
        for open_files in [min(8192, most_files), 1024]:
            few, curl = time_berth_and_curl(berth, scratch, addresses, open_files)
            report(f"berth, {open_files:,} open files", f"{few * 1000:.0f} ms")
            ratio = f"{curl * 1000:.0f} ms, ratio {few / curl:.2f}"
            report("curl --parallel", ratio, "ratio at most 1.5", few <= 1.5 * curl)
        little = peak_mebibytes([*ask_fleet(berth, addresses, deadline=60)])
        report("memory", f"{little:.0f} MiB")
        ask_with_silent_nodes(berth, scratch, addresses)

    with serving_nodes(scratch / "many", body, MANY_NODES) as addresses:
        # curl is not timed here: it keeps its connections open and runs out of file descriptors.
        many = statistics.median(time_fleet(berth, scratch, addresses, 1024) for _ in range(5))
        growth = f"{many * 1000:.0f} ms, {many / few:.1f} times"
        report("berth, 1,024 open files", growth, "at most 12 times", many <= 12 * few)
        much = peak_mebibytes([*ask_fleet(berth, addresses, deadline=60)])
        growth = f"{much:.0f} MiB, {much / little:.1f} times"
        report("memory", growth, "at most 12 times", much <= 12 * little)
