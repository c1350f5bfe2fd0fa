"""Writes the TOML of a study. The standard library only reads it."""

import json
import numbers
import os
import re
from collections.abc import Mapping
from typing import Any

from qrace.errors import InputError


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, numbers.Real):
        return repr(int(value) if isinstance(value, numbers.Integral) else float(value))
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_lines(value)) + " }"
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join(map(_value, value)) + "]"
    raise InputError(f"a study holds numbers, texts and lists of them, and not {value!r}")


def _lines(table: Mapping[str, Any]) -> list[str]:
    return [f"{_key(name)} = {_value(value)}" for name, value in table.items() if value is not None]


def dumps(study: Mapping[str, Any]) -> str:
    tables = {name: table for name, table in study.items() if isinstance(table, Mapping)}
    lines = _lines({name: value for name, value in study.items() if name not in (*tables, "candidates")})
    for name, table in tables.items():
        lines += ["", f"[{name}]", *_lines(table)] if table else []
    for block in study["candidates"]:
        lines += ["", "[[candidates]]", *_lines(block)]
    return "\n".join(lines) + "\n"
