"""YAML and JSON files as checked dataclasses."""

import json
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.io.errors import reading

T = TypeVar("T")
STRICT = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)  # a misspelt key is an error


def read_yaml(path: Path) -> Any:
    with reading(path):
        try:
            return yaml.safe_load(path.read_bytes())
        except yaml.MarkedYAMLError as error:  # its own text spans several lines, and draws an arrow under one
            line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
            raise InputError(f"{line}{error.problem}") from error


def checked(kind: type[T], content: Any, source: object) -> T:
    """`content` as a `kind`. What doesn't fit is named, with its `source`, in one line."""
    try:
        return TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}".removeprefix(": ") for e in error.errors())
        message = "; ".join(faults).replace("Value error, ", "").replace("Unexpected keyword argument", "no such key")
        raise InputError(f"{source}: {message}") from error


def read_json(kind: type[T], path: Path) -> T:
    with reading(path):
        content = json.loads(path.read_bytes())
    return checked(kind, content, path)
