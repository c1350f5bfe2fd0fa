"""Times `qrace predict` on 400,000 showers beside the same model in PyTorch, on one core.

./dev build && ./dev exec python tests/bench/predicting.py

qrace's time is that of the whole command. PyTorch's leaves out its start and the writing.
"""

import os
import runpy
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from boosting_tasks import Task, all_events, seconds_of_children, train, write_task
from real_races import EXAMPLES

TASK = Task("energy", "relative_rmse", 2000)
MODELS: dict[str, dict[str, Any]] = {
    "model 2": {"family": "network", "layers": "conv32 pool2 conv64 pool2/1 +sum dense9", "epochs": 1},
    "VPBoost": {"family": "vpboost"},
}


def time_qrace(folder: Path, *arguments: str) -> float:
    start = seconds_of_children()
    subprocess.run(["qrace", *arguments], cwd=folder, check=True, capture_output=True)
    return seconds_of_children() - start


def time_pytorch(folder: Path) -> float:
    model = runpy.run_path(str(EXAMPLES / "models" / "to_pytorch.py"))["Model"](folder / "model.h5")
    start = time.process_time()
    with h5py.File(folder / "many.h5") as file, torch.inference_mode():
        for cells in torch.from_numpy(file["inputs"][:])[:, None].split(256):
            model(cells)
    return time.process_time() - start


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_task(TASK, 1, folder)
        with h5py.File(folder / "many.h5", "w") as file:
            file["inputs"] = np.tile(all_events(TASK)[0].astype("f4"), (10, 1, 1))
        for title, keys in MODELS.items():
            train(TASK, 1, folder, **keys)
            time_qrace(folder, "export", "run.h5", "--out", "model.h5")
            hdf5, csv = (
                time_qrace(folder, "predict", "model.h5", "many.h5", "--out", out) for out in ("p.h5", "p.csv")
            )
            theirs = time_pytorch(folder)
            print(
                f"{title}: qrace {hdf5:.2f} s ({csv:.2f} s to CSV), PyTorch {theirs:.2f} s:",
                f"{theirs / hdf5:.1f} times as fast",
            )


if __name__ == "__main__":
    main()
