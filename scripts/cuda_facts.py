"""Prints the PCI address and attributes of each CUDA device that this process sees, as JSON.

usage: cuda_facts.py runtime|driver
"""

import ctypes
import glob
import json
import os
import sys

# The numbers are the same for cudaDeviceGetAttribute and cuDeviceGetAttribute.
ATTRIBUTES = {
    "max_threads_per_block": 1,
    "shared_memory_per_block_bytes": 8,
    "warp_size": 10,
    "clock_khz": 13,
    "compute_units": 16,
    "memory.unified": 18,
    "features.concurrent_kernels": 31,
    "memory.ecc": 32,
    "pci_bus": 33,
    "pci_slot": 34,
    "memory.bus_width_bits": 37,
    "l2_cache_bytes": 38,
    "max_threads_per_unit": 39,
    "pci_domain": 50,
    "compute_capability.major": 75,
    "compute_capability.minor": 76,
    "shared_memory_per_unit_bytes": 81,
    "registers_per_unit": 82,
    "features.managed_memory": 83,
    "shared_memory_per_block_opt_in_bytes": 97,
    "max_blocks_per_unit": 106,
}


def load_runtime() -> ctypes.CDLL:
    folders = [f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/lib64"]
    folders += [f"{packages}/nvidia/*/lib" for packages in sys.path]
    found = [path for folder in folders for path in glob.glob(f"{folder}/libcudart.so.*")]
    for name in [*found, "libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0"]:
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    sys.exit("no CUDA runtime was found: set CUDA_HOME, or pass --without-runtime")


def main() -> None:
    if sys.argv[1] == "runtime":
        library = load_runtime()
        get_count, get_attribute = library.cudaGetDeviceCount, library.cudaDeviceGetAttribute
    else:
        library = ctypes.CDLL("libcuda.so.1")
        library.cuInit(0)
        get_count, get_attribute = library.cuDeviceGetCount, library.cuDeviceGetAttribute

    value = ctypes.c_int()
    if (error := get_count(ctypes.byref(value))) != 0:
        sys.exit(f"CUDA gave error {error}")
    devices = []
    for ordinal in range(value.value):
        facts = {}
        for name, number in ATTRIBUTES.items():
            if get_attribute(ctypes.byref(value), number, ordinal) == 0:
                facts[name] = value.value
        address = [facts.pop(f"pci_{part}") for part in ("domain", "bus", "slot")]
        facts["clock_mhz"] = facts.pop("clock_khz") // 1000
        devices.append({"pci": "{:04x}:{:02x}:{:02x}.0".format(*address), "facts": facts})
    json.dump(devices, sys.stdout)


if __name__ == "__main__":
    main()
