"""Packs several jobs onto one card for verify_gpu.py.

As a script, this file is one of those jobs.

usage: verify_leases.py BYTES
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from verify_compute import Expect

JOBS = 7
AT_ONCE = 3
CONTEXT_BYTES = 1 << 30


def allocate(size: int) -> None:
    """Allocates after a delay, like a real job. Prints its times and the use that berth saw."""
    start = time.time()
    time.sleep(1)
    cuda = ctypes.CDLL("libcuda.so.1")
    context, address = ctypes.c_void_p(), ctypes.c_uint64()
    error = (
        cuda.cuInit(0)
        or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or cuda.cuCtxPushCurrent_v2(context)
        or cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size))
    )
    listing = subprocess.check_output([os.environ["BERTH"], "leases", "--json", "--timeout=60"])
    own = [
        each for each in json.loads(listing)["leases"] if each["id"] == os.environ["BERTH_LEASE"]
    ]
    time.sleep(1)
    used = own[0]["devices"][0]["used_bytes"]
    json.dump({"start": start, "end": time.time(), "error": error, "used": used}, sys.stdout)


def verify_packing(berth: Path, gpu: Any, expect: Expect) -> None:
    promised = gpu["memory"]["available_bytes"] * 2 // (2 * AT_ONCE + 1)
    allocated = max(promised - CONTEXT_BYTES, promised // 2)
    command = [str(berth), "run", "--only", gpu["id"], f"--vram={promised}", "--timeout=60"]
    command += ["--wait=5m", "--", sys.executable, __file__, str(allocated)]
    with tempfile.TemporaryDirectory() as store:
        variables = os.environ | {"BERTH": str(berth), "BERTH_STATE_DIR": store}
        jobs = [
            subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) for _ in range(JOBS)
        ]
        runs = [json.loads(printed) for job in jobs if (printed := job.communicate()[0])]
    expect("packed jobs that got their memory", [run["error"] for run in runs], [0] * JOBS)
    at_once = [sum(other["start"] <= run["start"] < other["end"] for other in runs) for run in runs]
    expect("packed jobs at once", max(at_once, default=0), AT_ONCE)
    if known := [run["used"] for run in runs if run["used"] is not None]:
        expect("each job's use is attributed", all(allocated <= used for used in known), True)
    else:
        print("note    memory use is not attributed here: the driver reports the host's PIDs")


if __name__ == "__main__":
    allocate(int(sys.argv[1]))
