"""Times one race under mpirun on one worker and on two, each with one trainer. It needs two idle cores.

usage: ./dev exec python tests/bench/scaling.py
"""

import statistics
import tempfile
import time
from pathlib import Path

from races import mpirun
from real_races import EXAMPLES, SHOWERS, Raced

REPEATS = 3


def seconds(workers: int) -> tuple[float, float]:
    """Of the demo's whole command, and of its trainings alone."""
    text = (EXAMPLES / "quickstart.toml").read_text().replace('"showers.h5"', f'"{SHOWERS}"')
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        raced = Raced(
            Path(folder) / "demo.toml", text, "--trainers", "1", "--device", "cpu", launcher=mpirun(workers + 1)
        )
        return time.perf_counter() - start, raced.training_seconds()


def main() -> None:
    pairs = [(seconds(1), seconds(2)) for _ in range(REPEATS)]
    for part, name in enumerate(("whole command", "trainings")):
        one, two = (statistics.median(pair[side][part] for pair in pairs) for side in (0, 1))
        print(f"{name}: {one:.2f} s on one worker, {two:.2f} s on two: {one / two:.2f} times as fast (target 1.9)")


if __name__ == "__main__":
    main()
