"""The [data] table of a study, from `data=`. Arrays go to an HDF5 file in the study's folder."""

import dataclasses
import glob
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qrace.errors import InputError
from qrace.files import replacing

PATH_KEYS = ("path", "test_path")


def as_numbers(value: Any, name: str) -> Any:
    """A NumPy array, from one, a tensor, a DataFrame or a list."""
    import numpy as np

    if hasattr(value, "detach"):
        value = value.detach().cpu()
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            array = array.astype(np.float64, casting="unsafe" if array.dtype.kind == "O" else "same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers, with a row for each event: {error}") from None
    return array


def _is_array(key: str, value: Any) -> bool:
    if isinstance(value, list | tuple):
        return key in ("inputs", "target", "scalars", "weight") and not all(isinstance(item, str) for item in value)
    return key not in ("shape", "classes") and len(getattr(value, "shape", ())) > 0


@dataclasses.dataclass(frozen=True)
class EventShape:
    """How the caller's array has an event. The program gives its cells with the layers first."""

    lengths: tuple[int, ...]
    layers_last: bool

    def restore(self, inputs: Any) -> Any:
        if self.layers_last and len(self.lengths) == 3:
            return inputs.reshape(len(inputs), self.lengths[2], *self.lengths[:2]).transpose(0, 2, 3, 1)
        return inputs.reshape(len(inputs), *self.lengths)


def _absolute(paths: Any) -> Any:
    if isinstance(paths, list | tuple):
        return [_absolute(path) for path in paths]
    return os.path.join(glob.escape(os.getcwd()), os.path.expanduser(paths))


def _write(arrays: Mapping[str, Any], folder: Path) -> str:
    import h5py
    import numpy as np

    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(repr((name, array.dtype.str, array.shape)).encode())
        digest.update(np.ascontiguousarray(array))
    file = folder / f"data-{digest.hexdigest()[:16]}.h5"
    if not file.exists():
        with replacing(file) as draft, h5py.File(draft, "w", locking=False) as out:
            out.update(arrays)
    return file.name


def data_table(data: Mapping[str, Any], folder: Path) -> tuple[dict[str, Any], EventShape | None]:
    """Also returns the shape in which the function gets an event, if the inputs are an array."""
    if not isinstance(data, Mapping):
        raise InputError('data must be a dict, such as {"inputs": cells, "target": energy}')
    given = {key: value for key, value in data.items() if key != "columns" and _is_array(key, value)}
    given |= data.get("columns", {})
    table = {key: value for key, value in data.items() if key != "columns"}
    if not given:
        return table | {key: _absolute(table[key]) for key in PATH_KEYS if key in table}, None
    if any(key in table for key in PATH_KEYS):
        raise InputError(f'data has a path, and an array for "{next(iter(given))}"; give names of datasets, or arrays')
    arrays = {key: as_numbers(value, f'data["{key}"]') for key, value in given.items()}
    table |= {key: key for key in arrays if key in table}
    shape = None
    if "inputs" in arrays and "shape" not in table:
        inputs = arrays["inputs"]
        shape = EventShape(inputs.shape[1:] or (1,), bool(table.get("layers_last")))
        if inputs.ndim > 4:  # An event has three axes at most.
            arrays["inputs"] = inputs.reshape(len(inputs), -1, *inputs.shape[-2:])
    return {"path": _write(arrays, folder), **table}, shape
