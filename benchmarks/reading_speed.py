"""Compares the CPU time of one reading in `berth serve` with running `berth list` for it."""

import resource
import subprocess
import time
from pathlib import Path

from lease_speed import with_stand_in_gpus
from measuring import processor_seconds, report

READINGS = 200
# An assumed start-up time. A real driver's depends on the cards and on persistence mode.
START_MILLISECONDS = 20


def cost_under_serve(berth: Path, variables: dict[str, str], log: Path) -> float:
    def readings() -> int:
        return log.read_text().count("nvml_count")

    command = [str(berth), "serve", "--listen=127.0.0.1:0", "--interval=0.1"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout and server.stdout.readline()
            first, before = readings(), processor_seconds([server.pid])
            time.sleep(READINGS * 0.1)
            return (processor_seconds([server.pid]) - before) / (readings() - first)
        finally:
            server.terminate()


def cost_of_a_process(berth: Path, variables: dict[str, str]) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    for _ in range(READINGS):
        command = [str(berth), "list", "--json"]
        subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, check=True)
    return (used() - before) / READINGS


def bench_readings(programs: Path, scratch: Path) -> None:
    variables = with_stand_in_gpus(programs, scratch)
    scenario, log = Path(variables["STAND_IN_SCENARIO"]), scratch / "calls.log"
    cards = scenario.read_text().partition("\n")[2]
    for start in 0, START_MILLISECONDS:
        print(
            f"Processor time of one reading of 8 stand-in GPUs, whose driver starts in {start} ms"
        )
        scenario.write_text(f"log={log}\nnvml_init_cpu_ms={start}\n{cards}")
        ours = cost_under_serve(programs / "berth", variables, log) * 1000
        peer = cost_of_a_process(programs / "berth", variables) * 1000
        report("berth serve", f"{ours:.1f} ms")
        ratio = f"{peer:.1f} ms, ratio {ours / peer:.2f}"
        report("berth list --json", ratio, "ratio under 1", ours < peer)
