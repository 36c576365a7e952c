"""Files that are not the model they seem to be."""

import json
import os
import pickle
import struct
import zipfile

import pytest

from cli.gguf import Typed, vocabulary, write_gguf, write_shards
from cli.harness import GIB, KIB, MIB, write_tree
from cli.model_files import (
    LFS_POINTER,
    METADATA,
    WEB_PAGE,
    gguf_tensors,
    refusal,
    safetensors_tensors,
    write_checkpoint,
    write_model,
    write_safetensors,
)


def overwrite(path, offset, layout, value):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(struct.pack(layout, value))
    return path


def offset_after(path, marker):
    with path.open("rb") as file:
        return file.read(1 << 20).index(marker) + len(marker)


@pytest.mark.parametrize("size", [4, 20, 300, 5000, 100_000, -1])
def test_a_cut_off_gguf(berth, tmp_path, size):
    model = write_model(tmp_path / "m.gguf", metadata=vocabulary(3000))
    os.truncate(model, size % model.stat().st_size)
    assert f"{model}: the file is cut off" in refusal(berth, model)


@pytest.mark.parametrize("size", [50, 5000, -1])
def test_cut_off_safetensors(berth, tmp_path, size):
    model = write_safetensors(tmp_path / "m.safetensors", safetensors_tensors())
    os.truncate(model, size % model.stat().st_size)
    assert "cut off" in refusal(berth, model)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LFS_POINTER, "Git LFS pointer"),
        (WEB_PAGE, "HTML page"),
        ("\ufeff\r\n<HTML>", "HTML page"),
        ("Entry not found", '"not found" message'),
        (b"", "empty"),
        (bytes(4096), "zeros"),
        (b"tjgg\3\0\0\0", "GGML"),
        (b"GGUF\1\0\0\0" + bytes(40), "version 1"),
        (pickle.dumps({"weights": [1.0]}), "pickle"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_something_else_under_a_models_name(berth, tmp_path, content, cause):
    write_tree(tmp_path, {"a/m.gguf": content, "b/model.safetensors": content})
    assert cause in refusal(berth, tmp_path / "a/m.gguf")
    assert cause in refusal(berth, tmp_path / "b")


def test_a_pickle_is_known_by_its_name_and_never_opened(berth, tmp_path):
    # Had berth opened this, it would have found a model.
    model = write_model(tmp_path / "m/pytorch_model.bin")
    assert "pickle" in refusal(berth, model)
    assert "pytorch_model.bin: a pickle" in refusal(berth, model.parent)
    with zipfile.ZipFile(tmp_path / "weights", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))
    assert "pickle" in refusal(berth, tmp_path / "weights")


@pytest.mark.parametrize("count", [10**6 + 10**9, 1 << 40, (1 << 64) - 1])
@pytest.mark.parametrize(
    ("marker", "skip", "what"),
    [
        (b"GGUF", 4, "tensors"),
        (b"GGUF", 12, "keys"),
        (b"GGUF", 20, "bytes in a name"),
        (b"general.architecture", 4, "bytes in a string"),
        (b"tokenizer.ggml.tokens", 8, "items in an array"),
        (b"tokenizer.ggml.scores", 8, "items in an array"),
    ],
)
def test_a_count_that_lies(berth, tmp_path, marker, skip, what, count):
    # A large file, which has room for the smallest of these.
    model = write_model(tmp_path / "m.gguf", vocabulary=1 << 27, metadata=vocabulary(3000))
    overwrite(model, offset_after(model, marker) + skip, "<Q", count)
    assert f"claims {count} {what}" in refusal(berth, model)


def test_the_costliest_lies_take_little_memory(berth, tmp_path):
    """Each claims nearly as much as the limits allow, and is followed by zeros."""
    strings = write_gguf(tmp_path / "m.gguf", {"list": [""]}, [("w", "F32", (GIB,))])
    os.truncate(overwrite(strings, offset_after(strings, b"list") + 8, "<Q", 16_000_000), 60)
    os.truncate(strings, GIB)
    json_text = write_safetensors(tmp_path / "m.safetensors", {"w": ("F32", [GIB])})
    for model in (strings, overwrite(json_text, 0, "<Q", 32 * MIB)):
        # Linux counts the memory of the process that forks, so a small one does.
        measured = ["--format=%M", berth.program, "fit", model, "--assume", "RTX 4090"]
        result = berth.run(*measured, program="/usr/bin/time", status=2)
        assert "corrupt" in result.stderr
        assert int(result.stderr.split()[-1]) * KIB < 256 * MIB


@pytest.mark.parametrize(
    ("skip", "layout", "value", "cause"),
    [
        (0, "<I", 5, "5 dimensions"),
        (4, "<Q", 255, "needs a multiple of 32"),
        (12, "<Q", 1 << 62, "too large"),
        (12, "<Q", 1024, "overlaps"),
        (24, "<Q", 7, "impossible offset"),
        (24, "<Q", 1 << 63, "impossible offset"),
        (24, "<Q", 1 << 40, "cut off"),
    ],
)
def test_a_tensor_that_lies(berth, tmp_path, skip, layout, value, cause):
    model = write_model(tmp_path / "m.gguf")
    overwrite(model, offset_after(model, b"token_embd.weight") + skip, layout, value)
    assert cause in refusal(berth, model)


