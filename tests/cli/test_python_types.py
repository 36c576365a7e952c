"""The Python module's annotations: at run time, under mypy, and against the library."""

import ast
import re
import subprocess

import pytest

from cli.harness import REPOSITORY
from cli.schemas import strict_schema

PACKAGE = REPOSITORY / "bindings/python/berth"

# mypy must report exactly the lines that end in "# wrong".
USERS_PROGRAM = """
import asyncio
import berth

def pick(accelerator: berth.Accelerator, features: list[berth.Feature]) -> berth.Device:
    return berth.require(accelerator=accelerator, features=features)

device = pick("cuda", ["bf16", "fp64"])
berth.check(accelerator="cpu", features="bf16", capabilities=("training",), policy="pack")
berth.check(accelerator=device.accelerators[0], location=device.location, runtimes=["mine"])
berth.fit("m", engine="llama.cpp", kv_type="q8_0", dtype="bfloat16", optimizer="adamw_8bit")
print(device.supports("avx512"), device.ordinals["cuda"], berth.bench(device).peak.fp32_flops)
assert device.compute_capability and device.compute_capability >= (8, 0)
berth.require(accelerator="cdua")  # wrong
berth.require(features=["bf61"])  # wrong
berth.require(vrm="8GiB")  # wrong
berth.jobs(state="faild")  # wrong
device.supports("bf61")  # wrong
device.memory.total_bytes + 1  # wrong
berth.Acelerator  # wrong
print(berth.doctor().findings[0].level == "fatal")  # wrong

async def main() -> str:
    async with berth.reserve(vram="8GiB") as lease:
        jobs = await berth.submit(["true"])
        job = await jobs[0]
        await asyncio.gather(*jobs)
        print(job.state == "succeeded", (await berth.reserve_async()).id)
        print(job.state == "done")  # wrong
        return lease.torch_device()
"""


@pytest.mark.servers
def test_mypy_reports_misspelt_values_and_nothing_else(tool, tmp_path):
    (tmp_path / "program.py").write_text(USERS_PROGRAM)
    command = [tool("linters") / "bin/mypy", "--strict", "--cache-dir=/dev/null", "program.py"]
    variables = {"MYPYPATH": PACKAGE.parent}
    report = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    lines = enumerate(USERS_PROGRAM.splitlines(), start=1)
    wrong = {f"program.py:{number}" for number, line in lines if line.endswith("# wrong")}
    assert set(re.findall(r"^(\S+): error", report.stdout, re.M)) == wrong, report.stdout


def test_every_public_annotation_can_be_evaluated(python):
    python.script("""
        import inspect, typing
        sys.modules["typing_extensions"] = None
        hints = {}
        for name in berth.__all__:
            public = getattr(berth, name)
            if typing.get_origin(public) is typing.Literal:
                continue
            hints[name] = typing.get_type_hints(public)
            for key, member in inspect.getmembers(public) if inspect.isclass(public) else []:
                if inspect.isfunction(function := getattr(member, "fget", member)):
                    hints[f"{name}.{key}"] = typing.get_type_hints(function)
                    assert "return" in hints[f"{name}.{key}"], (name, key)
        assert hints["Resolution"]["target"] == berth.Device | None
        assert hints["JobRecord"]["state"] == berth.JobState
        assert hints["Device.key"]["return"] is berth.DeviceKey
        (keywords,) = typing.get_args(hints["reserve"]["need"])
        assert typing.get_type_hints(keywords)["policy"] == berth.Policy | None
        assert set(berth.__all__) <= set(dir(berth)) and not hasattr(berth, "Acelerator")
        """)


def test_the_literals_of_keywords_are_the_values_that_the_library_takes(berth, python):
    code = """
        import re, typing
        from berth import _types

        def values(hint):
            if typing.get_origin(hint) is typing.Literal:
                return set(typing.get_args(hint))
            return set().union(*map(values, typing.get_args(hint)))

        def complaint(key, value):
            # Keywords are read in order, so the last is reached only if `key` was accepted.
            try:
                berth.submit(**{key: value}, unheard_of=1)
            except berth.InvalidInput as error:
                return error.message

        hints = typing.get_type_hints(_types.Submit)
        cache_types = values(hints.pop("kv_type"))
        for key, hint in hints.items():
            known = re.search("known ones are (.*)", complaint(key, "?"))
            assert set(known[1].split(", ")) <= values(hint) if known else not values(hint), key
            for value in values(hint):
                assert complaint(key, value) == "unknown key 'unheard_of'", value
        print(*cache_types)
        """
    _, *offered = berth.run("__complete", "berth fit --kv-type ").stdout.split()
    assert set(python.script(code).split()) == set(offered)


def classes_in(*files):
    trees = (ast.parse((PACKAGE / name).read_text()) for name in files)
    return {each.name: each for tree in trees for each in tree.body if type(each) is ast.ClassDef}


def members_of(definition):
    annotated = (each for each in definition.body if isinstance(each, ast.AnnAssign))
    return {each.target.id: ast.unparse(each.annotation) for each in annotated}


def assert_same_type(annotation, schema, place):
    if "anyOf" in schema:
        schema = schema["anyOf"][0] | {"type": ["object", "null"]}
    kinds = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type", [])
    kind = kinds[0] if kinds else "integer"
    name = annotation.removesuffix(" | None")
    assert (name != annotation) == ("null" in kinds), place
    if kind == "array":
        assert_same_type(name.removeprefix("list[")[:-1], schema["items"], place)
    elif name.startswith("dict["):
        assert kind == "object", place
    elif kind == "object":
        members = members_of(classes_in("_records.py")[name])
        assert members.keys() == schema["properties"].keys(), name
        for key, each in members.items():
            assert_same_type(each, schema["properties"][key], f"{name}.{key}")
    else:
        name = "str" if name.startswith("_enums.") else name
        plain = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
        assert name == plain[kind], place


@pytest.mark.parametrize("name", ["Inventory", "Resolution", "Fit", "Tuning", "JobList", "Checkup"])
def test_the_types_agree_with_the_schemas(name):
    schema = {"JobList": "jobs", "Checkup": "doctor"}.get(name, name.lower())
    assert_same_type(name, strict_schema(schema), name)


@pytest.mark.parametrize(
    ("name", "call", "positional"),
    [
        ("Sources", "discover(", []),
        ("Resolve", "resolve(", []),
        ("Reserve", "reserve(", []),
        ("Fit", "fit('m', ", ["model"]),
        ("Tune", "tune(", ["device"]),
        ("Bench", "bench(", ["device"]),
        ("Submit", "submit(", ["command", "each", "each_value", "after"]),
    ],
)
def test_the_types_have_the_keywords_that_the_library_takes(python, name, call, positional):
    classes = classes_in("_types.py")

    def keywords(name):
        bases = [base.id for base in classes[name].bases if base.id in classes]
        return set(members_of(classes[name])).union(*map(keywords, bases))

    complaint = python.run("-c", f"import berth; berth.{call}unheard_of=1)", status=1).stderr
    taken = re.search(r"the keys are (.*)\)", complaint)[1].split(", ")
    assert {each.rstrip("_") for each in keywords(name)} | set(positional) == set(taken)
