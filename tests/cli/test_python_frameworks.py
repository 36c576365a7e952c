"""What a lease and a device give to PyTorch, ONNX Runtime and llama.cpp."""

import json
import subprocess
import textwrap

import pytest

from cli import architectures
from cli.harness import GIB, MIB, write_program, write_tree
from cli.model_files import write_model
from cli.nvidia import a100_in_slices, rtx_3090, rtx_4090, uuid
from cli.test_fit_llama_cpp import oracle
from cli.test_other_apis import NVIDIA, PROPRIETARY, arc, vulkan

PRELUDE = """
import ctypes, functools
reserve = functools.partial(berth.reserve, timeout=60)
devices = berth.discover(timeout=60).devices
ON_CPU = ("CPUExecutionProvider", {})

def card_at(torch_device):
    '''Initialises CUDA, and asks it for the UUID of the card with that number.'''
    cuda, found = ctypes.CDLL("libcuda.so.1"), ctypes.create_string_buffer(16)
    assert cuda.cuInit(0) == 0
    assert cuda.cuDeviceGetUuid_v2(found, int(torch_device.removeprefix("cuda:"))) == 0
    return found.raw.hex()

def digits(device):
    return device.uuid[4:].replace("-", "")

def refusal(method):
    try:
        raise AssertionError(method())
    except berth.Error as error:
        return str(error)
"""


@pytest.fixture
def run(python):
    return lambda code, **options: python.script(PRELUDE + textwrap.dedent(code), **options)


@pytest.fixture
def three_cards(drivers):
    """By default CUDA puts the last card first, because it is the fastest."""
    drivers.install(rtx_3090(1), rtx_3090(2), rtx_4090(3))


@pytest.mark.parametrize("form", ["index", "uuid"])
def test_names_follow_apply_and_release(run, three_cards, form):
    run(f"""
        other, card = devices[:2]
        with reserve(vram="8GiB", only=card, visible_as="{form}") as lease:
            assert lease.torch_device() == card.torch_device() == "cuda:2"
            lease.apply()
            assert lease.torch_device() == card.torch_device() == "cuda:0"
            assert lease.llama_cpp_args() == card.llama_cpp_args() == ["--device", "CUDA0"]
            assert "hidden by CUDA_VISIBLE_DEVICES" in refusal(other.torch_device)
        for method in lease.torch_device, lease.onnx_providers, lease.llama_cpp_args:
            assert "no longer held" in refusal(method)
        assert card.torch_device() == "cuda:2" and card_at("cuda:2") == digits(card)
        """)


def test_each_gpu_of_a_lease_is_the_card_that_cuda_has_at_that_number(run, three_cards):
    run("""
        with reserve(count=2, exclude=devices[0]) as lease:
            lease.apply()
            names = [lease.torch_device(index) for index in range(2)]
            assert [card_at(name) for name in names] == [digits(each) for each in lease.devices]
            assert lease.llama_cpp_args() == ["--device", "CUDA0,CUDA1"]
            assert lease.onnx_providers(1) == [("CUDAExecutionProvider", {"device_id": 1}), ON_CPU]
        assert [each.torch_device() for each in lease.devices] == names
        """)


@pytest.mark.parametrize("mask", ["2,0", f"{uuid(2)},{uuid(3)}"])
def test_the_users_own_mask_counts(run, three_cards, mask):
    code = """
        names = [each.torch_device() for each in devices[1:3]]
        assert names == ["cuda:0", "cuda:1"]
        assert [card_at(name) for name in names] == [digits(each) for each in devices[1:3]]
        """
    run(code, CUDA_VISIBLE_DEVICES=mask)


def test_an_initialised_cuda_keeps_its_numbers_but_a_child_does_not(run, three_cards):
    code = """
        assert card_at("cuda:1") == digits(devices[0])
        os.environ["CUDA_VISIBLE_DEVICES"] = "1,2"
        assert devices[0].torch_device() == "cuda:1"
        assert devices[0].llama_cpp_args() == ["--device", "CUDA0"]
        assert "while the GPU was hidden" in refusal(devices[1].torch_device)
        """
    run(code, CUDA_VISIBLE_DEVICES="0,1")


def test_a_mig_slice_has_a_number_only_if_cuda_shows_it(run, drivers):
    drivers.install(*a100_in_slices(1))
    run("""
        first, second = (each for each in devices if each.parent)
        assert "its number in cuda is unknown" in refusal(second.torch_device)
        with reserve(only=second) as lease:
            lease.apply()
            assert lease.torch_device() == "cuda:0"
        assert card_at(first.torch_device()) == digits(first)
        assert first.torch_device() == "cuda:0"
        """)


