"""`berth bench`, the figures that it keeps, and the kernels that it ships. No speed is asserted."""

import re
import shutil
import subprocess
import sys

import pytest

from cli.harness import MIB, REPOSITORY, assert_has, skip
from cli.nvidia import rtx_4090, uuid

BRIEFLY = ["--duration", "0.05"]
KEPT = ["read_bytes_per_second", "copy_bytes_per_second", "fp32_flops", "fp64_flops"]
FIGURES = [*KEPT, "host_to_device_bytes_per_second", "launch_latency_seconds"]
PTX_FILES = ["src/compute/bench/kernels.ptx", "tests/conformance/conformance.ptx"]


def small_card(bus, **changes):
    """The stand-in runs each thread on the host, so its card has little of everything."""
    sizes = {"units": 1, "l2": MIB, "total": 32 * MIB, "reserved": 0, "used": 0}
    return rtx_4090(bus, **sizes) | changes


def bench(berth, *arguments, **options):
    (result,) = berth.json("bench", *arguments, *BRIEFLY, **options)["results"]
    return result


def test_the_cpu_is_measured_and_its_figures_become_facts(berth):
    assert set(berth.cpu()["measured"].values()) == {None}
    result = bench(berth, "cpu")
    assert all(result[key] > 0 for key in FIGURES), result
    cpu = berth.cpu()
    assert_has(result, {"id": cpu["id"], "accelerator": "none", "kept": True})
    assert cpu["measured"] == {key: result[key] for key in KEPT}
    assert cpu["sources"]["measured.fp32_flops"] == "measured"
    assert 2 * result["buffer_bytes"] <= cpu["memory"]["total_bytes"] / 2


@pytest.mark.servers
def test_the_cpu_is_measured_through_opencl(berth, pocl):
    result = bench(berth, "cpu", "--accelerator", "opencl", "--timeout", "60")
    assert all(result[key] > 0 for key in FIGURES), result
    assert_has(result, {"accelerator": "opencl", "kernels": "OpenCL C", "kept": False})


def test_a_card_is_found_by_uuid_and_released(berth, drivers):
    drivers.install(small_card(1), small_card(2, total=64 * MIB))
    result = bench(berth, uuid(2), CUDA_VISIBLE_DEVICES="1,0")
    assert all(result[key] > 0 for key in FIGURES), result
    assert_has(result, {"id": uuid(2), "kernels": "PTX", "buffer_bytes": 8 * MIB})
    assert len(drivers.calls("cuda_retain")) == len(drivers.calls("cuda_release")) == 1


def test_figures_are_kept_for_one_device_and_driver(berth, drivers, tmp_path):
    def measured(*arguments):
        return [gpu["measured"]["fp32_flops"] for gpu in berth.gpus(*arguments)]

    cards = [small_card(1), small_card(2)]
    drivers.install(*cards, version="580.1")
    assert not bench(berth, uuid(1), "--no-keep")["kept"]
    assert measured() == [None, None]
    rate = bench(berth, uuid(1))["fp32_flops"]
    assert measured() == [rate, None]

    # The stand-in is far slower than its peak, so the card that was not measured now wins.
    assert berth.json("resolve")["target"]["id"] == uuid(2)

    drivers.install(*cards, version="590.2")
    assert measured() == [None, None]
    drivers.install(*cards, version="580.1")
    assert measured() == [rate, None]
    (kept,) = tmp_path.glob(".cache/berth/*/measured-1/*.json")
    kept.write_text(kept.read_text().replace(str(rate), '"garbled"'))
    assert measured() == [None, None]


@pytest.mark.parametrize(
    ("changes", "reason"), [({"load": 90}, "busy"), ({"l2": 72 * MIB}, "larger than the cache")]
)
def test_misleading_figures_are_not_kept(berth, drivers, changes, reason):
    drivers.install(small_card(1, **changes))
    assert reason in bench(berth)["not_kept_reason"]
    assert berth.gpus()[0]["measured"]["fp32_flops"] is None


