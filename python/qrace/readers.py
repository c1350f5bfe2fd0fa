"""Opens a file with its format's own library, which its extension chooses."""

import contextlib
import dataclasses
import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from qrace.errors import InputError

# Reads each column when it is asked for, as an array or as Lists.
Table = Mapping[str, Callable[[], Any]]
PANDAS_READERS = {".csv": "read_csv", ".parquet": "read_parquet", ".feather": "read_feather", ".pkl": "read_pickle"}
HDF5_EXTENSIONS = (".h5", ".hdf5", ".hdf")


class Unusable(InputError):
    """Says what is wrong with a column, in words that follow its name."""


@dataclasses.dataclass(frozen=True)
class Lists:
    """A column whose events hold unequal numbers of values."""

    counts: Any
    values: Any


def numeric(array: Any) -> Any:
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise Unusable("holds no array of real numbers")
    return array


def regular(column: Any) -> Any:
    if isinstance(column, Lists):
        raise Unusable("holds lists of unequal length; if they are hits, sum them into cells with bins")
    return numeric(column)


def _from_lists(counts: Any, values: Any) -> Any:
    is_regular = len(counts) > 0 and counts.min() == counts.max() > 0
    return values.reshape(len(counts), -1, *values.shape[1:]) if is_regular else Lists(counts, values)


def _from_array(column: Any) -> Any:
    if getattr(getattr(column, "dtype", None), "name", "").startswith(("Int", "UInt", "Float", "boolean")):
        column = column.to_numpy(np.float64, na_value=np.nan) if column.hasnans else column.to_numpy()
    array = np.asarray(column)
    if array.dtype.kind == "O" and array.ndim == 1 and len(array) and all(np.ndim(row) > 0 for row in array):
        return _from_lists(np.array([len(row) for row in array]), np.concatenate([np.asarray(row) for row in array]))
    return array


def _from_mapping(columns: Any) -> Table:
    def read(key: Any) -> Any:
        try:
            return _from_array(columns[key])
        except ValueError as error:
            raise Unusable(f"cannot be read as an array: {error}") from None

    return {str(key): functools.partial(read, key) for key in columns}


def _from_frame(frame: Any) -> Table:
    frame = frame.to_frame(frame.name or "values") if frame.ndim == 1 else frame
    # A named index is a column, such as the number of the event. An unnamed one only counts rows.
    return _from_mapping(frame.reset_index([name for name in frame.index.names if name is not None] or []))


def _choose(kind: str, names: list[str], table: str | None) -> str:
    chosen = [name for name in names if table is None or name.strip("/") == table.strip("/")]
    if len(chosen) != 1:
        raise InputError(f"choose a {kind} with table; the file has {', '.join(names) or 'none'}")
    return chosen[0]


def _from_root(file: Any, table: str | None) -> Table:
    awkward, uproot = importlib.import_module("awkward"), importlib.import_module("uproot")
    kinds = file.classnames(cycle=False)
    trees = [name for name, kind in kinds.items() if kind in ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")]
    tree = file[_choose("tree", trees, table)]

    def read(name: str) -> Any:
        try:
            column = tree[name].array()
            if awkward.fields(column) or "string" in str(column.type):
                raise Unusable("holds no array of real numbers")
            if column.ndim == 1:
                return awkward.to_numpy(column)
            return _from_lists(awkward.to_numpy(awkward.num(column)), awkward.to_numpy(awkward.flatten(column)))
        except Unusable:
            raise
        except (ValueError, TypeError, NotImplementedError, uproot.UnknownInterpretation) as error:
            raise Unusable(f"cannot be read as an array: {str(error).splitlines()[0]}") from None

    return {name: functools.partial(read, name) for name in tree.keys()}  # noqa: SIM118


def _from_hdf5(file: Any, path: Path, table: str | None) -> Table:
    items: dict[str, Any] = {}
    file.visititems(items.__setitem__)
    frames = [name for name, item in items.items() if "pandas_type" in item.attrs and "/meta/" not in name]
    if frames:
        pandas = importlib.import_module("pandas")
        if table is not None or len(frames) == 1:
            return _from_frame(pandas.read_hdf(path, _choose("key", frames, table)))
        tables = {key: _from_frame(pandas.read_hdf(path, key)) for key in frames}
        return {f"{key}/{name}": read for key, columns in tables.items() for name, read in columns.items()}
    columns: dict[str, Any] = {}
    for name, item in items.items():
        if isinstance(item, h5py.Dataset):
            columns |= {f"{name}/{field}": item.fields(field) for field in item.dtype.names or ()} or {name: item}
    return {name: functools.partial(lambda column: _from_array(column[()]), item) for name, item in columns.items()}


def _open(path: Path, table: str | None, stack: contextlib.ExitStack) -> Table:
    extension = path.suffix.lower()
    if extension == ".root":
        return _from_root(stack.enter_context(importlib.import_module("uproot").open(path)), table)
    if extension in HDF5_EXTENSIONS:
        return _from_hdf5(stack.enter_context(h5py.File(path)), path, table)
    if extension == ".npz":
        return _from_mapping(stack.enter_context(np.load(path)))
    if extension in PANDAS_READERS:
        options = {"float_precision": "round_trip"} if extension == ".csv" else {}
        return _from_frame(getattr(importlib.import_module("pandas"), PANDAS_READERS[extension])(path, **options))
    known = ", ".join([".npz", ".root", *HDF5_EXTENSIONS, *PANDAS_READERS])
    raise InputError(f"the extension chooses the format, and must be one of {known}")


@contextlib.contextmanager
def open_table(source: Any, table: str | None) -> Iterator[Table]:
    if not isinstance(source, str | os.PathLike):
        yield _from_frame(source) if hasattr(source, "reset_index") else _from_mapping(source)
        return
    with contextlib.ExitStack() as stack:
        try:
            found = _open(Path(source), table, stack)
        except ImportError as error:
            raise InputError(f"{source}: reading it needs a library that {sys.executable} lacks: {error}") from None
        except Exception as error:  # Each library has errors of its own for a damaged file.
            raise InputError(f"{source}: {error}") from None
        yield found
