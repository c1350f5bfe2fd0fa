"""Finds the user's own source files behind an import, without importing anything."""

import ast
import contextlib
import hashlib
import importlib.machinery
import importlib.util
import sysconfig
from collections.abc import Iterator
from pathlib import Path

LIBRARY_FOLDERS = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parent)


def _is_library(file: Path) -> bool:
    in_site = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return in_site or any(file.is_relative_to(folder) for folder in LIBRARY_FOLDERS)


def own_modules(name: str) -> Iterator[tuple[str, Path]]:
    """The modules that `import a.b` runs, with their files, unless they belong to an installed library."""
    parts = name.split(".")
    try:
        spec = importlib.util.find_spec(parts[0]) if parts[0] != "__main__" else None
    except (ImportError, ValueError):
        return
    for depth in range(1, len(parts) + 1):
        if spec is None:
            return
        if spec.has_location and spec.origin:
            file = Path(spec.origin).resolve()
            if _is_library(file) or not file.is_file():
                return
            yield ".".join(parts[:depth]), file
        if depth == len(parts) or spec.submodule_search_locations is None:
            return
        spec = importlib.machinery.PathFinder.find_spec(parts[depth], list(spec.submodule_search_locations))


def imports_in(name: str, file: Path) -> Iterator[str]:
    """What a module's file may import."""
    if file.suffix != ".py":
        return
    package = name if file.stem == "__init__" else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
