"""The tasks of the VPBoost benchmarks, and one training of any candidate on them through `qrace run`."""

import json
import resource
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from real_races import SHOWERS

TEST_SIZE = 6000


@dataclass(frozen=True)
class Task:
    name: str
    loss: str
    train_size: int


TASKS = [
    Task("peaks", "rmse", 2000),
    Task("bands", "cross_entropy", 2000),
    Task("energy", "relative_rmse", 2000),
    Task("energy", "relative_rmse", 32_000),
    Task("position", "rmse", 2000),
    Task("position", "rmse", 32_000),
]


@dataclass
class Result:
    loss: float
    parameters: int
    seconds: float
    learners: int = 0
    training_loss: float = 0
    keys: Any = None


def all_events(task: Task) -> tuple[NDArray[Any], NDArray[Any]]:
    """`peaks` is a smooth surface of hills and hollows, and `bands` cuts its height into five classes."""
    if task.name in ("energy", "position"):
        with h5py.File(SHOWERS) as file:
            return file["deposits"][:], file["energy"][:] if task.name == "energy" else file["position"][:, 0]
    points = np.random.default_rng(0).uniform(-3, 3, (40_000, 2))
    x, y = points.T
    height = 3 * (1 - x) ** 2 * np.exp(-(x**2) - (y + 1) ** 2) - np.exp(-((x + 1) ** 2) - y**2) / 3
    height -= 10 * (x / 5 - x**3 - y**5) * np.exp(-(x**2) - y**2)
    return points, height if task.name == "peaks" else np.digitize(height, [-2, -0.5, 0.5, 2.5])


def write_task(task: Task, seed: int, folder: Path) -> None:
    """Every method gets the same train.h5, drawn by the seed, and the last 6,000 events as test.h5."""
    inputs, targets = all_events(task)
    drawn = np.random.default_rng(seed).permutation(len(inputs) - TEST_SIZE)[: task.train_size]
    for name, events in (("train", drawn), ("test", np.arange(-TEST_SIZE, 0))):
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file["inputs"], file["target"] = inputs[events], targets[events]


def seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def train(task: Task, seed: int, folder: Path, **keys: Any) -> Result:
    """Its seconds are the CPU time of the whole command, with loading and scoring."""
    data = {"path": "train.h5", "test_path": "test.h5", "inputs": "inputs", "target": "target"}
    tables: dict[str, dict[str, Any]] = {
        "": {"seed": seed},
        "[data]": data | {"loss": task.loss, "train_size": task.train_size},
        "[race]": {"rule": "exhaustive", "instances": 1},
        "[[candidates]]": keys,
    }
    lines = [
        [name, *(f"{key} = {json.dumps(value)}" for key, value in table.items())] for name, table in tables.items()
    ]
    (folder / "study.toml").write_text("".join(f"{line}\n" for table in lines for line in table))
    (folder / "run.h5").unlink(missing_ok=True)
    start = seconds_of_children()
    command = ["qrace", "run", "study.toml", "--log", "run.h5", "--device", "cpu", "--trainers", "1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    seconds = seconds_of_children() - start
    with h5py.File(folder / "run.h5") as log:
        resolved = json.loads(log["candidates/parameters"][0])
        weights = int(log["candidates/weights"][0])
        # The log counts the weights of the most learners, and an epoch for each that was kept.
        learners = int(log["curves/epochs"][0]) if "learners" in resolved else 1
        weights = weights // resolved.get("learners", 1) * learners
        return Result(log["runs/loss"][0], weights, seconds, learners, float(log["curves/loss"][-1]), resolved)
