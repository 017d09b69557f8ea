"""Validates values against schemas inside one JSON document: validate.py DOCUMENT CASES."""

import json
import sys
from pathlib import Path
from typing import Any

from jsonschema import Draft7Validator


def admit_null(node: dict[str, Any]) -> dict[str, Any]:
    """Spells OpenAPI 3.0's `nullable` as JSON Schema does."""
    if node.get("nullable") is True:
        del node["nullable"]
        return {"anyOf": [node, {"type": "null"}]}
    return node


def follow(document: Any, pointer: list[str]) -> Any:
    node = document
    for key in pointer:
        if "$ref" in node:
            node = follow(document, node["$ref"].split("/")[1:])
        node = node[key]
    return node


def main(document_file: str, cases_file: str) -> int:
    document = json.loads(Path(document_file).read_bytes(), object_hook=admit_null)
    validator = Draft7Validator(document)
    faults: set[str] = set()
    for case in json.loads(Path(cases_file).read_bytes()):
        place = " ".join(case["pointer"])
        errors = list(validator.evolve(schema=follow(document, case["pointer"])).iter_errors(case["value"]))
        if not case.get("invalid"):
            faults |= {f"{place}: {error.json_path}: {error.message[-200:]}" for error in errors}
        elif not errors:
            faults.add(f"{place}: an invalid value passed")
    print("\n".join(sorted(faults)))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
