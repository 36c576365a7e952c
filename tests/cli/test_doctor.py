"""Each fault that the doctor knows, on a machine made up to have it."""

import json
import shutil
import subprocess
import sys

import pytest

from cli.harness import (
    MACHINES,
    REPOSITORY,
    pci_device,
    set_variables,
    write_tree,
)
from cli.nvidia import rtx_4090


def faults(berth, *arguments, status=1, **variables):
    answer = berth.json("doctor", "--timeout", "60", *arguments, status=status, **variables)
    assert answer["healthy"] == (status != 1)
    found = {each["code"]: each for each in answer["findings"] if each["level"] != "info"}
    assert all(each["hint"] for each in found.values())
    return found


def python_with(berth, tmp_path, files):
    """A real Python, whose packages are made up."""
    (tmp_path / "bin/python3").symlink_to(sys.executable)
    berth.environment["PYTHONPATH"] = str(write_tree(tmp_path / "packages", files))


def torch(cuda, targets="sm_80 sm_90", prelude=""):
    return {
        "torch/version.py": f"__version__ = '2.9.0'\ncuda = {cuda!r}\nhip = None",
        "torch/__init__.py": f"{prelude}\nclass cuda:\n    get_arch_list = {targets!r}.split",
    }


def test_a_sound_machine_has_no_fault(berth, drivers, tmp_path):
    drivers.install(rtx_4090(1, link_width=16, max_link_width=16, clock_reasons=4))
    python_with(berth, tmp_path, torch("13.2"))
    assert berth.run("doctor", "--timeout", "60").stdout == "No fault found; 1 of 1 GPU usable.\n"


def test_missing_and_wrong_kernel_drivers(berth):
    found = faults(berth, "--root", MACHINES / "container-without-drivers")
    assert found.keys() == {"no_driver", "nouveau"}
    assert "0000:31:00.0" in found["nouveau"]["message"]


@pytest.mark.parametrize(
    ("card", "driver", "variables", "code", "words"),
    [
        ({}, {"nvml_init": 18, "cuda_init": 100}, {}, "driver_mismatch", "reboot"),
        ({}, {"nvml_init": 999, "cuda_init": 100}, {}, "access_lost", "restart the container"),
        ({}, {}, {"CUDA_VISIBLE_DEVICES": ""}, "hidden", "unset CUDA_VISIBLE_DEVICES"),
        ({"link_width": 4, "max_link_width": 16}, {}, {}, "narrow_link", "x4 instead of x16"),
        ({"clock_reasons": 0x20, "temperature": 91}, {}, {}, "throttling", "temperature), at 91"),
        ({"mig": 1}, {}, {}, "unusable", "MIG"),
    ],
)
def test_faults_of_a_card(berth, drivers, card, driver, variables, code, words):
    drivers.install(rtx_4090(1, **card), **driver)
    found = faults(berth, **variables)
    assert found.keys() == {code}
    assert words in found[code]["message"] + found[code]["hint"]


@pytest.mark.parametrize("on_bus", [True, False])
def test_a_container_started_without_gpus(berth, tmp_path, on_bus):
    card = pci_device("0000:01:00.0", "0x10de", "0x2684", "nvidia") if on_bus else {}
    root = write_tree(tmp_path / "machine", {".dockerenv": ""} | card)
    set_variables(root, **({} if on_bus else {"NVIDIA_VISIBLE_DEVICES": "all"}))
    found = faults(berth, "--root", root)
    assert found.keys() == {"container_without_gpus"}


@pytest.mark.parametrize("denied", ["dev/kfd", "dev/dri/renderD128"])
def test_no_permission_on_a_device_file(berth, tmp_path, denied):
    root = shutil.copytree(MACHINES / "apu-and-radeon", tmp_path / "machine")
    nodes = dict.fromkeys(["dev/kfd", "dev/dri/renderD128", "dev/dri/renderD129"], "granted")
    found = faults(berth, "--root", write_tree(root, nodes | {denied: "denied"}))
    assert found.keys() == {"access_denied"}
    assert f"no permission on /{denied}" in found["access_denied"]["message"]


@pytest.mark.parametrize(
    ("card", "package", "code"),
    [
        ({}, torch(None), "cpu_only_wheel"),
        ({"major": 6, "minor": 1}, torch("12.8", "sm_70 sm_80 compute_90"), "wheel_architecture"),
        ({"major": 12, "minor": 0}, torch("12.1", "sm_50 sm_90"), "wheel_architecture"),
        ({}, torch("14.0"), "wheel_too_new"),
        ({}, torch("12.8", prelude="raise OSError('no libcudnn.so.9')"), "import_failed"),
        ({}, torch("12.8", prelude="import os; os.abort()"), "import_failed"),
    ],
)
def test_faults_of_pytorch(berth, drivers, tmp_path, card, package, code):
    drivers.install(rtx_4090(1, **card))
    python_with(berth, tmp_path, package)
    assert faults(berth).keys() == {code}


