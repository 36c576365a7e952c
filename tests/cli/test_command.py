"""Usage, input files and text output."""

import contextlib
import fcntl
import json
import os
import pty
import re
import signal
import struct
import subprocess
import sys
import termios

import pytest

from cli.harness import GIB, MACHINES, MIB, REPOSITORY, assert_has, wait_until, write_program
from cli.nvidia import rtx_3090, rtx_4090
from cli.remote_jobs import background

AMD = ("--root", MACHINES / "apu-and-radeon")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("resolve --vram 8", "--vram: '8' has no unit"),
        ("resolve --vram", "--vram"),
        ("resolve --ram lots", "--ram: 'lots' is not a size"),
        ("resolve --vram 1G --vram 2G", "only once"),
        ("resolve --count 0", "--count"),
        ("resolve --count 2 --accelerator none", "means the CPU"),
        ("check --accelerator cdua", "cuda, rocm"),
        ("check --feature warp", "tensor_cores"),
        ("check --min-compute-capability 86", "not a compute capability"),
        ("list --timeout 0", "--timeout"),
        ("list --timeout nan", "--timeout"),
        ("list --vram 8G", "unknown flag '--vram'"),
        ("list extra", "unexpected argument 'extra'"),
        ("lsit", "unknown command 'lsit'"),
        ("list --root /nonexistent", "/nonexistent: no such folder"),
        ("list --root /usr", "neither sys/ nor proc/"),
        ("list --from /nonexistent", "/nonexistent: No such file"),
        ("list --from /usr", "Is a directory"),
        ("list --from /dev/null", "/dev/null: line 1, column 1"),
        ("list --from /dev/null --root /", "exclude each other"),
        ("list --assume rtx9999", "not in the catalog"),
        ("list --assume H100", "NVIDIA H100 PCIe, NVIDIA H100 80GB HBM3"),
        ("list --assume-ram 64GiB", "--assume-ram needs --assume"),
        ("list --assume 4090 --assume-ram 64MiB", "between 1 GiB and 64 TiB"),
        ("list --assume 4090 --assume-ram 65TiB", "between 1 GiB and 64 TiB"),
        ("list --assume GB10 --assume-ram 64GiB", "shares 128 GiB with its host"),
        (f"catalog {'x' * 201}", "longer than 200 bytes"),
        ("show gtx --assume rtx4090", "no device matches 'gtx'"),
        ("show 4090 --assume 2xrtx4090", "ambiguous"),
        ("capture", "DIR is missing"),
    ],
)
def test_bad_usage_exits_with_2_and_names_the_place(berth, arguments, words):
    result = berth.run(*arguments.split(), status=2)
    assert words in result.stderr
    assert result.stdout == ""
    command, *rest = arguments.split()
    error = json.loads(berth.run(command, "--json", *rest, status=2).stdout)["error"]
    assert words in error["message"]
    assert error.keys() == {"code", "message", "hint"}


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("lsit", "did you mean list?"),
        ("resolve --varm 8G", "did you mean --vram?"),
        ("resolve --gpus=2", "did you mean --count?"),
        ("--vram 8G", "`berth list` does not take --vram; commands that do: resolve, check, run"),
        ("cancel --all", "`berth cancel` does not take --all; commands that do: fit, jobs"),
        ("fit --batch-size 4", "did you mean --batch?"),
        ("fit --seq_len=512", "did you mean --sequence?"),
        ("fit --lora", "did you mean --train lora?"),
        ("resolve --device cuda:0", "did you mean --only?"),
        ("submit --gpu 0 -- true", "did you mean --only?"),
        ("show --device cuda:0", "write the DEVICE without a flag"),
        ("status", "did you mean jobs?"),
        ("queue", "did you mean jobs?"),
        ("ps", "did you mean jobs?"),
        ("kill 1", "did you mean cancel?"),
        ("version", "did you mean --version?"),
        ("fit gpt2", "needs its owner, as in ORG/gpt2"),
        ("fit --model m.gguf", "write the MODEL without a flag"),
        ("resolve --assume RTX 4090", "quote a name that has spaces"),
        ("check --runtime tourch", "did you mean torch?"),
        ("check --runtime PyToch", "did you mean torch?"),
        ("check --runtime onnx-runtime", "did you mean onnx?"),
        ("check --assume 2x4090 --exclude cdua:0", "did you mean cuda:0?"),
        ("check --vram 0", "leave the size out"),
        ("list --from /usr", "--root"),
        ("show cuda:5 --assume 2x4090", "the devices are cuda:0 (NVIDIA GeForce RTX 4090), cuda:1"),
    ],
)
def test_a_slip_gets_a_hint(berth, arguments, hint):
    assert hint in berth.run(*arguments.split(), status=2).stderr


