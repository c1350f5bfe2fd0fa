"""A top-1% race beside Optuna's TPE with as many trainings: how far is each pick's true 90% loss from the best known?

Give a table whose names are codes with one sign an axis, such as NAS-Bench-Macro's. Without one, it tunes the learning
rate and the weight decay of a small network on the example showers.
"""

import argparse
import json
import random
import statistics
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna_peer import read_table
from search_costs import qrace

Point = dict[str, Any]
Train = Callable[[Sequence[Point], int], list[list[float]]]  # So many fresh losses of each point.

METHODS = ("qrace", "TPE", "TPE, then ten repeats of its ten best")
SHOWERS = Path(__file__).resolve().parents[2] / "examples" / "showers.h5"
RANGES = {"learning_rate": (1e-4, 1.0), "weight_decay": (1e-4, 10.0)}
TRUTH_RUNS = 300


def tail(losses: Sequence[float]) -> float:
    return float(np.quantile(losses, 0.9, method="inverted_cdf"))


def tpe_picks(space: dict[str, BaseDistribution], train: Train, runs: int, at_once: int, seed: int) -> list[Point]:
    """TPE's best trial; and the best by ten repeats of the ten best that it had a hundred trainings earlier."""
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, constant_liar=at_once > 1))
    tried: list[tuple[float, Point]] = []
    while len(tried) < runs:
        trials = [study.ask(space) for _ in range(min(at_once, runs - len(tried)))]
        for trial, (loss,) in zip(trials, train([trial.params for trial in trials], 1), strict=True):
            study.tell(trial, loss)
            tried.append((loss, trial.params))
    ranked = {json.dumps(point): point for _, point in sorted(tried[:-100], key=lambda one: one[0])}
    finalists = list(ranked.values())[:10]
    scores = [tail(losses) for losses in train(finalists, 10)]
    return [min(tried, key=lambda one: one[0])[1], finalists[scores.index(min(scores))]]


def on_table(file: Path, seeds: int) -> list[list[float]]:
    table = read_table(file)
    signs = zip(*table, strict=True)
    space: dict[str, BaseDistribution] = {
        str(i): CategoricalDistribution(sorted(set(own))) for i, own in enumerate(signs)
    }
    rng = random.Random(1)

    def name_of(point: Point) -> str:
        return "".join(point[key] for key in space)

    def train(points: Sequence[Point], count: int) -> list[list[float]]:
        return [rng.choices(table[name_of(point)], k=count) for point in points]

    best = min(map(tail, table.values()))
    gaps = []
    for seed, race in enumerate(qrace("replay", file, "--top-share", 0.01, "--repeats", seeds)["races"]):
        picks = [race["winner"], *map(name_of, tpe_picks(space, train, race["runs"], 1, seed))]
        gaps.append([tail(table[pick]) / best - 1 for pick in picks])
        print(race["runs"], "trainings:", *(f"{gap:.2%}" for gap in gaps[-1]), flush=True)
    return gaps


def on_showers(folder: Path, seeds: int, train_size: int) -> list[list[float]]:
    def race(head: str, blocks: Sequence[str]) -> tuple[Any, Path]:
        study, log = folder / "study.toml", folder / "run.h5"
        log.unlink(missing_ok=True)
        model = 'family = "network"\nlayers = "conv8 pool2 conv16 pool2/1 +sum dense9"\nepochs = 5\nbatch_size = 32\n'
        study.write_text(
            f'[data]\npath = "{SHOWERS}"\ninputs = "deposits"\ntarget = "energy"\nloss = "relative_rmse"\n'
            f"train_size = {train_size}\ntest_size = 500\nholdout_size = 0\n{head}\n"
            + "".join(f"[[candidates]]\n{model}{block}" for block in blocks)
        )
        return qrace("run", study, "--log", log, "--trainers", 1, "--device", "cpu"), log

    def train(points: Sequence[Point], count: int) -> list[list[float]]:
        blocks = ["".join(f"{key} = {point[key]}\n" for key in RANGES) for point in points]
        _, log = race(f'[race]\nrule = "exhaustive"\ninstances = {count}', blocks)
        losses = defaultdict(list)
        with h5py.File(log) as file:
            raced = [json.loads(text) for text in file["candidates/parameters"][:]]
            for candidate, loss in zip(file["runs/candidate"][:], file["runs/loss"][:], strict=True):
                losses[tuple(raced[candidate][key] for key in RANGES)].append(float(loss))
        return [losses[tuple(point[key] for key in RANGES)] for point in points]

    space: dict[str, BaseDistribution] = {key: FloatDistribution(*ends, log=True) for key, ends in RANGES.items()}
    scores = []
    for seed in range(seeds):
        # `seed` would change the test set. A range that differs in its ninth digit is sampled afresh instead.
        block = "".join(
            f"{key} = {{ from = {a}, to = {b * (1 + seed * 1e-9)}, log = true }}\n" for key, (a, b) in RANGES.items()
        )
        result, _ = race("", [block])
        picks = [result["parameters"], *tpe_picks(space, train, result["runs"], 32, seed)]
        scores.append([tail(losses) for losses in train(picks, TRUTH_RUNS)])
        print(result["runs"], "trainings:", *(f"{score:.5f}" for score in scores[-1]), flush=True)
    best = min(map(min, scores))
    return [[score / best - 1 for score in row] for row in scores]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=9)
    parser.add_argument("--train-size", type=int, default=256)
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    with tempfile.TemporaryDirectory() as folder:
        if options.table:
            gaps = on_table(options.table, options.seeds)
        else:
            gaps = on_showers(Path(folder), options.seeds, options.train_size)
    for method, own in zip(METHODS, zip(*gaps, strict=True), strict=True):
        print(f"{method}: {statistics.median(own):.2%} from the best, in the median")


if __name__ == "__main__":
    main()
