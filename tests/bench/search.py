"""Races a search of 6,912 real networks at a chosen training size, and retrains the winners on fresh seeds.

The logs stay in FOLDER, so the same command resumes.
usage: ./dev exec python tests/bench/search.py energy FOLDER [--rules certified halving] [--train-size N] [--epochs N]
"""

import argparse
from pathlib import Path

import numpy as np
from real_races import Raced, repeats, search, table

PAPER_RUNS = 41_567
FRESH_RUNS = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["energy", "position"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rules", nargs="+", choices=["certified", "halving"], default=["certified"])
    parser.add_argument("--train-size", type=int, default=4096)
    parser.add_argument("--test-size", type=int, default=6000)
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args()

    head, block = search(
        options.task, train_size=options.train_size, test_size=options.test_size, epochs=options.epochs
    )
    options.folder.mkdir(parents=True, exist_ok=True)
    for rule in options.rules:
        name = f"{options.task}-{rule}"
        text = head + table("[race]", {"rule": rule}) + block
        result = Raced(options.folder / f"{name}.toml", text, quiet=False).result
        # Naming `train_size` makes another candidate of the same model, which has other seeds and the same test set.
        parameters = result["parameters"] | {"train_size": options.train_size}
        losses = Raced(options.folder / f"{name}-fresh.toml", head + repeats(FRESH_RUNS, parameters)).counted("loss")
        print(f"{name}: {result['runs']:,} trainings, {result['runs'] / PAPER_RUNS:.2f} of the paper's; {parameters}")
        print(
            f"  {len(losses)} fresh trainings: median {np.median(losses):.5g}, "
            f"90% loss {np.quantile(losses, 0.9, method='inverted_cdf'):.5g}, "
            f"{np.mean(losses > 1.5 * np.median(losses)):.1%} failed or ended 50% above the median",
            flush=True,
        )
        if bound := result["loss_bound"]:
            print(f"  {np.mean(losses <= bound):.1%} within the bound of {bound:.5g}", flush=True)


if __name__ == "__main__":
    main()