def test_an_empty_name_is_not_the_best_device(berth):
    assert "cannot be empty" in berth.run("show", "", status=2).stderr


def test_a_dry_run_gives_the_command_and_what_the_need_missed(berth):
    flags = ("--dry-run", "--json", "--assume=2x4090", "--exclude=4900")
    result = berth.run("run", *flags, "--", "echo", "hi")
    assert_has(json.loads(result.stdout), {"url": None, "argv": ["echo", "hi"]})
    assert "no device matches '4900'" in result.stderr


def test_leases_fails_where_the_store_cannot_be_read(berth):
    berth.run("leases", status=3, BERTH_STATE_DIR="/dev/null")


def test_an_unknown_level_is_not_passed_over(berth):
    saved = json.dumps({"devices": [], "diagnostics": [{"level": "fatal", "message": "on fire"}]})
    assert "on fire" in berth.run("list", "--from=-", stdin=saved).stderr


def test_check_answers_with_its_status_alone(berth):
    assert berth.run("check", "--vram", "20gb", "--accelerator", "ROCm", *AMD).stdout == ""
    assert berth.run("check", "--vram", "1TiB", *AMD, status=1).stdout == ""
    assert berth.run("resolve", "--shell", "--vram", "1TiB", *AMD, status=1).stdout == ""


def test_a_list_of_devices_may_have_commas(berth):
    assert berth.json("resolve", "--exclude", "rocm:0,rocm:1", *AMD)["target"]["id"] == "cpu"


@pytest.mark.parametrize("facts", [{}, {"location": "network", "pci": "0000:01:00.0"}])
def test_the_shell_form_fails_where_it_cannot_pin(berth, facts):
    gpu = {"type": "gpu", "status": "available", "accelerators": ["cuda"]}
    saved = json.dumps({"devices": [gpu | facts | {"id": "a"}, gpu | {"id": "b"}]})
    arguments = ("resolve", "--shell", "--only", "a", "--from", "-")
    assert berth.run(*arguments, stdin=saved, status=3).stdout == ""


def test_resolve_says_where_and_why(berth):
    output = berth.run("resolve", "--vram", "20GiB", *AMD).stdout
    assert "RX 7900 XTX) is the best of 2 devices that meet the need: it is the fastest" in output
    assert "ROCR_VISIBLE_DEVICES=0" in output
    assert "is a CPU, needs 20 GiB of GPU memory" in output


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_saved_reads_the_same(berth, tmp_path, encoding):
    saved = berth.run("list", "--json", *AMD).stdout
    (tmp_path / "saved.json").write_bytes(("\n" + saved).replace("\n", "\r\n").encode(encoding))
    assert berth.run("list", "--json", "--from", tmp_path / "saved.json").stdout == saved


def test_a_file_past_the_limit_is_refused(berth, tmp_path):
    with open(tmp_path / "huge.json", "wb") as huge:
        huge.truncate(512 * MIB + 1)
    assert "512 MiB" in berth.run("list", "--from", tmp_path / "huge.json", status=2).stderr


def test_text_from_a_file_stays_text(berth):
    hostile = "x\033]0;title\a\x9b\u202e\n'$(reboot)"
    device = {"id": hostile, "name": hostile, "node": hostile, "uuid": f"GPU-{hostile}"}
    device |= {"type": "gpu", "accelerators": ["cuda"], "status": "available", "ordinals": {}}
    devices = [device, device | {"id": "b", "status": "error", "status_reason": hostile}]
    saved = json.dumps({"devices": devices, "runtimes": [{"name": hostile}]})
    for command in (["list"], ["resolve"], ["resolve", "--shell"]):
        result = berth.run(*command, "--from", "-", stdin=saved)
        assert not set(result.stdout + result.stderr) & set("\033\a\x9b\u202e")
    assert result.stdout == ""


def test_a_full_disk_is_a_failure(berth):
    with open("/dev/full", "w") as full:
        assert subprocess.run([berth.program, *AMD], stdout=full, stderr=full).returncode == 3


