"""Measures the coordinator under mpirun, with the journal on and trainings that cost nothing.

usage: ./dev exec python tests/bench/coordinator.py [rate] [idle] [scale] [worker]
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import psutil
from races import mpirun, racing, ranks_of, wait_for, write_study
from real_races import SHOWERS


def repeats(instances: int) -> str:
    return f'[race]\nrule = "exhaustive"\ninstances = {instances}'


def cpu_seconds(process: Any) -> float:
    return float(sum(process.cpu_times()[:2]))


def memory(process: Any, key: str) -> float:
    """A line of /proc/PID/status, in MB."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1000 for line in lines if line.startswith(key))


def follow(race: Any, rank: int, measure: Callable[[Any], Any]) -> list[Any]:
    """Measures one rank twenty times a second, for as long as it lives."""
    wait_for(lambda: len(ranks_of(race)) > rank)
    process, readings = ranks_of(race)[rank], []
    try:
        while True:
            readings.append(measure(process))
            time.sleep(0.05)
    except (psutil.Error, OSError, StopIteration):
        assert race.wait() == 0, race.stderr.read()
        return readings


def flood(folder: Path, candidates: int, instances: int, target: str) -> None:
    levels = [1 + index / candidates for index in range(candidates)]
    study = write_study(folder, head=repeats(instances), level=levels, spread=0.05, diverging=0)
    log = folder / "run.h5"
    with racing(study, log, launcher=mpirun(3)) as race:
        cpu, peak = follow(race, 0, lambda rank: (cpu_seconds(rank), memory(rank, "VmHWM")))[-1]
    with h5py.File(log) as file:
        arrivals = file["runs/finished_at"][:]
    print(
        f"{candidates:,} candidates, {len(arrivals):,} runs, 2 workers: "
        f"{len(arrivals) / (arrivals[-1] - arrivals[0]):,.0f} results a second, "
        f"{1e6 * cpu / len(arrivals):.1f} us of rank 0's CPU each, longest pause {np.diff(arrivals).max():.3f} s, "
        f"peak memory {peak:.0f} MB, log {log.stat().st_size / 1e6:.0f} MB (target: {target})"
    )


def rate(folder: Path) -> None:
    flood(folder, 1000, 500, "20,000 a second")


def scale(folder: Path) -> None:
    flood(folder, 100_000, 50, "under 1,000 MB")


def idle(folder: Path) -> None:
    log, seconds = folder / "run.h5", 10
    with racing(write_study(folder, seconds=600), log, launcher=mpirun(5)) as race:
        wait_for(log.exists)
        coordinator = ranks_of(race)[0]
        before = cpu_seconds(coordinator)
        time.sleep(seconds)
        print(f"idle with 4 workers: {(cpu_seconds(coordinator) - before) / seconds:.1%} of a core (target: under 3%)")


def worker(folder: Path) -> None:
    study = folder / "study.toml"
    study.write_text(f"""{repeats(2500)}
[data]
path = {json.dumps(str(SHOWERS))}
inputs = "deposits"
target = "energy"
train_size = 64
test_size = 64
[[candidates]]
family = "network"
layers = "conv{{width}} pool2 conv8 pool2/1 dense9"
width = [4, 8, 16, 24]
optimizer = ["adamw", "sgd"]
epochs = 1
""")
    with racing(study, folder / "run.h5", launcher=mpirun(2), program="qrace") as race:
        readings = follow(race, 1, lambda rank: memory(rank, "RssAnon"))
    early, late = readings[len(readings) // 4], readings[len(readings) * 19 // 20]
    print(f"a worker's own memory over 20,000 trainings: {early:.1f} MB a quarter through, {late:.1f} MB near the end")


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (rate, idle, scale, worker)}
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as folder:
            benchmarks[name](Path(folder))


if __name__ == "__main__":
    main()
