"""Times `qrace run` on a GPU beside PyTorch, and races the energy search there under mpirun.

    QRACE_CUDA=12 ./dev exec python tests/bench/gpu.py [--only speed|search] [--train-size N] [--epochs N] [--folder F]

qrace's time is that of the whole command, once its kernel is in the cache. PyTorch's is that of its steps alone, in
TF32; its stacked steps are replayed as a CUDA graph. `--rehearse` goes through it all on the CPU, with little work.
"""

import argparse
import contextlib
import math
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from races import mpirun
from real_races import ENERGY, Raced, repeats, search, table
from stacked_peers import time_peers
from training_speed import PAPER_MODELS, Case, random_case, write_events

SECONDS_A_CASE = 5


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


def count_slots(rehearse: bool) -> int:
    return 1 if rehearse else int(torch.cuda.get_device_properties(0).multi_processor_count)


def compare_speeds(folder: Path, options: argparse.Namespace) -> None:
    generator = random.Random(options.seed)
    cases = PAPER_MODELS | {f"shape {i + 1}": random_case(generator) for i in range(options.samples)}
    events, size, slots = folder / "events.h5", 64 if options.rehearse else 32_000, count_slots(options.rehearse)
    write_events(events)

    def race(name: str, case: Case, instances: int, epochs: int) -> Raced:
        data = ENERGY | {"path": str(events), "inputs": case.inputs, "train_size": size, "test_size": 6000}
        text = table("[data]", data) + repeats(instances, replace(case, train_size=size, epochs=epochs).keys())
        return Raced(folder / f"{name} {instances}.toml", text, "--device", options.device)

    with ThreadPoolExecutor() as pool:
        trials = list(pool.map(lambda name: race(name, cases[name], 1, 1), cases))
    peers = time_peers(list(cases.values()), events, "cpu" if options.rehearse else "cuda")
    print("million samples/s: qrace, eager, ratio (target 500), best stacked, ratio (target 5; 1 for the shapes)")
    for (name, case), trial, (eager, stacked, best) in zip(cases.items(), trials, peers, strict=True):
        epochs = 1 if options.rehearse else math.ceil(SECONDS_A_CASE / 2 / trial.counted("seconds")[0])
        start = time.perf_counter()
        raced = race(name, case, 2 * slots, epochs)
        ours = (raced.counted("ending") == 0).sum() * size * epochs / (time.perf_counter() - start)
        print(
            f"{name} {ours / 1e6:7.1f} {eager / 1e6:7.3f} {ours / eager:6.0f}",
            f"{stacked / 1e6:7.1f} {ours / stacked:6.1f}",
            f" {best}; {replace(case, train_size=size, epochs=epochs)}",
            flush=True,
        )


def race_the_grid(folder: Path, options: argparse.Namespace) -> None:
    size, epochs = (64, 1) if options.rehearse else (options.train_size, options.epochs)
    head, block = search("energy", train_size=size, epochs=epochs, test_size=64 if options.rehearse else 6000)
    text = head + block + ("sample = 2\n" if options.rehearse else "")
    with contextlib.ExitStack() as watching:
        readings = [] if options.rehearse else watching.enter_context(utilisation())
        start = time.perf_counter()
        raced = Raced(folder / "search.toml", text, "--device", options.device, launcher=mpirun(2), quiet=False)
        seconds = time.perf_counter() - start
    result, latest = raced.result, raced.runs["start"] == np.max(raced.runs["start"])
    print(
        f"{result['candidates']:,} candidates at {size:,} x {epochs}: {result['status']} in {seconds:,.0f} s",
        f"(target 900 at 32,000 x 50), {result['runs']:,} trainings counted of {result['runs_trained']:,};",
        f"logged runs held {raced.runs['seconds'][latest].sum() / seconds / count_slots(options.rehearse):.0%}",
        "of the multiprocessors' time",
    )
    if readings:
        print(f"nvidia-smi's utilisation: mean {statistics.mean(readings):.0f}%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["speed", "search"])
    parser.add_argument("--samples", type=int, default=6, help="random shapes")
    parser.add_argument("--seed", type=int, default=2027, help="of those")
    parser.add_argument("--train-size", type=int, default=4096, help="of the search; the paper's is 32000")
    parser.add_argument("--epochs", type=int, default=10, help="of the search; the paper's are 50")
    parser.add_argument("--folder", type=Path, help="keeps the search's log, from which it resumes")
    parser.add_argument("--rehearse", action="store_true")
    options = parser.parse_args()
    options.device = "cpu" if options.rehearse else "cuda"
    if not options.rehearse and not torch.cuda.is_available():
        raise SystemExit("PyTorch sees no GPU; build with QRACE_CUDA=12, and run this on a GPU node")
    print(
        "A rehearsal on the CPU" if options.rehearse else torch.cuda.get_device_name(),
        f"with PyTorch {torch.__version__}",
    )
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "search":
            compare_speeds(Path(folder), options)
        if options.only != "speed":
            race_the_grid(options.folder or Path(folder), options)


if __name__ == "__main__":
    main()
