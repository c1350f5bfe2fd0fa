"""Carries Python values through a study, which holds only numbers, texts and flags, and gives them back."""

import ast
import json
import math
import re
from collections.abc import Mapping
from typing import Any

from qrace.fingerprint import fingerprint

Stored = bool | int | float | str
LONGEST_LABEL = 80


def _slot(name: str, stored: Any) -> str:
    """The program makes one value of 2 and 2.0."""
    return json.dumps([name, int(stored) if isinstance(stored, float) and stored.is_integer() else stored])


def _is_literal(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(_is_literal, value))
    if type(value) is dict:
        return _is_literal(list(value.items()))
    return value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value))


def _digest(value: Any) -> str:
    return fingerprint({"value": value}).digests["value"][:6]


def _label(value: Any) -> str:
    """The same text in every session, for people to read."""
    text = str(getattr(value, "__name__", None) or " ".join(repr(value).split()))
    if text == "<lambda>" or re.search(r" at 0x", text) or len(text) > LONGEST_LABEL:
        return f"{type(value).__name__} {_digest(value)}"
    return text


class Parameters:
    def __init__(self, saved: Mapping[str, Any] | None = None) -> None:
        saved = saved or {}
        self.literals: dict[str, str] = dict(saved.get("literals", {}))  # Slot → Python's text for the value.
        self.object_slots: set[str] = set(saved.get("objects", []))
        self.float_ranges: set[str] = set(saved.get("float_ranges", []))
        self.objects: dict[str, Any] = {}  # Slot → value. These travel with the function.

    def saved(self) -> dict[str, Any]:
        return {
            "literals": self.literals,
            "objects": sorted(self.object_slots),
            "float_ranges": sorted(self.float_ranges),
        }

    def encode(self, name: str, value: Any) -> Stored:
        """What the study holds for a value."""
        if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
            value = value.item()
        is_literal = _is_literal(value)
        stored: Stored
        if is_literal and (isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**53)):
            stored = value
        else:
            stored = repr(value) if is_literal else _label(value)
        if self._is_taken(_slot(name, stored), value, is_literal):
            stored = f"{stored} {_digest(value)}"
        slot = _slot(name, stored)
        if is_literal:
            self.literals[slot] = repr(value)
        else:
            self.object_slots.add(slot)
            self.objects[slot] = value
        return stored.replace("{", "{{").replace("}", "}}") if isinstance(stored, str) else stored

    def _is_taken(self, slot: str, value: Any, is_literal: bool) -> bool:
        if slot in self.literals:
            return not is_literal or ast.literal_eval(self.literals[slot]) != value
        if is_literal:
            return slot in self.object_slots
        other = self.objects.get(slot, value)
        return other is not value and _digest(other) != _digest(value)

    def decode(self, name: str, stored: Any) -> Any:
        """An object that is not at hand stays its label."""
        slot = _slot(name, stored)
        if slot in self.objects:
            return self.objects[slot]
        if slot in self.literals:
            return stored if self.literals[slot] == repr(stored) else ast.literal_eval(self.literals[slot])
        return float(stored) if name in self.float_ranges and type(stored) is int else stored

    def decode_all(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.decode(name, value) for name, value in stored.items()}
