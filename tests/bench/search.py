"""Races a search of 6,912 real networks at a chosen training size, and retrains the winners on fresh seeds.

The logs stay in FOLDER, so the same command resumes.
usage: ./dev exec python tests/bench/search.py energy FOLDER [--rules certified halving] [--train-size N] [--epochs N]
"""

import argparse
import json
import re
import subprocess
from pathlib import Path
from typing import Any

import h5py
import numpy as np

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PAPER_RUNS = 41_567
FRESH_RUNS = 500


def race(study: Path, text: str) -> Any:
    study.write_text(text)
    log = study.with_suffix(".h5")
    return json.loads(subprocess.check_output(["qrace", "run", study, "--log", log, "--json"]))


def fresh_losses(study: Path, head: str, parameters: dict[str, object]) -> Any:
    """Naming `train_size` makes another candidate of the same model, which has other seeds and the same test set."""
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in parameters.items())
    race(study, f'{head}[race]\nrule = "exhaustive"\ninstances = {FRESH_RUNS}\n[[candidates]]\n{keys}')
    with h5py.File(study.with_suffix(".h5")) as log:
        return log["runs/loss"][:][log["runs/counted"][:] == 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["energy", "position"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rules", nargs="+", choices=["certified", "halving"], default=["certified"])
    parser.add_argument("--train-size", type=int, default=1024)
    parser.add_argument("--test-size", type=int, default=2000)
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args()

    text = (EXAMPLES / f"{options.task}-search.toml").read_text()
    text = text.replace('"showers.h5"', json.dumps(str(EXAMPLES / "showers.h5")))
    for key in ("train_size", "test_size", "epochs"):
        text = re.sub(rf"^{key} = \d+", f"{key} = {getattr(options, key)}", text, flags=re.MULTILINE)
    head, block = text.split("[[candidates]]")
    options.folder.mkdir(parents=True, exist_ok=True)
    for rule in options.rules:
        name = f"{options.task}-{rule}"
        result = race(options.folder / f"{name}.toml", f'{head}[race]\nrule = "{rule}"\n[[candidates]]{block}')
        parameters = result["parameters"] | {"train_size": options.train_size}
        losses = fresh_losses(options.folder / f"{name}-fresh.toml", head, parameters)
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