def test_an_import_that_hangs_is_no_verdict(berth, drivers, tmp_path):
    drivers.install(rtx_4090(1), parts=["nvml"])
    python_with(berth, tmp_path, torch("12.8", prelude="import time; time.sleep(600)"))
    assert "timed out" in berth.run("doctor", "--timeout", "3", status=3).stdout


def test_an_onnx_provider_that_is_listed_but_cannot_load(berth, tmp_path):
    module = """
import sys
get_available_providers = "CUDAExecutionProvider CPUExecutionProvider".split
class InferenceSession:
    def __init__(self, model, providers):
        print("error: libcublasLt.so.12: cannot open shared object file", file=sys.stderr)
    get_providers = "CPUExecutionProvider".split
"""
    files = {"onnxruntime/__init__.py": module, "onnxruntime_gpu-1.20.1.dist-info/METADATA": ""}
    python_with(berth, tmp_path, files)
    message = faults(berth)["provider_unloadable"]["message"]
    assert "CUDAExecutionProvider" in message
    assert "libcublasLt.so.12 is missing" in message


@pytest.mark.servers
def test_a_provider_library_that_lacks_a_library(berth, tool, tmp_path):
    libraries = write_tree(tmp_path / "prefix/lib", {"empty.cpp": ""})
    (libraries / "libonnxruntime.so.1").symlink_to(tool("onnx-library") / "lib/libonnxruntime.so.1")
    link = ["g++", "-shared", "empty.cpp", "-L.", "-Wl,--no-as-needed", "-o"]
    subprocess.run([*link, "libgone.so"], cwd=libraries, check=True)
    subprocess.run([*link, "libonnxruntime_providers_cuda.so", "-lgone"], cwd=libraries, check=True)
    (libraries / "libgone.so").unlink()
    found = faults(berth, LD_LIBRARY_PATH=f"{libraries}:{tool('onnx-library')}/lib")
    assert "libgone.so is missing" in found["provider_unloadable"]["message"]


@pytest.mark.servers
def test_the_real_onnx_runtime_is_sound_and_runs_the_doctors_model(berth, tool):
    venv = tool("onnx-package")
    assert faults(berth, status=0, VIRTUAL_ENV=venv) == {}
    # Trying a provider that does load shows that the model is a valid one.
    script = (REPOSITORY / "src/probes/runtimes/checkup.py").read_text()
    script += "\nimport onnxruntime; onnxruntime.InferenceSession(IDENTITY_MODEL)"
    subprocess.run([venv / "bin/python", "-c", script, "onnx"], check=True)


def test_a_sleeping_card_without_a_driver_is_a_fault(berth, tmp_path):
    card = pci_device("0000:01:00.0", "0x10de", "0x2684", **{"power/runtime_status": "suspended"})
    found = faults(berth, "--root", write_tree(tmp_path / "machine", card))
    assert "RTX 4090 (0000:01:00.0)" in found["no_driver"]["message"]


def test_a_mask_that_leaves_a_gpu_is_only_a_note(berth, drivers):
    drivers.install(rtx_4090(1), rtx_4090(2))
    assert "info: " in berth.run("doctor", CUDA_VISIBLE_DEVICES="0").stdout


def test_the_doctor_does_not_trust_the_cache(berth, drivers):
    drivers.install(rtx_4090(1))
    berth.gpus()
    drivers.install(rtx_4090(1), cuda_init=802)
    assert faults(berth).keys() == {"cuda_unusable"}


@pytest.mark.parametrize("override", [None, "11.0.0"])
def test_rocms_override_of_the_target_is_honoured(berth, tmp_path, override):
    root = shutil.copytree(MACHINES / "apu-and-radeon", tmp_path / "machine")
    wheel = {"name": "torch", "version": "2.9", "accelerators": ["none", "rocm"]}
    targets = {"code": "torch_targets", "level": "info", "message": "gfx942 gfx1100"}
    answer = {"devices": [], "runtimes": [wheel], "diagnostics": [targets]}
    write_tree(root, {"answers/python.json": json.dumps(answer)})
    set_variables(root, HSA_OVERRIDE_GFX_VERSION=override)
    found = faults(berth, "--root", root, status=0 if override else 1)
    assert list(found) == ([] if override else ["wheel_architecture"])
