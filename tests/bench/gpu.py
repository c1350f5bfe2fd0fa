"""Times `qrace run` on a GPU beside PyTorch, and races the energy search there under mpirun.

    QRACE_CUDA=12 ./dev exec python tests/bench/gpu.py [--train-size N] [--epochs N] [--cohort N] [--trainers N]

qrace's time is that of whole trainings, with their set-up and scoring. PyTorch's is that of its steps alone, and its
stacked steps are replayed as a CUDA graph. `--rehearse` goes through it all on the CPU, with little work.
"""

import argparse
import contextlib
import itertools
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from races import mpirun
from real_races import ENERGY, Raced, repeats, search, table
from stacked_peers import Peers, Stacking
from training_speed import PAPER_MODELS


@contextlib.contextmanager
def utilisation() -> Iterator[list[float]]:
    """Percentages for PyTorch's first GPU, once a second. The list fills when the block ends."""
    card = f"GPU-{torch.cuda.get_device_properties(0).uuid}"
    command = ["nvidia-smi", f"--id={card}", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop=1"]
    readings: list[float] = []
    with tempfile.TemporaryFile("w+") as out, subprocess.Popen(command, stdout=out) as watcher:
        try:
            yield readings
        finally:
            watcher.terminate()
        watcher.wait()
        out.seek(0)
        readings += [float(line) for line in out if line.strip().isdigit()]


def compare_models(folder: Path, flags: list[str], rehearse: bool) -> None:
    peers = Peers("cpu", 0.1) if rehearse else Peers("cuda", 2)
    instances, sizes = (
        (8, {"train_size": 128, "test_size": 64}) if rehearse else (1024, {"train_size": 32_000, "test_size": 6000})
    )
    stackings = (
        [Stacking(2, products, False) for products in (False, True)]
        if rehearse
        else [Stacking(*choice) for choice in itertools.product((64, 512), (False, True), (False, True))]
    )
    print("samples/s:  qrace    eager  ratio (target 50)    stacked  ratio (target 2)")
    for name, model in PAPER_MODELS.items():
        case = replace(model, train_size=sizes["train_size"], epochs=3)
        raced = Raced(
            folder / f"{name}.toml", table("[data]", ENERGY | sizes) + repeats(instances, case.keys()), *flags
        )
        ours = (raced.counted("ending") == 0).sum() * case.train_size * case.epochs / raced.training_seconds()
        eager = peers.eager(case)
        stacked, best = max((peers.stacked(case, stacking), str(stacking)) for stacking in stackings)
        torch.cuda.empty_cache()
        print(
            f"{name} {ours:9,.0f} {eager:8,.0f} {ours / eager:18.1f} {stacked:10,.0f} {ours / stacked:17.2f}  {best}",
            flush=True,
        )


def race_the_grid(folder: Path, flags: list[str], rehearse: bool, train_size: int, epochs: int) -> None:
    head, block = search("energy", train_size=train_size, epochs=epochs, test_size=64 if rehearse else 6000)
    text = head + block + ("sample = 3\n" if rehearse else "")
    with contextlib.ExitStack() as watching:
        readings = [] if rehearse else watching.enter_context(utilisation())
        raced = Raced(folder / "search.toml", text, *flags, launcher=mpirun(2), quiet=rehearse)
    result, seconds = raced.result, raced.training_seconds()
    print(
        f"{result['candidates']:,} candidates at {train_size:,} x {epochs}: {result['status']} in {seconds:,.0f} s,",
        f"{result['runs']:,} trainings counted of {result['runs_trained']:,};",
        f"{result['runs'] * train_size * epochs / seconds:,.0f} counted samples/s (target 8,000,000)",
    )
    if readings:
        print(f"GPU utilisation: mean {statistics.mean(readings):.0f}%, median {statistics.median(readings):.0f}%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train-size", type=int, default=4096, help="of the search; the paper's is 32000")
    parser.add_argument("--epochs", type=int, default=10, help="of the search; the paper's are 50")
    parser.add_argument("--cohort", default="64")
    parser.add_argument("--trainers", default="8")
    parser.add_argument("--rehearse", action="store_true")
    options = parser.parse_args()
    if options.rehearse:
        options.train_size, options.epochs = 64, 1
    elif not torch.cuda.is_available():
        raise SystemExit("PyTorch sees no GPU; build with QRACE_CUDA=12, and run this on a GPU node")
    print(
        "A rehearsal on the CPU" if options.rehearse else torch.cuda.get_device_name(),
        f"with PyTorch {torch.__version__}",
    )
    flags = [
        "--device",
        "torch-cpu" if options.rehearse else "cuda",
        "--cohort",
        options.cohort,
        "--trainers",
        options.trainers,
    ]
    with tempfile.TemporaryDirectory() as folder:
        compare_models(Path(folder), flags, options.rehearse)
        race_the_grid(Path(folder), flags, options.rehearse, options.train_size, options.epochs)


if __name__ == "__main__":
    main()
