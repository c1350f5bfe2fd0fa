"""Kills races with SIGKILL at random moments, and checks that nothing is lost, repeated or changed.

usage: ./dev exec python tests/bench/kills.py [--kills 200] [--seed 1]
"""

import argparse
import collections
import contextlib
import random
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from races import ULFM, Results, finish, has_ulfm, kill, mpirun, racing, ranks_of, stored_results, wait_for, write_study

VICTIMS = ("rank 0", "a worker", "all")


def kill_one_start(study: Path, log: Path, rng: random.Random, ulfm: bool) -> str | None:
    """Returns who was killed, or None if the race ended first."""
    ranks, victim = rng.choice([None, 2, 3, 5]), rng.choice(VICTIMS)
    launcher = mpirun(ranks, ULFM if ulfm and rng.random() < 0.5 else ())
    with racing(study, log, launcher=launcher) as race:
        while race.poll() is None and len(processes := ranks_of(race)) < (ranks or 1):
            time.sleep(0.005)
        # Most kills fall among the results, and the rest while it starts up.
        if rng.random() < 0.75:
            before = len(stored_results(log))
            wait_for(lambda: race.poll() is not None or len(stored_results(log)) > before)
        time.sleep(rng.uniform(0, 0.4))
        if race.poll() is not None:
            assert race.returncode == 0, race.stderr.read()
            return None
        if victim == "all" or not ranks:
            victim = "all"
            kill([*processes, race])
        else:
            kill([processes[0] if victim == "rank 0" else rng.choice(processes[1:])])
        # Leave the survivors a moment to go on, or to stop by themselves.
        with contextlib.suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
            race.wait(rng.uniform(0.1, 0.5))
    psutil.wait_procs([process for process in processes if process.is_running()], timeout=0.1)
    return victim


def kill_races(folder: Path, kills: int, seed: int) -> collections.Counter[str]:
    rng, ulfm = random.Random(seed), has_ulfm()
    study = write_study(folder, seconds=0.01)
    undisturbed = finish(study, folder / "undisturbed.h5", "--trainers", "32")
    tally: collections.Counter[str] = collections.Counter()
    while (done := sum(tally[victim] for victim in VICTIMS)) < kills:
        log = folder / f"race{tally['races']}.h5"
        known: Results = {}
        while done < kills and (victim := kill_one_start(study, log, rng, ulfm)):
            tally[victim] += 1
            done += 1
            stored = stored_results(log)
            assert known.items() <= stored.items(), "a stored result was lost"
            known = stored
        assert finish(study, log, "--trainers", "32") == undisturbed
        assert known.items() <= stored_results(log).items(), "a stored result was lost"
        tally["races"] += 1
        tally["results that outlived a kill"] += len(known)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally = kill_races(Path(folder), options.kills, options.seed)
    print("Nothing lost or repeated, and every certificate as undisturbed:", dict(tally))


if __name__ == "__main__":
    main()
