"""The state of the GPU drivers in this process. Nothing here loads or initialises a driver."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctypes import CDLL

# ZE_AFFINITY_MASK as it was when Intel's driver was first seen loaded. Empty until then.
_level_zero_mask: list[str | None] = []


def _loaded(library: str) -> CDLL | None:
    import ctypes  # slow to import, and few calls need it

    try:
        return ctypes.CDLL(library, mode=os.RTLD_NOLOAD)
    except OSError:
        return None


def _query(library: str, function: str, *arguments: int) -> int | None:
    """Calls a function that writes a number. Returns None if its driver is not initialised."""
    import ctypes

    query = getattr(_loaded(library), function, None)
    result = ctypes.c_uint64()
    return result.value if query and query(*arguments, ctypes.byref(result)) == 0 else None


def cuda_device_count() -> int | None:
    """Returns None until CUDA is initialised."""
    return _query("libcuda.so.1", "cuDeviceGetCount")


def cuda_uuids() -> list[str] | None:
    """Returns the hex digits of each CUDA device's UUID, or None until CUDA is initialised."""
    import ctypes

    cuda, count = _loaded("libcuda.so.1"), cuda_device_count()
    if cuda is None or count is None:
        return None
    # Only the newer function tells MIG slices apart.
    get_uuid = getattr(cuda, "cuDeviceGetUuid_v2", None) or cuda.cuDeviceGetUuid
    uuids = []
    for ordinal in range(count):
        handle, uuid = ctypes.c_int(), ctypes.create_string_buffer(16)
        failed = cuda.cuDeviceGet(ctypes.byref(handle), ordinal) or get_uuid(uuid, handle)
        uuids.append("" if failed else uuid.raw.hex())
    return uuids


def initialised_reader_of(variable: str) -> str | None:
    """Returns the name of the driver that has read this variable and will not read it again."""
    if variable.startswith("CUDA_") and cuda_device_count() is not None:
        return "CUDA"
    if variable.startswith(("ROCR_", "HIP_")):
        major_version = 0  # HSA_SYSTEM_INFO_VERSION_MAJOR
        if _query("libhsa-runtime64.so.1", "hsa_system_get_info", major_version) is not None:
            return "ROCm"
    return None


def note_level_zero_mask() -> None:
    """Call this before changing the mask. Level Zero loads Intel's driver when it initialises."""
    if not _level_zero_mask and _loaded("libze_intel_gpu.so.1"):
        _level_zero_mask.append(os.environ.get("ZE_AFFINITY_MASK"))


def level_zero_has_old_mask() -> bool:
    return bool(_level_zero_mask) and _level_zero_mask[0] != os.environ.get("ZE_AFFINITY_MASK")