def test_onnx_runtime_gets_the_same_memory_limit_as_jax(run, three_cards):
    run("""
        for size, limit in ("8GiB", 7680 << 20), ("600MiB", 300 << 20):
            with reserve(vram=size, only=devices[0]) as lease:
                options = {"device_id": 1, "gpu_mem_limit": limit}
                assert lease.onnx_providers() == [("CUDAExecutionProvider", options), ON_CPU]
                assert devices[0].onnx_providers()[0][1] == {"device_id": 1}
                share = float(lease.environment["XLA_PYTHON_CLIENT_MEM_FRACTION"])
                assert abs(share - limit / devices[0].memory.total_bytes) < 1e-4
        """)


def test_a_job_under_berth_run_gets_its_card_and_limit(berth, python, three_cards):
    code = python.source("print(json.dumps(berth.require(timeout=60).onnx_providers()[0][1]))")
    need = ["--vram=8GiB", "--only", uuid(2), "--timeout=60"]
    printed = berth.run("run", *need, "--", python.program, "-c", code).stdout
    assert json.loads(printed) == {"device_id": 0, "gpu_mem_limit": 8 * GIB - 512 * MIB}


def test_a_device_that_is_not_here_has_no_name(run, three_cards):
    run("""
        remote = berth.Device(devices[0].to_dict() | {"node": "box", "location": "network"})
        assumed = berth.available(assume="RTX 4090", assume_ram="32GiB")
        for device in remote, *assumed:
            words = "was not found on this" if device is remote else "an assumed device cannot be"
            for method in device.torch_device, device.onnx_providers, device.llama_cpp_args:
                assert words in refusal(method)
        """)


def test_an_index_beyond_the_lease_says_how_many_devices_it_has(run, three_cards):
    printed = run("""
        with reserve() as lease:
            assert lease.torch_device(-1) == lease.torch_device()
            for method in lease.torch_device, lease.onnx_providers:
                try:
                    method(1)
                except IndexError as error:
                    print(error)
        """)
    assert printed.count("index 1 is out of range: the lease has 1 device,") == 2


def test_a_pytorch_for_another_vendor_is_refused(run, three_cards, tmp_path):
    write_tree(tmp_path, {"torch/__init__.py": "from . import version"})
    write_tree(tmp_path, {"torch/version.py": "cuda, hip = None, '7.0'"})
    run("""
        sys.path.insert(0, os.environ["HOME"])
        import torch
        assert "this PyTorch is built for HIP" in refusal(devices[0].torch_device)
        """)


def test_a_lease_for_a_model_adds_the_models_arguments(run, three_cards, tmp_path):
    code = """
        with reserve(model=os.environ["MODEL"], context=512, only=devices[1]) as lease:
            assert lease.llama_cpp_args() == [*lease.argv[1:], "--device", "CUDA2"]
        with reserve(model=os.environ["MODEL"], context=512, accelerator="none") as lease:
            assert lease.llama_cpp_args() == lease.argv[1:] and "none" in lease.argv
        """
    run(code, MODEL=write_model(tmp_path / "model.gguf"))


@pytest.mark.servers
def test_amd_gpus(run, drivers):
    radeon = {"kind": "radeon", "name": "Radeon RX 7900 XTX", "total": 24 * GIB, "warp": 32}
    drivers.install(*(radeon | {"bus": bus, "units": 48} for bus in (3, 4)), parts=["hip"])
    run("""
        with reserve(only=devices[1]) as lease:
            assert lease.torch_device() == "cuda:1"
            lease.apply()
            assert lease.torch_device() == "cuda:0"
            assert lease.onnx_providers()[0] == ("MIGraphXExecutionProvider", {"device_id": 0})
            assert lease.llama_cpp_args() == ["--device", "ROCm0"]
        """)


@pytest.mark.servers
def test_intel_gpus_have_a_number_only_if_it_is_certain(run, drivers, berth):
    stand_in = drivers.folder / "lib/libze_stand_in.so"
    berth.environment["ZE_ENABLE_ALT_DRIVERS"] = str(stand_in)
    other_model = arc(5, name="Intel(R) Arc(TM) A380 Graphics", device=0x56A5)
    drivers.install(arc(3), arc(4), other_model, parts=["level_zero"])
    stand_in.with_name("libze_intel_gpu.so.1").symlink_to(stand_in)
    run("""
        card = devices[1]
        assert "different models are visible" in refusal(card.torch_device)
        os.environ["ZE_AFFINITY_MASK"] = "0,1"
        assert card.torch_device() == "xpu:1"
        assert "several Intel GPUs are visible" in refusal(card.onnx_providers)
        os.environ["ONEAPI_DEVICE_SELECTOR"] = "level_zero:1"
        assert "ONEAPI_DEVICE_SELECTOR" in refusal(card.torch_device)
        del os.environ["ONEAPI_DEVICE_SELECTOR"]
        with reserve(vram="2GiB", only=card) as lease:
            lease.apply()
            assert lease.torch_device() == "xpu:0"
            assert lease.onnx_providers()[0][1] == {"device_type": "GPU"}
            assert lease.llama_cpp_args() == ["--device", "SYCL0"]
            ctypes.CDLL("libze_intel_gpu.so.1")
        assert "changed after Level Zero started" in refusal(card.torch_device)
        """)


