"""The cost of a run of a function that does nothing: qrace.race beside Optuna with its journal storage.

Each is timed whole, start-up included, in a Python of its own, with one worker. The two take turns.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time

QRACE = """
import qrace
def nothing(seed, x): return x
race = qrace.race(nothing, {{"x": range(10)}}, rule="exhaustive", instances={runs} // 10, workers=1, progress=False)
assert race.summary["runs"] == {runs}
"""
OPTUNA = """
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
optuna.logging.set_verbosity(optuna.logging.ERROR)
storage = JournalStorage(JournalFileBackend("journal.log"))
study = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(1))
study.optimize(lambda trial: trial.suggest_int("x", 0, 9), n_trials={runs})
assert len(study.get_trials(deepcopy=False)) == {runs}
"""


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(script: str, runs: int) -> tuple[float, float]:
    """Milliseconds for each run: by the clock, and of processor time in all processes."""
    with tempfile.TemporaryDirectory() as folder:
        clock, cpu = time.perf_counter(), cpu_seconds()
        subprocess.run([sys.executable, "-c", script.format(runs=runs)], cwd=folder, check=True)
        return (time.perf_counter() - clock) * 1000 / runs, (cpu_seconds() - cpu) * 1000 / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs="+", default=[500, 5000], help="multiples of 10")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| runs | time | qrace, ms a run | Optuna, ms a run | ratio |\n|---|---|---|---|---|")
    for runs in options.runs:
        pairs = [(measure(QRACE, runs), measure(OPTUNA, runs)) for _ in range(options.repeats)]
        for place, kind in enumerate(("wall", "processor")):
            ours, theirs = (statistics.median(pair[side][place] for pair in pairs) for side in (0, 1))
            print(f"| {runs:,} | {kind} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
