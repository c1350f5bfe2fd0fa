"""Times each feature through the command line and through Python, on a small input and on one 100 times as large.

    ./dev build && ./dev exec python tests/bench/features.py

The times are wall seconds. Those of the command line include the program's start, and Python's leave out the import.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import uproot
from landscapes import write_table
from real_races import SHOWERS, table

import qrace

Step = Callable[[], object]
Feature = tuple[str, Step | None, Step | None]  # Through the command line, and through Python.
HITS_AN_EVENT = 20


def command(*words: object) -> Step:
    return lambda: subprocess.run(["qrace", *map(str, words)], check=True, capture_output=True)


def write_events(folder: Path, count: int, generator: np.random.Generator) -> dict[str, Any]:
    """Smeared copies of the example's showers, as HDF5, npz, a pandas table, and a ROOT tree of hits."""
    with h5py.File(SHOWERS) as file:
        rows = generator.integers(len(file["energy"]), size=count)
        cells, energy = file["deposits"][:][rows], file["energy"][:][rows]
    arrays = {"cells": cells * generator.uniform(0.99, 1.01, cells.shape).astype("f4"), "energy": energy}
    with h5py.File(folder / "events.h5", "w") as file:
        file.update(arrays)
    np.savez(folder / "events.npz", cells=arrays["cells"], energy=energy)
    frame = pd.DataFrame(arrays["cells"].reshape(count, -1)).add_prefix("cell_")
    frame.assign(energy=energy).to_pickle(folder / "events.pkl")
    with uproot.recreate(folder / "hits.root") as file:
        hits = {name: generator.random(count * HITS_AN_EVENT, "f4") for name in ("x", "y", "edep")}
        file["hits"] = hits | {"event": np.arange(count).repeat(HITS_AN_EVENT)}
    return arrays


def on_events(folder: Path, count: int, generator: np.random.Generator) -> list[Feature]:
    """Features whose cost grows with the events. The race's trainings are tiny, so that they hide nothing."""
    arrays = write_events(folder, count, generator)
    events, log, study = folder / "events.h5", folder / "events.log.h5", folder / "events.toml"
    sizes = {"loss": "relative_rmse", "train_size": 256, "test_size": 1000}
    block = {"family": "network", "layers": ["+sum dense4", "+sum dense8"], "epochs": 2}
    data = {"path": str(events), "inputs": "cells", "target": "energy"} | sizes
    study.write_text(table("[data]", data) + table("[guarantee]", {"tolerance": 0.5}) + table("[[candidates]]", block))

    def fit(inputs: Any, targets: Any, seed: int, power: float) -> Callable[[Any], Any]:
        gain = np.mean(targets.ravel() / inputs.sum((1, 2)) ** power)
        return lambda new: gain * new.sum((1, 2)) ** power

    def race(function: Any, space: dict[str, Any], name: str) -> Step:
        given = {"inputs": arrays["cells"], "target": arrays["energy"]} | sizes
        return lambda: qrace.race(function, space, data=given, log=folder / name, tolerance=0.5, progress=False)

    def convert(name: str, words: list[str], **options: Any) -> Feature:
        source = folder / name
        return (
            f"convert {source.suffix}",
            command("convert", source, f"{source}.1.h5", *words),
            lambda: qrace.convert(source, f"{source}.2.h5", **options),
        )

    def export(suffix: str) -> Feature:
        first, second = folder / f"model{suffix}", folder / f"copy{suffix}"
        return f"export {suffix}", command("export", log, "--out", first), lambda: qrace.load(log).export(second)

    binning = ["--bins", "y=0:1:15,x=0:1:15", "--value", "edep", "--event", "event"]
    return [
        convert("events.npz", []),
        convert("events.pkl", ["--stack", "cells=cell_*"], stack={"cells": "cell_*"}),
        convert("hits.root", binning, bins={"y": (0, 1, 15), "x": (0, 1, 15)}, value="edep", event="event"),
        ("inspect", command("inspect", events), None),
        ("plan --try", command("plan", study, "--try"), None),
        ("run, built-in", command("run", study, "--log", log), race(None, block, "built-in.h5")),
        ("run, a function", None, race(fit, {"power": [0.5, 1.0]}, "function.h5")),
        (
            "events",
            command("events", log, "--split", "train", "--out", folder / "train.h5"),
            lambda: qrace.load(log).events("train"),
        ),
        (
            "verify --retrain 20",
            command("verify", log, "--retrain", 20),
            lambda: qrace.load(log).verify(retrain=20, progress=False),
        ),
        export(".h5"),
        export(".onnx"),
        ("predict", command("predict", folder / "model.h5", events, "--out", folder / "predicted.h5"), None),
    ]


def on_candidates(folder: Path, count: int, seed: int) -> list[Feature]:
    """Features whose cost grows with the candidates, on a function that does nearly nothing."""
    log, losses = folder / "grid.h5", folder / "losses.csv"
    study = f"{log}.study/study.toml"
    with losses.open("w") as file:
        write_table(file, "spread", seed, count // 4)

    def train(seed: int, width: int, depth: int) -> float:
        return (1 + width / 10 + depth) * (1 + seed % 1000 / 20_000)

    space = {"width": range(count // 10), "depth": range(10)}
    wider = space | {"depth": range(11)}
    pair = {"width": 0, "depth": 0}, {"width": 1, "depth": 0}
    return [
        ("run", None, lambda: qrace.race(train, space, log=log, progress=False)),
        (
            "run, when over",
            command("run", study, "--log", log),
            lambda: qrace.race(train, space, log=log, progress=False),
        ),
        ("plan", command("plan", study), None),
        ("status", command("status", log), lambda: qrace.load(log).status),
        ("report", command("report", log), lambda: qrace.load(log).candidates),
        ("report --csv", command("report", log, "--csv", folder / "runs.csv"), lambda: qrace.load(log).runs),
        (
            "report --html",
            command("report", log, "--html", folder / "1.html"),
            lambda: qrace.load(log).report(html=folder / "2.html"),
        ),
        ("verify", command("verify", log), lambda: qrace.load(log).verify()),
        ("compare", None, lambda: qrace.load(log).compare(*pair, progress=False)),
        ("extend", None, lambda: qrace.load(log).extend(wider, progress=False)),
        ("replay", command("replay", losses), None),
    ]


def seconds(step: Step | None) -> str:
    if not step:
        return f"{'':>9}"
    start = time.perf_counter()
    step()
    return f"{time.perf_counter() - start:9.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    generator = np.random.default_rng(options.seed)
    for scale in 1, 100:
        with tempfile.TemporaryDirectory() as name:
            events, candidates = 4000 * scale, 400 * scale
            for title, steps in (
                (f"{events:,} events", on_events(Path(name), events, generator)),
                (f"{candidates:,} candidates", on_candidates(Path(name), candidates, options.seed)),
            ):
                print(f"\n{title:22}  command   Python")
                for feature, *interfaces in steps:
                    print(f"{feature:22}{''.join(map(seconds, interfaces))}", flush=True)


if __name__ == "__main__":
    main()
