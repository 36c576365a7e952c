"""Names a device for PyTorch, ONNX Runtime and llama.cpp.

A record's `ordinals` date from its discovery, and apply() renumbers the GPUs. So each function here
discovers again, under the visibility variables that are set now.
"""

from __future__ import annotations

import os
import sys

from . import _drivers
from ._call import call
from ._errors import Error
from ._lazy import _enums, _types
from ._records import Device, Inventory

_VISIBILITY_VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "ONEAPI_DEVICE_SELECTOR",
)
_TORCH_TYPES = {"cuda": "cuda", "rocm": "cuda", "oneapi": "xpu"}
_LLAMA_CPP_PREFIXES = {"cuda": "CUDA", "rocm": "ROCm", "oneapi": "SYCL", "vulkan": "Vulkan"}
_PIN_HINT = "reserve the GPU and call apply() before any use of a GPU"

# The allowance for a GPU's context, outside a framework's pool, as in src/leases/frameworks.cpp.
_CONTEXT_BYTES = 512 << 20

# A training loop may ask for its device at each step, which must not cost a discovery.
_torch_devices: dict[tuple[object, ...], str] = {}


def _unsupported(device: Device, problem: str, hint: str | None = None) -> Error:
    return Error("unsupported", f"{device.name or device.id} ({device.id}): {problem}", hint)


def _native_api(device: Device) -> _enums.Accelerator | None:
    return device.accelerators[0] if device.accelerators else None


def _discover(devices: list[Device], probing: _types.Mapping[str, object] | None) -> Inventory:
    """Discovers this machine, and raises Error unless it has all the devices."""
    wake = any(device.type != "cpu" for device in devices)  # a sleeping GPU has no sure number
    inventory = Inventory(call("discover", {**(probing or {}), "wake": wake})[0])
    here = {device.key for device in inventory.devices}
    for device in devices:
        if device.location != "local" or device.key not in here:
            if device.location == "local" and device.node == "assumed":
                problem = "an assumed device cannot be used, because it is not real"
                raise _unsupported(device, problem, "leave out assume to get real devices")
            problem = f"this device of node {device.node!r} was not found on this machine"
            hint = None if inventory.complete else "a driver did not answer; see berth.doctor()"
            raise _unsupported(device, problem, hint)
    return inventory


def _visible(device: Device, inventory: Inventory) -> Device:
    """Returns the device's current record, and raises Error if it is hidden or broken."""
    current = next(each for each in inventory.devices if each.key == device.key)
    if current.status in ("hidden", "error"):
        raise _unsupported(device, f"this process cannot use it: {current.status_reason}")
    return current


def _check_sycl_order(device: Device, inventory: Inventory) -> None:
    """PyTorch skips integrated GPUs beside discrete ones, and llama.cpp sorts GPUs by size."""
    if len({each.name for each in inventory.devices if "oneapi" in each.ordinals}) > 1:
        problem = "its number is unknown, because Intel GPUs of different models are visible"
        raise _unsupported(device, problem, _PIN_HINT)
    selector = os.environ.get("ONEAPI_DEVICE_SELECTOR", "").lower()
    if selector not in ("", "level_zero:*", "level_zero:gpu"):
        problem = "its number is unknown, because ONEAPI_DEVICE_SELECTOR renumbers the GPUs"
        raise _unsupported(device, problem, "unset that variable")


def _number_for_child(device: Device, inventory: Inventory, api: _enums.Accelerator) -> int:
    """Returns the device's number in a driver that is initialised under the current variables."""
    ordinal = _visible(device, inventory).ordinals.get(api)
    if ordinal is None:
        raise _unsupported(device, f"its number in {api} is unknown", _PIN_HINT)
    if api == "oneapi":
        _check_sycl_order(device, inventory)
    return ordinal


def _number_here(device: Device, inventory: Inventory, api: _enums.Accelerator) -> int:
    """Returns the device's number in this process, whose driver may have read older variables."""
    if api == "cuda" and device.uuid and (uuids := _drivers.cuda_uuids()) is not None:
        digits = device.uuid.partition("-")[2].replace("-", "").lower()
        if digits not in uuids:
            problem = "CUDA was initialised in this process while the GPU was hidden"
            raise _unsupported(device, problem, "use the GPU in a new process")
        return uuids.index(digits)
    if api == "oneapi" and _drivers.level_zero_has_old_mask():
        problem = "its number is unknown, because ZE_AFFINITY_MASK changed after Level Zero started"
        raise _unsupported(device, problem, _PIN_HINT)
    return _number_for_child(device, inventory, api)


def _check_torch_vendor(device: Device) -> None:
    """PyTorch calls both NVIDIA's and AMD's GPUs "cuda", so the wrong build would use another."""
    version = getattr(sys.modules.get("torch"), "version", None)
    other = {"cuda": "hip", "rocm": "cuda"}.get(_native_api(device) or "")
    if other and getattr(version, other, None):
        problem = f"this PyTorch is built for {other.upper()}, and cannot use the GPU"
        raise _unsupported(device, problem)


