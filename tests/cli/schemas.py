"""Validating berth's JSON against schemas/, more strictly than a reader should.

The published schemas admit the keys and enum values of later releases. The tests admit only those
that the schemas name, so that nothing is added to an output without its schema.
"""

import functools
import json
from pathlib import Path

import jsonschema

SCHEMAS = Path(__file__).resolve().parents[2] / "schemas"
# The other commands print an inventory.
SCHEMA_OF_COMMAND = {
    "show": "device",
    "resolve": "resolution",
    "check": "resolution",
    "run": "dispatch",
    "leases": "leases",
    "topology": "topology",
    "fit": "fit",
    "tune": "tuning",
    "bench": "bench",
    "doctor": "doctor",
    "serve": "serve",
    "completions": "completions",
} | dict.fromkeys(["submit", "jobs", "logs", "wait", "cancel", "retry", "clean"], "jobs")


def name_of_schema(arguments, document):
    """That of the document that berth printed for these arguments."""
    if "error" in document:
        return "error"
    return SCHEMA_OF_COMMAND.get(arguments[0] if arguments else "list", "inventory")


@functools.cache
def strict_schema(name, pointer=""):
    """A schema, or the definition at `pointer` in it, closed and with its references filled in."""
    schema = json.loads((SCHEMAS / f"{name}.schema.json").read_text())
    for step in pointer.split("/")[1:]:
        schema = schema[step]
    return tighten(schema, name)


def tighten(schema, name):
    if "$ref" in schema:
        file, _, pointer = schema["$ref"].partition("#")
        return strict_schema(file.removesuffix(".schema.json") or name, pointer)
    strict = {key: value for key, value in schema.items() if key not in ("$defs", "description")}
    for keyword in strict.keys() & {"items", "propertyNames", "additionalProperties"}:
        strict[keyword] = tighten(strict[keyword], name)
    if "anyOf" in strict:
        strict["anyOf"] = [tighten(each, name) for each in strict["anyOf"]]
    if "properties" in strict:
        members = {key: tighten(each, name) for key, each in strict["properties"].items()}
        strict |= {"properties": members, "additionalProperties": False}
    if "examples" in strict:
        # Whether null is allowed is left to the type.
        strict["enum"] = [*strict["examples"], None]
    return strict


def validate(name, document):
    """Asserts that `document` meets schemas/NAME.schema.json, and has nothing that it lacks."""
    errors = jsonschema.Draft202012Validator(strict_schema(name)).iter_errors(document)
    error = jsonschema.exceptions.best_match(errors)
    assert error is None, f"{name}.schema.json: {list(error.absolute_path)}: {error.message}"