@pytest.fixture
def vulkan_cards(drivers):
    """Vulkan lists them in the opposite order to CUDA."""
    name = "NVIDIA GeForce RTX 4090"
    drivers.install(
        *(rtx_4090(bus) for bus in (1, 2)),
        *(vulkan(name, NVIDIA, 0x2684, PROPRIETARY, uuid=uuid(bus)) for bus in (2, 1)),
        parts=["nvml", "cuda", "vulkan"],
    )


@pytest.mark.servers
def test_llama_cpp_is_addressed_through_the_back_end_that_it_has(run, vulkan_cards, tmp_path):
    write_program(tmp_path / "bin/llama-server", "#!/bin/sh\necho 'version: 9222 (abc)' >&2")
    write_tree(tmp_path, {"bin/libggml-vulkan.so": ""})
    run("""
        assert 'accelerator="vulkan"' in refusal(devices[0].llama_cpp_args)
        os.environ["GGML_VK_VISIBLE_DEVICES"] = "1"
        assert devices[0].llama_cpp_args() == ["--device", "Vulkan0"]
        assert "GGML_VK_VISIBLE_DEVICES hides it" in refusal(devices[1].llama_cpp_args)
        """)


@pytest.mark.servers
def test_real_llama_cpp_loads_a_model_where_it_is_told(run, tool, vulkan_cards, tmp_path):
    model = architectures.llama(2, 256, 4, 2, 512, 512).write(tmp_path)
    printed = run("""
        with reserve(accelerator="vulkan", count=2) as lease:
            lease.apply()
            choices = devices[-1], lease.devices[1], lease
            print(json.dumps([each.llama_cpp_args() for each in choices]))
        """)
    command = ["llama-server", "--model", model, "--ctx-size", "512"]
    used = [set(oracle(tool, {"argv": command + each}, gpus=2)) for each in json.loads(printed)]
    assert used == [{"Host"}, {"Host", "Vulkan1"}, {"Host", "Vulkan0", "Vulkan1"}]


@pytest.mark.servers
def test_real_pytorch_takes_the_names(run, tool, three_cards):
    """PyTorch's interpreter cannot load this build's module, so it gets the names as arguments."""
    names = run("print(devices[-1].torch_device(), devices[1].torch_device())").split()
    code = """
import sys, torch
cpu, gpu = sys.argv[1:]
print(torch.ones(3, device=cpu).sum().item(), torch.device(gpu).type, torch.device(gpu).index)
"""
    command = [tool("pytorch") / "bin/python", "-c", code, *names]
    assert subprocess.check_output(command, text=True) == "3.0 cuda 2\n"


def negating_onnx_model():
    """The protobuf of a graph that computes y = -x. Field numbers are those of onnx.proto."""

    def field(number, content):
        if isinstance(content, int):
            return bytes([number << 3, content])
        return bytes([number << 3 | 2, len(content)]) + content

    floats = field(2, field(1, field(1, 1)))
    node = field(1, field(1, b"x") + field(2, b"y") + field(4, b"Neg"))
    ends = field(11, field(1, b"x") + floats) + field(12, field(1, b"y") + floats)
    return field(1, 8) + field(7, node + field(2, b"g") + ends) + field(8, field(2, 13))


@pytest.mark.servers
def test_real_onnx_runtime_runs_a_model_with_the_providers(run, tool, three_cards):
    """This build has no CUDA, so it warns and falls back to the CPU's provider."""
    code = f"""
        import numpy, onnxruntime
        known = set(onnxruntime.get_all_providers())
        assert {{"MIGraphXExecutionProvider", "OpenVINOExecutionProvider"}} <= known
        for need in {{"accelerator": "none"}}, {{"vram": "8GiB"}}:
            with reserve(**need, ram="64MiB") as lease:
                lease.apply()
                providers = lease.onnx_providers()
                assert dict(providers).keys() <= known
                session = onnxruntime.InferenceSession({negating_onnx_model()}, providers=providers)
                print(session.run(None, {{"x": numpy.float32([1, -2])}})[0].tolist())
        """
    assert run(code, program=tool("onnx-package") / "bin/python") == "[-1.0, 2.0]\n" * 2
