"""The examples of docs/python.md."""

import re

import pytest

from cli import manual
from cli.harness import write_program
from cli.model_files import write_model

EXAMPLES = manual.blocks("docs/python.md", "python")

# The cards are made up, so no framework can use them. test_python_frameworks.py has the real ones.
PRELUDE = """
from unittest.mock import Mock
os.chdir(os.environ["HOME"])
sys.modules["torch"] = Mock(version=None, ones=lambda size, device: f"ones on {device}")
sys.modules["onnxruntime"] = Mock(InferenceSession=lambda path, providers: print(providers))
"""
PRINTED = [
    "ones on cuda:0",
    "'gpu_mem_limit'",
    "--device CUDA0",
    "llama-server",
    "succeeded 0.02",
    "cuda:",
]


@pytest.mark.parametrize(("example", "words"), zip(EXAMPLES, PRINTED, strict=True), ids=PRINTED)
def test_the_example_runs(python, user, tmp_path, example, words):
    write_model(tmp_path / "model.gguf")
    write_program(tmp_path / "bin/llama-server", '#!/bin/sh\necho "version: 9222 (abc)" "$@"')
    assert words in python.script(PRELUDE + example)


@pytest.mark.parametrize("example", [each for each in EXAMPLES if "vram=" in each], ids=len)
def test_without_a_gpu_the_example_runs_once_vram_is_left_out(python, example):
    printed = python.script(PRELUDE + re.sub(r'vram="\w+"(, )?', "", example))
    assert re.search("cpu|CPUExecutionProvider|succeeded", printed)
