"""Measuring a job's memory, learning its size, and keeping it within its lease.

Host memory is real. GPU memory is what tests/stand_ins/gpu_job.sh tells the stand-in NVML.
"""

import collections
import contextlib
import os
import pty
import subprocess
import sys
import time

import pytest

from cli.harness import GIB, MIB, assert_has, wait_until, write_program, write_tree
from cli.submitting import GPU_JOB, install_cards
from cli.test_runtimes import make_environment, torch

pytestmark = pytest.mark.usefixtures("host_pids")
WHOLE = 24 * GIB
# A peak is sampled, and `run` shows it only at the end, so its jobs cannot wait to be measured.
SECONDS_OF_A_RUN = 4


def most_at_once(journal):
    running, most = collections.Counter(), 0
    for line in journal.read_text().splitlines():
        event, _, _, card, _ = line.split()
        running[card] += 1 if event == "start" else -1
        most = max(most, running[card])
    return most


@pytest.mark.threads
def test_an_unknown_command_starts_alone_and_its_siblings_are_packed(user):
    command = [GPU_JOB, 4096, "measured", "journal", "{seed}"]
    write_tree(user.home, {f"hold-{seed}": "" for seed in range(1, 15)})

    def let_end(seeds):
        for seed in seeds:
            (user.home / f"hold-{seed}").unlink()

    user.submit("--vram=auto", "--each=seed=1..14", command=command)
    wait_until(lambda: user.states("1")[:2] == ["running"] * 2, "a job on each card")
    let_end([1, 2])
    user.wait("1.1", "1.2")
    wait_until(lambda: most_at_once(user.home / "journal") >= 5, "five jobs on one card")
    let_end(range(3, 15))
    jobs = user.wait()
    learned = 4608 * MIB
    assert [job["reserved_vram_bytes"] for job in jobs] == [WHOLE] * 2 + [learned] * 12
    assert {job["peak_vram_bytes"] for job in jobs} == {4 * GIB}
    assert most_at_once(user.home / "journal") == 5

    # Only a size that was learned fits beside these.
    holders = user.submit("--vram=18GiB", "--each=n=1..2")
    user.first_line(f"{holders}.1")
    user.first_line(f"{holders}.2")
    dry_run = ["run", "--dry-run", "--vram=auto", "--", GPU_JOB]
    user.run(*dry_run, 4096, "measured", "journal", 3)
    user.run(*dry_run, 4096, "measured", "journal", 3, folder="/", status=125)
    user.run(*dry_run, 8192, "measured", "journal", 3, status=125)
    later = user.submit("--vram=auto", "--each=seed=15..16", command=command)
    assert [job["reserved_vram_bytes"] for job in user.wait(later)] == [learned] * 2


@pytest.mark.parametrize("order", [("batch", "seed"), ("seed", "batch")])
def test_a_sweep_whose_jobs_differ_in_size_comes_out_right(user, order):
    values = {"batch": "1024,5120,13312", "seed": "1..4"}
    flags = [f"--each={name}={values[name]}" for name in order]
    command = [GPU_JOB, "{batch}", "measured", "journal", "{seed}"]
    user.submit("--vram=auto", *flags, command=command)
    for job in user.wait():
        assert job["peak_vram_bytes"] == int(job["parameters"]["batch"]) * MIB
        assert job["peak_vram_bytes"] <= job["reserved_vram_bytes"]
        assert job["attempts"] == 1
    user.submit("--vram=auto", *flags, command=command)
    learned = {"1024": 1536 * MIB, "5120": 5632 * MIB, "13312": 14848 * MIB}
    for job in user.wait():
        size = learned[job["parameters"]["batch"]]
        assert_has(job, {"attempts": 1, "reserved_vram_bytes": size})


# It needs as many MiB as the file `needs` says, and runs out where its lease has less.
HUNGRY = f"""#!/bin/sh
share=${{XLA_PYTHON_CLIENT_MEM_FRACTION:-1}}
echo "$share" >> shares
if awk -v share="$share" '{{ exit !($1 > share * 24576) }}' needs; then
    echo "RESOURCE_EXHAUSTED: Out of memory while trying to allocate" >&2
    exit 1
fi
exec {GPU_JOB} "$(cat needs)" "$1"
"""


