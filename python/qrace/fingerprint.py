"""Digests of a function and all that it uses, which are the same in every session while those stay the same.

A pickle will not do: it holds file names, line numbers, addresses and the order of sets.
"""

import dataclasses
import dis
import hashlib
import linecache
import pickle
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

import cloudpickle

from qrace import payload, sources

MODULE_PREFIX = "module "
ATOMS = (type(None), bool, int, float, complex, str, type(Ellipsis))
# What Python adds to a class by itself, at some time or from the class's place in its file.
CLASS_NOISE = frozenset(
    [
        "__dict__",
        "__weakref__",
        "__doc__",
        "__module__",
        "__firstlineno__",
        "__slotnames__",
        "__annotations__",
        "_abc_impl",
    ]
)


@dataclasses.dataclass
class Fingerprint:
    digests: dict[str, str]  # By the name of a function, class, variable or module.
    source_lines: dict[str, list[str]]  # Of the cells and scripts that hold the code, for tracebacks.


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def _is_importable(value: Any) -> bool:
    found: Any = sys.modules.get(value.__module__) if value.__module__ != "__main__" else None
    for part in value.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is value or (value.__module__ == "builtins" and isinstance(value, type))


class _Walk:
    def __init__(self) -> None:
        self.result = Fingerprint({}, {})
        self._seen: dict[int, tuple[Any, bytes]] = {}  # It holds each object, so that no other takes its id.
        self._imports: set[str] = set()

    def name(self, name: str, value: Any) -> None:
        if name not in self.result.digests:
            self.result.digests[name] = ""
            self.result.digests[name] = hashlib.sha256(self._digest(value)).hexdigest()

    def _digest(self, value: Any) -> bytes:
        if type(value) in ATOMS:
            return repr(value).encode(errors="backslashreplace") + b"\0"
        if isinstance(value, bytes | bytearray | pickle.PickleBuffer):
            return hashlib.sha256(value.raw() if isinstance(value, pickle.PickleBuffer) else value).digest()
        if id(value) not in self._seen:
            self._seen[id(value)] = (value, b"cycle")
            parts = b"".join(map(self._digest, self._parts(value)))
            self._seen[id(value)] = (value, hashlib.sha256(type(value).__name__.encode() + parts).digest())
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return value
        if type(value) is dict:
            return [part for item in value.items() for part in item]
        if type(value) in (set, frozenset):
            return sorted(map(self._digest, value))
        if isinstance(value, types.ModuleType):
            self._import(value.__name__)
            return [value.__name__]
        if isinstance(value, types.CodeType):
            counts = (value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount)
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable, counts]
        if isinstance(value, types.FunctionType | type):
            if _is_importable(value):
                self._import(value.__module__)
                return [value.__module__, value.__qualname__]
            return self._class_parts(value) if isinstance(value, type) else self._function_parts(value)
        return self._object_parts(value)

    def _class_parts(self, kind: type) -> list[Any]:
        members = [item for item in sorted(vars(kind).items()) if item[0] not in CLASS_NOISE]
        return [kind.__name__, kind.__bases__, members]

    def _function_parts(self, function: types.FunctionType) -> list[Any]:
        code = function.__code__
        self.result.source_lines[code.co_filename] = linecache.getlines(code.co_filename)
        module = function.__globals__.get("__name__", "__main__")
        names = {name for inner in _nested(code) for name in inner.co_names}
        imported = ""
        for step in (step for inner in _nested(code) for step in dis.get_instructions(inner)):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
                used = function.__globals__[step.argval]
                self.name(step.argval if module == "__main__" else f"{module}.{step.argval}", used)
                self._import_submodules(used, names)
            elif step.opname == "IMPORT_NAME":
                self._import(imported := step.argval)
            elif step.opname == "IMPORT_FROM":
                self._import(f"{imported}.{step.argval}")
        return [code, function.__defaults__, function.__kwdefaults__, function.__closure__, vars(function)]

    def _object_parts(self, value: Any) -> list[Any]:
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            dense = value.detach().cpu().to_dense().contiguous().reshape(-1)
            return [str(value.dtype), tuple(value.shape), dense.view(torch.uint8).numpy()]
        if isinstance(value, types.MemberDescriptorType):
            return [value.__name__]
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        reduced = payload.reduce_generator(value, 0) or payload.reduce_cached(value)
        reduced = reduced or (reducer(value) if reducer else value.__reduce_ex__(5))
        if isinstance(reduced, str):
            module = getattr(value, "__module__", None) or ""
            self._import(module)
            return [module, reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _import_submodules(self, module: Any, names: set[str]) -> None:
        if isinstance(module, types.ModuleType):
            for name in names:
                inner = vars(module).get(name)
                if isinstance(inner, types.ModuleType) and inner.__name__ == f"{module.__name__}.{name}":
                    self._import(inner.__name__)
                    self._import_submodules(inner, names)

    def _import(self, name: str) -> None:
        if name in self._imports:
            return
        self._imports.add(name)
        for module, file in sources.own_modules(name):
            if MODULE_PREFIX + module not in self.result.digests:
                self.result.digests[MODULE_PREFIX + module] = sources.file_digest(file)
                for other in sources.imports_in(module, file):
                    self._import(other)


def fingerprint(values: Mapping[str, Any]) -> Fingerprint:
    walk = _Walk()
    for name, value in values.items():
        walk.name(name, value)
    return walk.result


def changed_modules(digests: Mapping[str, str]) -> list[str]:
    """The user's modules whose files are no longer those of the fingerprint."""
    names = [key.removeprefix(MODULE_PREFIX) for key in digests if key.startswith(MODULE_PREFIX)]
    now = {module: sources.file_digest(file) for name in names for module, file in sources.own_modules(name)}
    return [name for name in names if now.get(name) != digests[MODULE_PREFIX + name]]
