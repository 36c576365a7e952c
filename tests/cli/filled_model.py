"""Writes a made-up model of Llama 3.2 1B's shape for timing, and prints its path.

The weights are written out, since a hole in a file is read faster.
usage: python3 -m cli.filled_model FOLDER TYPE LAYERS
"""

import random
import struct
import sys
from pathlib import Path

from cli import architectures
from cli.gguf import Tensor

# These bytes make small, ordinary scales. Denormal numbers would slow the arithmetic.
NOISE = bytes(random.Random(1).choices(range(0x10, 0x20), k=1 << 16))


def filled(tensor):
    pattern = struct.pack("<f", 1) if tensor.type == "F32" else NOISE
    return tensor._replace(data=(pattern * (tensor.bytes // len(pattern) + 1))[: tensor.bytes])


if __name__ == "__main__":
    folder, kind, layers = sys.argv[1:]
    network = architectures.llama(int(layers), 2048, 32, 8, 8192, 32000, kind=kind)
    network.tensors = [filled(Tensor(*each)) for each in network.tensors]
    print(network.write(Path(folder)))
