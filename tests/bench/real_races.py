"""Writes and races studies of real networks, for the benchmarks."""

import json
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SHOWERS = EXAMPLES / "showers.h5"
ENERGY: dict[str, object] = {"path": str(SHOWERS), "inputs": "deposits", "target": "energy", "loss": "relative_rmse"}


def table(header: str, keys: Mapping[str, object]) -> str:
    return header + "".join(f"\n{key} = {json.dumps(value)}" for key, value in keys.items()) + "\n"


def repeats(instances: int, keys: Mapping[str, object]) -> str:
    """All of a study but its head, for so many trainings of one candidate."""
    return table("[race]", {"rule": "exhaustive", "instances": instances}) + table("[[candidates]]", keys)


def search(task: str, **sizes: int) -> tuple[str, str]:
    """The head and the candidates of an example search, with another `train_size`, `test_size` or `epochs`."""
    text = (EXAMPLES / f"{task}-search.toml").read_text().replace('"showers.h5"', json.dumps(str(SHOWERS)))
    for key, size in sizes.items():
        text = re.sub(rf"^{key} = \d+", f"{key} = {size}", text, flags=re.MULTILINE)
    split = text.index("[[candidates]]")
    return text[:split], text[split:]


class Raced:
    """Races `text`, or resumes, in the log beside `study`."""

    def __init__(self, study: Path, text: str, *options: str, launcher: Sequence[str] = (), quiet: bool = True) -> None:
        study.write_text(text)
        log = study.with_suffix(".h5")
        command = [*launcher, "qrace", "run", str(study), "--log", str(log), "--json", *options]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE if quiet else None, text=True, check=False
        )
        if done.returncode:
            raise SystemExit(done.stderr or done.returncode)
        self.result: dict[str, Any] = json.loads(done.stdout)
        with h5py.File(log) as file:
            self.runs: dict[str, Any] = {name: column[:] for name, column in file["runs"].items()}
            self.candidates = [json.loads(text) for text in file["candidates/parameters"][:]]

    def counted(self, column: str) -> Any:
        return self.runs[column][self.runs["counted"] == 1]

    def training_seconds(self) -> float:
        """The wall time from the beginning of the first training until the last was in the log, for one start."""
        return float(np.max(self.runs["finished_at"]) - np.min(self.runs["finished_at"] - self.runs["seconds"]))