def _find_torch_device(device: Device, probing: _types.Mapping[str, object] | None) -> str:
    inventory = _discover([device], probing)
    if device.type == "cpu":
        return "cpu"
    api = _native_api(device)
    if api is None or api not in _TORCH_TYPES:
        raise _unsupported(device, "PyTorch needs CUDA, ROCm or oneAPI to use it")
    return f"{_TORCH_TYPES[api]}:{_number_here(device, inventory, api)}"


def torch_device(device: Device, probing: _types.Mapping[str, object] | None = None) -> str:
    _check_torch_vendor(device)
    state = (
        device.key,
        device.location,
        _drivers.cuda_device_count(),
        _drivers.level_zero_has_old_mask(),
        *map(os.environ.get, _VISIBILITY_VARIABLES),
    )
    if state not in _torch_devices:
        _torch_devices[state] = _find_torch_device(device, probing)
    return _torch_devices[state]


def _memory_limit(device: Device, inventory: Inventory, lease_id: str | None) -> int | None:
    """Returns what a framework's pool may take of the lease, or None if the lease has no size."""
    parts = (part for lease in inventory.leases if lease.id == lease_id for part in lease.devices)
    for part in parts:
        if part.id == device.id and not part.exclusive:
            return max(part.promised_bytes - _CONTEXT_BYTES, part.promised_bytes // 2)
    return None


def onnx_providers(
    device: Device,
    probing: _types.Mapping[str, object] | None = None,
    lease_id: str | None = None,
) -> _types.OnnxProviders:
    inventory = _discover([device], probing)
    on_cpu: _types.OnnxProviders = [("CPUExecutionProvider", {})]
    if device.type == "cpu":
        return on_cpu
    api = _native_api(device)
    if api == "oneapi":
        _number_here(device, inventory, api)
        # OpenVINO has an order of its own, so only "the one GPU" is certain.
        if sum("oneapi" in each.ordinals for each in inventory.devices) > 1:
            problem = "its number in OpenVINO is unknown, because several Intel GPUs are visible"
            raise _unsupported(device, problem, _PIN_HINT)
        return [("OpenVINOExecutionProvider", {"device_type": "GPU"}), *on_cpu]
    if api == "cuda":
        provider, limit_option = "CUDAExecutionProvider", "gpu_mem_limit"
    elif api == "rocm":  # ONNX Runtime 1.23 removed ROCMExecutionProvider
        provider, limit_option = "MIGraphXExecutionProvider", "migraphx_mem_limit"
    else:
        raise _unsupported(device, "ONNX Runtime needs CUDA, ROCm or oneAPI to use it")
    options = {"device_id": _number_here(device, inventory, api)}
    if limit := _memory_limit(device, inventory, lease_id or os.environ.get("BERTH_LEASE")):
        options[limit_option] = limit
    return [(provider, options), *on_cpu]


def _vulkan_number(device: Device, inventory: Inventory) -> int:
    ordinal = str(_number_for_child(device, inventory, "vulkan"))
    mask = os.environ.get("GGML_VK_VISIBLE_DEVICES")
    if mask is not None:
        entries = mask.replace(",", " ").split()
        if ordinal not in entries:
            raise _unsupported(device, "GGML_VK_VISIBLE_DEVICES hides it from llama.cpp")
        return entries.index(ordinal)
    # Without the variable, llama.cpp drops some of Vulkan's devices before it numbers them.
    if sum(each.type == "gpu" and "vulkan" in each.accelerators for each in inventory.devices) > 1:
        hint = 'reserve the GPU with accelerator="vulkan", and call apply()'
        raise _unsupported(device, "its number in llama.cpp's Vulkan back end is unknown", hint)
    return 0


def _llama_cpp_name(device: Device, inventory: Inventory) -> str:
    apis = [api for api in device.accelerators if api in _LLAMA_CPP_PREFIXES]
    if not apis:
        raise _unsupported(device, "llama.cpp needs CUDA, ROCm, oneAPI or Vulkan to use it")
    if "vulkan" in apis and "GGML_VK_VISIBLE_DEVICES" in os.environ:
        apis.insert(0, "vulkan")
    # Prefer a back end that the installed llama.cpp has.
    built = [
        api for each in inventory.runtimes if each.name == "llama.cpp" for api in each.accelerators
    ]
    api = next((api for api in apis if api in built), apis[0])
    if api == "vulkan":
        return f"Vulkan{_vulkan_number(device, inventory)}"
    return f"{_LLAMA_CPP_PREFIXES[api]}{_number_for_child(device, inventory, api)}"


def llama_cpp_args(
    devices: list[Device], probing: _types.Mapping[str, object] | None = None
) -> list[str]:
    inventory = _discover(devices, probing)
    names = [_llama_cpp_name(device, inventory) for device in devices if device.type != "cpu"]
    return ["--device", ",".join(names) or "none"]