def test_other_faults_of_a_gguf(berth, tmp_path):
    model, tensors = tmp_path / "m.gguf", gguf_tensors()
    assert "no weights" in refusal(berth, write_gguf(model, METADATA, []))
    assert "two tensors" in refusal(berth, write_gguf(model, METADATA, tensors * 2))
    assert "power of two" in refusal(berth, write_model(model, metadata={"general.alignment": 24}))
    assert "has no name" in refusal(berth, overwrite(write_model(model), 8, "<Q", len(tensors) + 1))
    bulk = {f"key{index}": Typed("B", [0] * 2048) for index in range(1100)}
    assert "limit of 16 MiB" in refusal(berth, write_model(model, metadata=bulk))


def test_a_name_in_a_file_cannot_steer_the_terminal(berth, tmp_path):
    model = write_gguf(tmp_path / "m.gguf", METADATA, [("\x1b[2Jx", "F32", (1,))] * 2)
    message = berth.run("fit", model, "--assume", "RTX 4090", status=2).stderr
    assert "two tensors" in message
    assert "\x1b" not in message


def test_shards_that_are_not_one_set(berth, tmp_path):
    tensors = gguf_tensors()
    first, second, third = write_shards(tmp_path / "m", METADATA, [[], tensors[:5], tensors[5:]])
    second.rename(tmp_path / "alone")
    for path in (first, third, tmp_path):
        assert f"shard 2 of 3 is missing: {second.name}" in refusal(berth, path)
    assert "shard 2 of 3 according to its header" in refusal(berth, tmp_path / "alone")
    second.symlink_to(third)
    assert "shard 3 of 3 according to its header, but 2 of 3 according to its name" in refusal(
        berth, first
    )
    other = write_shards(tmp_path / "other/m", METADATA, [[], tensors[:4], tensors[4:]])
    other[1].replace(second)
    assert f"hold {len(tensors) - 1} tensors" in refusal(berth, first)


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        ({"shape": [1 << 40, 1 << 40]}, "too large"),
        ({"shape": [5]}, "do not match"),
        ({"shape": [-4]}, "whole number"),
        ({"data_offsets": [8, 0]}, "do not match"),
        ({"data_offsets": [8, 16]}, "gap"),
        ({"data_offsets": None}, "must have"),
        ({"dtype": "FLOAT"}, "unknown dtype"),
    ],
    ids=str,
)
def test_a_safetensors_header_that_lies(berth, tmp_path, tensor, cause):
    header = json.dumps({"w": {"dtype": "F16", "shape": [4], "data_offsets": [0, 8]} | tensor})
    content = struct.pack("<Q", len(header)) + header.encode() + bytes(16)
    assert cause in refusal(berth, write_tree(tmp_path, {"m": content}) / "m")


@pytest.mark.parametrize(
    ("length", "cause"),
    [(1 << 63, "cut off"), (GIB, "limit is 32 MiB"), (1 << 20, "not valid JSON")],
)
def test_a_safetensors_length_that_lies(berth, tmp_path, length, cause):
    model = write_safetensors(tmp_path / "m.safetensors", {"w": ("F16", [4 * GIB])})
    assert cause in refusal(berth, overwrite(model, 0, "<Q", length))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", '{"hidden_size": 256,}', "config.json: line 1, column 21"),
        ("config.json", LFS_POINTER, "config.json: a Git LFS pointer"),
        ("config.json", "[" * 100_000, "nested deeper"),
        ("config.json", " " * (9 << 20), "limit of 8 MiB"),
        ("model.safetensors.index.json", "{}", "no weight_map"),
        ("model.safetensors.index.json", '{"weight_map": {"w": "../x"}}', "not in the model's"),
        ("model.safetensors.index.json", '{"weight_map": {"w": "/x"}}', "not in the model's"),
        ("model-00003-of-00004.safetensors", None, "shard 3 of 4 is missing"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_checkpoint(berth, tmp_path, name, content, cause):
    folder = write_checkpoint(tmp_path / "m")
    (folder / name).unlink()
    assert cause in refusal(berth, write_tree(folder, {name: content} if content else {}))


def test_what_is_no_file_of_a_model(berth, tmp_path):
    (tmp_path / "m").mkdir()
    assert "holds no GGUF or safetensors" in refusal(berth, tmp_path / "m")
    os.mkfifo(tmp_path / "m/pipe.gguf")
    assert "not a regular file" in refusal(berth, tmp_path / "m/pipe.gguf")
    assert "not a regular file" in refusal(berth, tmp_path / "m")
    (tmp_path / "link.gguf").symlink_to("gone")
    assert "a link to a file that is missing" in refusal(berth, tmp_path / "link.gguf")
    assert "hf:ORG/REPO" in refusal(berth, "https://hub.example/org/model")