def test_a_job_that_runs_out_of_memory_runs_again_with_more_and_at_last_alone(user):
    program = write_program(user.home / "hungry", HUNGRY)

    def attempts_with(needs, status=0):
        (user.home / "needs").write_text(f"{needs}\n")
        user.submit("--vram=auto", command=[program, "measured"])
        (job,) = user.wait(status=status)
        return job["attempts"], job["reserved_vram_bytes"]

    assert attempts_with(1024) == (1, WHOLE)
    assert attempts_with(2048) == (2, 3 * GIB)
    assert attempts_with(30000, status=1) == (3, WHOLE)
    assert attempts_with(20000) == (3, WHOLE)


def test_a_job_that_is_too_large_for_one_card_goes_to_a_larger_one(user, berth, drivers, tmp_path):
    install_cards(drivers, berth, tmp_path / "allocations", gibibytes=(24, 8))
    for _ in "unknown", "learned":
        user.submit("--vram=auto", "--each=n=1..2", command=[GPU_JOB, 22000, "measured"])
        jobs = user.wait()
        assert {job["reserved_vram_bytes"] for job in jobs} == {WHOLE}
    assert [job["attempts"] for job in jobs] == [1, 1]


def test_a_learned_size_does_not_wait_for_a_desktops_memory(user, berth, drivers, tmp_path):
    desktop = {"used": 1500 * MIB, "graphics_processes": f"1 {1500 * MIB}"}
    install_cards(drivers, berth, tmp_path / "allocations", gibibytes=[24], **desktop)
    user.submit("--vram=auto", "--each=n=1..2", command=[GPU_JOB, 21000, "measured"])
    assert [job["attempts"] for job in user.wait()] == [1, 1]


def test_another_failure_on_a_learned_size_is_not_tried_again(user):
    script = f"{GPU_JOB} 1024 measured; [ ! -e broken ]"
    user.submit("--vram=auto", command=["sh", "-c", script])
    user.wait()
    (user.home / "broken").touch()
    user.submit("--vram=auto", command=["sh", "-c", script])
    assert_has(user.wait(status=1), [{"attempts": 1, "reserved_vram_bytes": 1536 * MIB}])


def test_run_learns_too(user):
    program = write_program(user.home / "hungry", HUNGRY)
    for needs in 1024, 2048:
        (user.home / "needs").write_text(f"{needs}\n")
        said = user.run("run", "--vram=auto", "--", program, SECONDS_OF_A_RUN).stderr
    assert "RESOURCE_EXHAUSTED" in said
    assert "ran out of GPU memory with 1.5 GiB, and runs again with more" in said
    assert (user.home / "shares").read_text().split() == ["1", "0.0416", "0.1041"]


def test_where_use_cannot_be_measured_whole_gpus_are_taken(user, berth, drivers, tmp_path):
    install_cards(drivers, berth, tmp_path / "allocations", processes_error=3)
    command = [GPU_JOB, 1024, 0.5]
    said = user.run("submit", "--vram=auto", "--each=n=1..3", "--", *command).stderr
    assert "so --vram auto takes whole GPUs" in " ".join(said.split())
    for job in user.wait():
        assert_has(job, {"reserved_vram_bytes": WHOLE, "peak_vram_bytes": None})
        assert "was not measured" in job["reason"]


def touches(mebibytes, seconds):
    code = f"import time; data = b'x' * ({mebibytes} << 20); time.sleep({seconds})"
    return [sys.executable, "-c", code]


def test_host_memory_is_that_of_all_its_processes_and_of_a_brief_peak(user):
    twice = ["sh", "-c", '"$@" & "$@"; wait', "sh", *touches(150, 3)]
    user.submit("--accelerator=none", command=twice)
    user.submit("--accelerator=none", command=touches(200, 0))
    both, brief = user.wait("1", "2")
    assert 300 * MIB <= both["peak_ram_bytes"] <= 350 * MIB
    assert 200 * MIB <= brief["peak_ram_bytes"] <= 250 * MIB
    assert both["peak_vram_bytes"] is None


