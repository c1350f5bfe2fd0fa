"""The file that takes a function, with all that it uses, to the workers.

Every run unpickles it afresh, so that no run sees what an earlier one did to a model or a list of the notebook's.
Arrays lie outside the pickle and are mapped copy-on-write, so this copies none, and a node's workers share them.
"""

import functools
import io
import mmap
import pickle
import random
import sys
from pathlib import Path
from typing import Any

import cloudpickle

from qrace.files import replacing

ALIGNMENT = 64
LEAST_MAPPED_TENSOR = 1 << 20
CACHED_FUNCTION = type(functools.cache(abs))

_run_seed = 0


def _global_generator(module: str) -> Any:
    if module == "random":
        return random.random.__self__  # type: ignore[attr-defined]
    import numpy as np

    return np.random.random_sample.__self__  # type: ignore[attr-defined]


def _seeded_generator(kind: Any, ordinal: int) -> Any:
    seed = random.Random(f"{_run_seed} {ordinal}").getrandbits(63)
    if kind.__module__.startswith("torch"):
        return kind().manual_seed(seed)
    if kind is random.Random:
        return kind(seed)
    import numpy as np

    return kind(np.random.PCG64(seed))


def reduce_generator(value: Any, ordinal: int) -> tuple[Any, ...] | None:
    """A generator that kept its state would give every run the same draws, so each run seeds it anew."""
    kinds = [random.Random]
    if numpy_random := sys.modules.get("numpy.random"):
        kinds += [numpy_random.RandomState, numpy_random.Generator]
    if (torch := sys.modules.get("torch")) and type(value) is torch.Generator and value.device.type == "cpu":
        kinds.append(torch.Generator)
    if type(value) not in kinds:
        return None
    module = "random" if type(value) is random.Random else "numpy"
    if value is _global_generator(module):  # Behind `from random import gauss`.
        return _global_generator, (module,)
    return _seeded_generator, (type(value), ordinal)


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


def reduce_cached(value: Any) -> tuple[Any, ...] | None:
    """A function under functools.cache is pickled by its name, and a worker's __main__ is not the notebook."""
    if type(value) is CACHED_FUNCTION and value.__module__ == "__main__":
        return _cached, (value.__wrapped__, value.cache_parameters())
    return None


def _tensor(array: Any) -> Any:
    import torch

    return torch.from_numpy(array)


def _reduce_tensor(value: Any) -> tuple[Any, ...] | None:
    torch = sys.modules.get("torch")
    if not torch or type(value) is not torch.Tensor:
        return None
    try:
        array = value.numpy()
    except (TypeError, RuntimeError):  # It is on a GPU, has a gradient, or is of a kind that NumPy lacks.
        return None
    return (_tensor, (array,)) if array.nbytes >= LEAST_MAPPED_TENSOR else None


class _Pickler(cloudpickle.Pickler):
    generators = 0

    def reducer_override(self, value: Any) -> Any:
        if reduced := reduce_generator(value, self.generators):
            self.generators += 1
            return reduced
        return reduce_cached(value) or _reduce_tensor(value) or super().reducer_override(value)


class Pickled:
    def __init__(self, value: Any) -> None:
        self._buffers: list[pickle.PickleBuffer] = []
        self._stream = io.BytesIO()
        _Pickler(self._stream, protocol=5, buffer_callback=self._buffers.append).dump(value)

    def write(self, file: Path, source_lines: dict[str, list[str]]) -> None:
        with replacing(file) as draft, draft.open("wb") as stream:
            pickle.dump((self._stream.getvalue(), [each.raw().nbytes for each in self._buffers], source_lines), stream)
            for buffer in self._buffers:
                stream.write(bytes(-stream.tell() % ALIGNMENT))
                stream.write(buffer.raw())


class Payload:
    def __init__(self, file: Path) -> None:
        self._stream = file.open("rb")  # It stays open, for a later call may replace the file.
        self._pickle, sizes, source_lines = pickle.load(self._stream)
        self.source_lines: dict[str, list[str]] = source_lines
        self._places: list[slice] = []
        end = self._stream.tell()
        for size in sizes:
            start = end + -end % ALIGNMENT
            self._places.append(slice(start, end := start + size))

    def load(self, seed: int) -> Any:
        global _run_seed
        _run_seed = seed
        whole = memoryview(mmap.mmap(self._stream.fileno(), 0, access=mmap.ACCESS_COPY) if self._places else b"")
        return pickle.loads(self._pickle, buffers=[whole[place] for place in self._places])
