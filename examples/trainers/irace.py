"""Calls an irace target runner: irace.py RUNNER INSTANCES SEED [SWITCH...]

INSTANCES lists one problem instance a line. Each run draws one by its seed, so runs are independent, and the
certificate speaks of an instance drawn at random from the list.
"""

import random
import shlex
import subprocess
import sys
import zlib
from pathlib import Path


def main() -> int:
    runner, listing, seed, *switches = sys.argv[1:]
    instances = [
        words for line in Path(listing).read_text().splitlines() if (words := shlex.split(line, comments=True))
    ]
    drawn = random.Random(int(seed)).randrange(len(instances))
    configuration = zlib.crc32(" ".join(switches).encode())
    # A switch such as "--cooling 0.9" is one item in the study, so that a condition leaves all of it out.
    words = [word for switch in switches for word in switch.split()]
    command = [runner, str(configuration), str(drawn + 1), seed, *instances[drawn], *words]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, file=sys.stderr)
        return done.returncode if done.returncode > 0 else 128 - done.returncode
    print(done.stdout.split()[0])  # A runner prints the cost, and may add the time.
    return 0


if __name__ == "__main__":
    sys.exit(main())