def on_terminal(berth, columns, *arguments, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    subprocess.run([berth.program, *arguments], stdout=theirs, env=berth.environment | variables)
    os.close(theirs)
    output = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as screen:
        while chunk := screen.read(65536):
            output += chunk
    return output.decode()


@pytest.mark.parametrize("columns", [40, 60, 80, 200])
def test_tables_fit_the_terminal(berth, columns):
    lines = on_terminal(berth, columns, "resolve", "--vram", "1G", *AMD, NO_COLOR="1").splitlines()
    assert max(map(len, lines)) <= columns
    assert lines[0].index("STATUS") == lines[1].index("avail")


def test_colour_is_for_terminals_and_blocks_for_utf8(berth, drivers):
    drivers.install(rtx_4090(1, used=12 * GIB))
    assert "\033[32m█████░░░░░" in on_terminal(berth, 120)
    assert "\033" not in on_terminal(berth, 120, NO_COLOR="1") + berth.run().stdout
    assert "#####....." in berth.run(LANG="C").stdout


def test_ctrl_c_during_a_remote_submit_says_how_to_continue(berth, tmp_path):
    asked = tmp_path / "asked"
    write_program(tmp_path / "bin/ssh", f"#!/bin/sh\n: > {asked}\nexec /bin/sleep 30")
    with background(berth, "submit", "--node=ssh://box", "--timeout=60", "--", "true") as job:
        wait_until(asked.exists, "the call to ssh")
        assert job.signal(signal.SIGINT) == -signal.SIGINT
        assert "repeat this command" in job.process.stderr.read()


def test_the_examples_run(berth, drivers, build):
    drivers.install(rtx_3090(1), rtx_4090(2))
    assert "use NVIDIA GeForce RTX 4090" in berth.run(program=build / "bin/example_readme").stdout
    refused = berth.run(program=build / "bin/example_explain", status=1, CUDA_VISIBLE_DEVICES="")
    assert "BERTH_LEASE" in berth.run(program=build / "bin/example_reserve").stdout
    assert "hidden by CUDA_VISIBLE_DEVICES" in refused.stdout


@pytest.mark.parametrize("honest", [True, False])
def test_verify_gpu_notices_a_difference(berth, drivers, tmp_path, honest):
    if "sanitize" in str(berth.program):
        pytest.skip("Python cannot load a stand-in that was built with a sanitizer")
    worn = rtx_4090(2, ecc=1, lifetime_uncorrected=3, remap_pending=1, remap_failed=0)
    drivers.install(rtx_3090(1), worn, parts=["nvml", "cuda", "smi"])
    if not honest:
        smi = tmp_path / "bin/nvidia-smi"
        smi.write_text(smi.read_text().replace('"total": total', '"total": total + 64'))
    script = REPOSITORY / "scripts/verify_gpu.py"
    arguments = (script, berth.program, "--without-runtime", "--facts-only")
    output = berth.run(*arguments, program=sys.executable, status=0 if honest else 1).stdout
    assert ("DIFFERS" in output) != honest
    assert "a pinned child" in output
    assert "row_remap_pending: berth True, expected True" in output


def test_show_gives_each_fact_with_its_source(berth, drivers):
    drivers.install(rtx_3090(1), rtx_4090(2))
    text = berth.run("show").stdout
    assert text.startswith("NVIDIA GeForce RTX 4090 (nvidia gpu)\n")
    for line in [
        "total nvml 23.99 GiB",
        "compute units cuda 128",
        "bandwidth derived 1008 GB/s",
        "ray_tracing catalog yes",
        "utilization nvml 3%",
    ]:
        assert line in [" ".join(each.split()) for each in text.splitlines()]
    assert re.search(r"unknown: .*power limit", text)
    assert berth.json("show", "01:00.0")["device"] == berth.gpus()[0]


def test_assumed_devices_are_idle_and_alone(berth):
    answer = berth.json(
        "resolve", "--total-vram", "60GiB", "--assume", "2x RTX 3090", "--assume", "rtx4090"
    )
    assert [device["compute_units"] for device in answer["devices"]] == [128, 82, 82]
    assert answer["environment"]["CUDA_VISIBLE_DEVICES"] == "2,0,1"
    assert answer["rejected"] == []


def test_tune_draws_occupancy_and_refuses_the_impossible(berth):
    card = ("tune", "--assume", "RTX 4090", "--registers", "128")
    rows = [line.split() for line in berth.run(*card, "--shared-bytes", "4KiB").stdout.splitlines()]
    assert ["512", "█" * 11 + "░" * 21, "33%", "registers", "<"] in rows
    assert berth.json(*card, "--threads", "1024", status=1)["limited_by"] == "registers"
