"""VPBoost with its defaults, beside gradient-descent boosting, XGBoost and one network of the same size.

micromamba create -p /tmp/xgboost -c conda-forge 'py-xgboost=3.*=cpu*' h5py
./dev build && ./dev exec python tests/bench/boosting.py

Prints medians over the seeds, on one core. XGBoost's parameters are the nodes of its trees.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from boosting_tasks import TASKS, Result, Task, train, write_task

EQUAL_LEARNERS = 10


def one_network(task: Task, seed: int, folder: Path, boosted: Result) -> Result:
    """The learners' layers, widened to their total size. It sees as many events, and keeps its best epoch."""
    keys = boosted.keys
    each = boosted.parameters / boosted.learners
    linear = each / 16 - 16  # Two hidden layers of width w have about w² + linear × w parameters.
    width = round(math.sqrt(linear**2 / 4 + boosted.parameters) - linear / 2)
    epochs = math.ceil(boosted.learners * keys["steps"] * keys["batch_size"] / task.train_size)
    layers = keys["layers"].replace("dense16", f"dense{width}")
    shared = {key: keys[key] for key in ("activation", "batch_size")}
    return train(
        task,
        seed,
        folder,
        family="network",
        layers=layers,
        learning_rate=0.01,
        epochs=epochs,
        patience=epochs,
        **shared,
    )


def contest(task: Task, seed: int, folder: Path, xgboost: str) -> dict[str, Result]:
    write_task(task, seed, folder)
    boosted = train(task, seed, folder, family="vpboost")
    peer = subprocess.check_output([xgboost, Path(__file__).with_name("xgboost_peer.py"), folder, task.loss])
    return {
        "VPBoost": boosted,
        "descent": train(task, seed, folder, family="vpboost", method="descent"),
        "XGBoost": Result(**json.loads(peer)),
        "network": one_network(task, seed, folder, boosted),
    }


def training_loss_ratio(seed: int, folder: Path) -> float:
    write_task(TASKS[0], seed, folder)
    ours, plain = (
        train(TASKS[0], seed, folder, family="vpboost", method=method, learners=EQUAL_LEARNERS, validation_fraction=0)
        for method in ("projection", "descent")
    )
    assert ours.learners == plain.learners == EQUAL_LEARNERS
    return ours.training_loss / plain.training_loss


def report(task: Task, rows: list[dict[str, Result]]) -> bool:
    """Returns whether the task's target is met."""
    print(f"\n{task.name}, {task.train_size:,} events: test {task.loss} (range), parameters, CPU seconds, VPBoost wins")
    for method in rows[0]:
        results = [row[method] for row in rows]
        losses = [result.loss for result in results]
        wins = f"{sum(row['VPBoost'].loss < row[method].loss for row in rows)} of {len(rows)}"
        print(
            f"  {method:8} {median(losses):8.4f} ({min(losses):.4f} to {max(losses):.4f})",
            f"{median(result.parameters for result in results):9,.0f}",
            f"{median(result.seconds for result in results):6.2f}",
            "" if method == "VPBoost" else f" {wins}",
            flush=True,
        )
    if task.name not in ("energy", "position"):
        return True
    met = median(row["VPBoost"].loss for row in rows) < median(row["XGBoost"].loss for row in rows)
    print(f"  target, below XGBoost: {'met' if met else 'MISSED'}", flush=True)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--xgboost", default="/tmp/xgboost/bin/python", help="a Python that has XGBoost and h5py")
    options = parser.parse_args()
    if not Path(options.xgboost).exists():
        sys.exit(f"{options.xgboost} is missing; make it with\n  {(__doc__ or '').splitlines()[2]}")
    seeds = range(11, 11 + options.seeds)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ratios = [training_loss_ratio(seed, folder) for seed in seeds]
        print(
            f"peaks, {EQUAL_LEARNERS} learners each: VPBoost's training RMSE is {median(ratios):.2f} of descent's",
            f"({min(ratios):.2f} to {max(ratios):.2f}; target: at most 0.5)",
            flush=True,
        )
        met = [report(task, [contest(task, seed, folder, options.xgboost) for seed in seeds]) for task in TASKS]
    sys.exit(not all(met) or median(ratios) > 0.5)


if __name__ == "__main__":
    main()
