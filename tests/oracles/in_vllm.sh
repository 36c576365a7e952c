#!/usr/bin/env bash
# Runs a script of this folder in vLLM's environment, with no network:  in_vllm.sh FOLDER SCRIPT ARGS
# vLLM links to NVIDIA's driver, for which the CUDA toolkit's stub stands in.
set -euo pipefail

stub=${CUDA_HOME:-/usr/local/cuda}/lib64/stubs/libcuda.so
if [[ ! -f $stub ]]; then
    echo "vLLM's planner needs $stub, of the CUDA toolkit" >&2
    exit 3
fi
export LD_PRELOAD=$stub PYTHONPYCACHEPREFIX=$1/pycache PYTHONDONTWRITEBYTECODE=
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh \
    "$1/bin/python" "$(dirname "$0")/$2" "${@:3}"