@pytest.mark.parametrize(
    "kernel", ["read_words", "copy_one", "copy_four", "multiply_add_fp32", "multiply_add_fp64"]
)
def test_a_wrong_result_is_a_failure(berth, drivers, kernel):
    drivers.install(small_card(1), faulty_kernel=kernel)
    error = berth.json("bench", *BRIEFLY, status=3)["error"]
    assert error["code"] == "device_failed"
    assert "wrong result" in error["message"]


def test_a_card_that_cannot_be_measured_says_why(berth, drivers):
    drivers.install(small_card(1, used=30 * MIB))
    assert berth.json("bench", status=3)["error"]["code"] == "out_of_memory"
    drivers.install(small_card(1), cuda_retain=46)
    assert "CUDA error 46" in berth.json("bench", status=3)["error"]["message"]
    error = berth.json("bench", "cpu", "--accelerator", "metal", status=3)["error"]
    assert error["code"] == "unsupported"
    berth.run("bench", "--duration", "0", status=2)
    berth.run("bench", "--accelerator", "metal", status=1)


def test_the_text_form_shows_peaks_and_progress(berth, drivers):
    drivers.install(small_card(1))
    printed = berth.run("bench", *BRIEFLY)
    assert re.search(r"^copy +[\d.]+ GB/s +1\.01 TB/s +\d+%", printed.stdout, re.M), printed.stdout
    assert "62% FP32" in printed.stderr


def test_the_saxpy_example_runs_on_the_best_device(berth, build, drivers):
    example = build / "bin/example_saxpy"
    assert berth.run("cpu", program=example).stdout.startswith(f"{berth.cpu()['name']}: right")
    drivers.install(small_card(1))
    assert berth.run(program=example).stdout.startswith("NVIDIA GeForce RTX 4090: right")


def test_verify_gpu_runs_the_suite_and_notices_a_slow_card(berth, drivers):
    if "sanitize" in str(berth.program):
        pytest.skip("Python cannot load a stand-in that was built with a sanitizer")
    drivers.install(small_card(1, total=256 * MIB), parts=("nvml", "cuda", "smi"))
    script = REPOSITORY / "scripts/verify_gpu.py"
    arguments = [script, berth.program, "--without-runtime"]
    printed = berth.run("-B", *arguments, program=sys.executable, status=1).stdout
    assert "ok      0000:01:00.0 status of the conformance suite on cuda" in printed
    assert "ok      0000:01:00.0 status of the SAXPY example" in printed
    assert printed.count("ok      0000:01:00.0 active blocks") == 40
    assert "ok      packed jobs that got their memory" in printed
    assert "DIFFERS 0000:01:00.0 fp32_flops" in printed


@pytest.mark.servers
@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120"])
def test_all_ptx_assembles_without_spills(tool, tmp_path, architecture):
    (ptxas,) = tool("ptxas").glob("lib/python*/site-packages/nvidia/*/bin/ptxas")
    example = re.search(
        r'ptx = R"\((.*?)\)";', (REPOSITORY / "examples/saxpy.cpp").read_text(), re.S
    )
    (tmp_path / "saxpy.ptx").write_text(example[1])
    for path in [tmp_path / "saxpy.ptx", *(REPOSITORY / name for name in PTX_FILES)]:
        flags = [f"-arch={architecture}", "--warn-on-spills", "--warning-as-error"]
        subprocess.run([ptxas, *flags, path, "-o", tmp_path / "out.cubin"], check=True)


@pytest.mark.servers
@pytest.mark.parametrize("name", PTX_FILES)
def test_the_ptx_is_made_from_its_source(name):
    if not shutil.which("clang++-19"):
        skip("clang 19 is not installed; ./dev test --all does that")
    ptx = REPOSITORY / name
    command = [REPOSITORY / "scripts/make_ptx.sh", ptx.with_suffix(".cu")]
    assert subprocess.check_output(command, text=True) == ptx.read_text()
