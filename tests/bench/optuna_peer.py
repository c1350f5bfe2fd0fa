"""Races a table of losses with Optuna's WilcoxonPruner, and prints the runs and the winner as JSON.

Every candidate is one trial, in the table's order, of up to 50 runs. It needs Optuna and SciPy, and nothing of qrace.
"""

import argparse
import csv
import json
import random
import statistics
import warnings
from collections import defaultdict
from pathlib import Path

import optuna

INSTANCES = 50


def read_table(file: Path) -> dict[str, list[float]]:
    table: dict[str, list[float]] = defaultdict(list)
    with file.open(newline="", encoding="utf-8-sig") as stream:
        for row in csv.DictReader(stream):
            table[row["candidate"]].append(float(row["loss"]))
    return table


def race(table: dict[str, list[float]], seed: int) -> tuple[str, int]:
    rng = random.Random(seed)
    names = list(table)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(), pruner=optuna.pruners.WilcoxonPruner())
    runs = 0
    for name in names:
        trial = study.ask()
        losses: list[float] = []
        while len(losses) < INSTANCES and not (losses and trial.should_prune()):
            losses.append(rng.choice(table[name]))
            trial.report(losses[-1], len(losses) - 1)
        runs += len(losses)
        # The pruner's manual asks for the mean so far, and not for a pruned state.
        study.tell(trial, statistics.fmean(losses))
    return names[study.best_trial.number], runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    winner, runs = race(read_table(options.table), options.seed)
    print(json.dumps({"winner": winner, "runs": runs, "version": optuna.__version__}))


if __name__ == "__main__":
    main()
