"""Writes other formats, and lists of hits, as the HDF5 file that a study reads."""

import fnmatch
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qrace.errors import InputError
from qrace.files import PathLike, replacing

MARK = "converted_by"


def _matching(names: Sequence[str], patterns: str | Sequence[str]) -> list[str]:
    found: list[str] = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = [pattern] if pattern in names else fnmatch.filter(names, pattern)
        if not matches:
            raise InputError(f'there is no column "{pattern}"; the columns are {", ".join(names)[:1000]}')
        found += matches
    return list(dict.fromkeys(found))


def _check_output(out: Path) -> None:
    import h5py

    if out.suffix not in (".h5", ".hdf5", ".hdf"):
        raise InputError(f"{out}: the output is HDF5, so its name must end in .h5")
    if not out.parent.is_dir():
        raise InputError(f"{out}: its folder does not exist")
    if out.exists():
        if h5py.is_hdf5(out):
            with h5py.File(out, locking=False) as old:
                if MARK in old.attrs:
                    return
        raise InputError(f"{out} exists, and is no earlier output of convert; choose another name")


def convert(
    source: Any,
    out: PathLike,
    *,
    table: str | None = None,
    columns: str | Sequence[str] | None = None,
    stack: Mapping[str, str | Sequence[str]] | None = None,
    bins: Mapping[str, tuple[float, float, int]] | None = None,
    value: str | None = None,
    event: str | None = None,
) -> dict[str, Any]:
    """Writes `source` to the HDF5 file `out`, and returns the shapes of its "datasets" and "notes" on what it left out.

    Args:
        source: The path of an npz, ROOT, HDF5 or pandas file; a DataFrame; or a dict of arrays.
        table: The ROOT tree or pandas key, where the file has several.
        columns: Names or patterns of the columns to keep; by default all that hold numbers.
        stack: Joins columns into one dataset, in the file's order: {"cells": "cell_*"}.
        bins: Sums hits into the dataset "cells", with an axis for each coordinate: {"x": (low, high, count), …}.
            In a padded array of hits, "hits[0]" is the first number of each hit.
        value: The column that is summed, such as the hit's energy; by default hits are counted.
        event: The column that tells a hit's event, where the source has a row for each hit.
    """
    import h5py
    import numpy as np

    from qrace import hits, readers

    out = Path(out)
    if isinstance(source, str | os.PathLike) and Path(source).resolve() == out.resolve():
        raise InputError(f"{out} is the input too; choose another name")
    _check_output(out)
    if not bins and (value or event):
        raise InputError("value and event describe hits, so they need bins")
    notes: list[str] = []
    with readers.open_table(source, table) as found:
        names = list(found)
        stacks = {name: _matching(names, patterns) for name, patterns in (stack or {}).items()}
        stacked = {name for group in stacks.values() for name in group}
        kept = [name for name in (_matching(names, columns) if columns else names) if name not in stacked]
        binned = hits.Binned(found, bins, value, event, notes) if bins else None

        def read(name: str) -> Any:
            column = found[name]()
            return binned.for_each_event(name, column) if binned else readers.regular(column)

        datasets = {"cells": binned.cells} if binned else {}
        for name in (name for name in kept if not binned or name not in binned.used):
            try:
                if name in datasets or name in stacks:
                    raise readers.Unusable("has the name of a new dataset")
                datasets[name] = read(name)
            except readers.Unusable as reason:
                if columns and name in ([columns] if isinstance(columns, str) else columns):
                    raise InputError(f'"{name}" {reason}') from None
                notes.append(f'"{name}" is left out: it {reason}')
        for name, group in stacks.items():
            try:
                if name in datasets:
                    raise readers.Unusable("would take the place of the binned hits")
                datasets[name] = np.stack([read(column) for column in group], axis=1)
            except (readers.Unusable, ValueError) as reason:
                raise InputError(f'cannot stack the columns of "{name}"; one of them: {reason}') from None
    if not datasets:
        raise InputError("; ".join(["no column holds an array of numbers", *notes[:5]]))
    with replacing(out) as draft, h5py.File(draft, "w", locking=False) as file:
        file.attrs[MARK] = "qrace"
        file.update(datasets)
    return {"datasets": {name: list(array.shape) for name, array in datasets.items()}, "notes": notes}
