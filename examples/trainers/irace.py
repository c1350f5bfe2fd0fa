"""Calls an irace target runner: irace.py [--instances-dir DIR] [--bound SECONDS] RUNNER INSTANCES SEED [SWITCH...]

INSTANCES is irace's trainInstancesFile, with one problem instance a line, or a folder whose files are the instances.
Each run draws one by its seed, so runs are independent, and the certificate speaks of an instance drawn at random.
"""

import argparse
import json
import math
import random
import shlex
import subprocess
import sys
import zlib
from pathlib import Path


def read_instances(listing: Path, folder: Path | None) -> list[list[str]]:
    """Each instance as words: its name, and any arguments of its own."""
    if listing.is_dir():
        return [[str(path)] for path in sorted(listing.rglob("*")) if path.is_file() and not path.name.startswith(".")]
    lines = [words for line in listing.read_text("utf-8-sig").splitlines() if (words := shlex.split(line, True))]
    return [[f"{folder}/{name}", *rest] for name, *rest in lines] if folder else lines


def read_answer(output: str) -> dict[str, float] | None:
    """As in irace, all of the output must be the cost, or the cost and the time."""
    try:
        numbers = [float(word) for word in output.split()]
    except ValueError:
        return None
    if not 1 <= len(numbers) <= 2 or any(map(math.isnan, numbers)) or not all(0 <= t < math.inf for t in numbers[1:]):
        return None
    return dict(zip(("loss", "time"), numbers, strict=False))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances-dir", type=Path, help="irace's trainInstancesDir, put before each line")
    parser.add_argument("--bound", help="irace's boundMax, which a runner for capping takes after the instance")
    parser.add_argument("runner")
    parser.add_argument("instances", type=Path)
    parser.add_argument("seed")
    parser.add_argument("switches", nargs=argparse.REMAINDER)
    options = parser.parse_args()

    instances = read_instances(options.instances, options.instances_dir)
    if not instances:
        parser.error(f"{options.instances} holds no instance")
    drawn = random.Random(int(options.seed)).randrange(len(instances))
    configuration = zlib.crc32(" ".join(options.switches).encode())
    # A switch such as "--cooling 0.9" is one item in the study, so that a condition leaves all of it out.
    words = [word for switch in options.switches for word in switch.split()]
    bound = [options.bound] if options.bound else []
    command = [options.runner, str(configuration), str(drawn + 1), options.seed, *instances[drawn], *bound, *words]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, errors="replace", check=False)
    if done.returncode != 0:
        print(done.stdout, file=sys.stderr)
        return done.returncode if done.returncode > 0 else 128 - done.returncode
    if answer := read_answer(done.stdout):
        print(json.dumps(answer))
    else:
        # With the status 0 and no loss, qrace stops and shows this, as irace would.
        print(f"The runner must print its cost and at most a time, and printed:\n{done.stdout}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
