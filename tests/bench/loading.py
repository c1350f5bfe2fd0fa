"""Times the loading of data beside h5py, at one and ten times the example's size, and the expansion of a large grid.

Targets: as fast as h5py; ten times the events load in ten times the time, and in about their own size of memory.
Run it as: ./dev build study_probe && ./dev exec python tests/bench/loading.py
"""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from real_races import SHOWERS

REPEATS = 3
STORAGES: dict[str, dict[str, Any]] = {
    "float32": {},
    "float64": {"dtype": "f8"},
    "gzip": {"compression": "gzip", "compression_opts": 1, "shuffle": True},
    "lzf": {"compression": "lzf"},
}
DATA = '[data]\npath = "data.h5"\ninputs = "deposits"\ntarget = "energy"\n'
NETWORK = '[[candidates]]\nfamily = "network"\nlayers = "conv{a} pool2 conv{b} pool2/1 dense9"\n'
GRID = """a = { from = 1, to = 50, step = 1 }
b = { from = 1, to = 50, step = 1 }
optimizer = ["adamw", "nadam"]
learning_rate = { from = 1e-4, to = 1e-1, count = 20, log = true }
"""


def probe(folder: Path, candidates: str, key: str) -> Any:
    """The quickest of a few runs, by `key`."""
    (folder / "study.toml").write_text(DATA + candidates)
    runs = (json.loads(subprocess.check_output(["study_probe", folder / "study.toml"])) for _ in range(REPEATS))
    return min(runs, key=lambda run: run[key])


def h5py_seconds(path: Path) -> float:
    start = time.process_time()
    with h5py.File(path) as file:
        assert all(np.isfinite(file[name][:].astype("f4", copy=False)).all() for name in file)
    return time.process_time() - start


def main() -> None:
    with h5py.File(SHOWERS) as file:
        showers = {name: file[name][:] for name in ("deposits", "energy")}
    print("storage   events  CPU seconds  against h5py  data MB  peak memory / data")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for storage, options in STORAGES.items():
            for times in (1, 10):
                with h5py.File(folder / "data.h5", "w") as file:
                    for key, values in showers.items():
                        # Scaled, as exact copies of events would be looked into.
                        copies = [values * (1 + copy / 97) for copy in range(times)]
                        file.create_dataset(key, data=np.concatenate(copies), **options)
                ours = probe(folder, NETWORK + "a = 8\nb = 8", "load_seconds")
                peer = min(h5py_seconds(folder / "data.h5") for _ in range(REPEATS))
                print(
                    f"{storage:8}{times * len(showers['energy']):8}{ours['load_seconds']:13.3f}"
                    f"{ours['load_seconds'] / peer:14.2f}{ours['bytes'] / 1e6:9.0f}"
                    f"{ours['load_bytes'] / ours['bytes']:20.2f}",
                    flush=True,
                )
        with h5py.File(folder / "data.h5", "w") as file:
            file.update({key: values[:100] for key, values in showers.items()})
        grid = probe(folder, NETWORK + GRID, "read_seconds")
        print(f"{len(grid['candidates'])} candidates expand in {grid['read_seconds']:.2f} CPU seconds")


if __name__ == "__main__":
    main()