def test_a_job_over_its_lease_is_told_once_or_ended(user):
    hold = write_tree(user.home, {"hold-warned": ""}) / "hold-warned"
    user.submit("--vram=1GiB", command=[GPU_JOB, 3072, "measured", "journal", "warned"])
    user.submit("--vram=1GiB", "--over-limit=kill", command=[GPU_JOB, 3072, 99])
    user.submit("--accelerator=none", "--ram=64MiB", "--over-limit=kill", command=touches(200, 99))
    user.submit("--vram=3GiB", "--over-limit=kill", command=[GPU_JOB, 3072, "measured"])
    user.first_line("1")
    time.sleep(3)  # for further samples, which must not repeat the warning
    hold.unlink()
    warned, ended, on_host, within = user.wait(1, 2, 3, 4, status=1)
    assert user.logs("1").count("uses 3 GiB of cuda:") == 1
    assert (warned["state"], within["state"], user.logs("4")) == ("succeeded", "succeeded", "")
    assert "over the 1 GiB that it reserved" in ended["reason"]
    assert "used more memory than it reserved" in user.run("jobs", "1").stdout
    assert "of host memory" in on_host["reason"]


@pytest.mark.parametrize(
    ("flag", "size", "ending"),
    [
        ("--vram=8GiB", "3072", "GPU peak 3 GiB of 8 GiB reserved; next time --vram 3.5GiB"),
        ("--count=1", "23552", "GPU peak 23 GiB of 24 GiB reserved; next time --exclusive"),
    ],
)
def test_run_ends_with_one_line_on_a_terminal_only(user, flag, size, ending):
    arguments = ["run", flag, "--", GPU_JOB, size, str(SECONDS_OF_A_RUN)]
    assert user.run(*arguments).stderr == ""
    screen, terminal = pty.openpty()
    variables = user.environment | {"NO_COLOR": "1"}
    subprocess.run([user.berth.program, *arguments], stderr=terminal, env=variables, check=True)
    os.close(terminal)
    with contextlib.closing(open(screen, "rb", buffering=0)) as file:
        (line,) = file.read(4096).decode().splitlines()
    assert line.startswith("berth: ran ")
    assert line.endswith(ending)


def variables_of(user, *flags, command=("env",), **variables):
    lines = user.run("run", *flags, "--", *command, **variables).stdout.splitlines()
    pairs = (line.partition("=")[::2] for line in lines)
    return {name: value for name, value in pairs if name.startswith(("XLA", "TF_", "PYTORCH"))}


def test_jax_and_tensorflow_stay_inside_a_partial_lease(user):
    on_demand = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
    quarter = {"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.2500"}
    assert variables_of(user, "--vram=6.5GiB") == on_demand | quarter
    assert variables_of(user, "--count=1") == {}
    own = {"XLA_CLIENT_MEM_FRACTION": ".9", "TF_FORCE_GPU_ALLOW_GROWTH": "false"}
    assert variables_of(user, "--vram=6.5GiB", **own) == on_demand | own
    nested = [user.berth.program, "run", "--vram=6.5GiB", "--", "env"]
    assert variables_of(user, "--vram=20GiB", command=nested) == on_demand | quarter
    user.run("run", "--vram=2GiB", "--", user.berth.program, "submit", "--", "env")
    user.wait()
    assert "XLA_" not in user.logs("1")


@pytest.mark.parametrize(
    ("version", "program", "own", "expected"),
    [
        ("2.10.0+cu128", "python3", {}, "per_process_memory_fraction:0.2500"),
        ("2.9.1", "python3", {}, None),
        ("2.10.0.dev20250901", "python3", {}, None),
        ("2.10.0", "env", {}, None),
        ("2.10.0", "python3", {"PYTORCH_ALLOC_CONF": "expandable_segments:True"}, None),
    ],
)
def test_pytorch_is_limited_only_where_it_knows_the_key(user, version, program, own, expected):
    environment = make_environment(user.home / "venv", torch(version, cuda="12.8"))
    write_program(environment / "bin/python3", "#!/bin/sh\nexec env")
    active = {"VIRTUAL_ENV": str(environment), "PATH": f"{environment}/bin:/usr/bin:/bin"}
    variables = variables_of(user, "--vram=6.5GiB", command=[program], **active, **own)
    assert variables.get("PYTORCH_CUDA_ALLOC_CONF") == expected
