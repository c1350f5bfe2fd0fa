"""Runs the built program as a user would."""

import json
import subprocess
from pathlib import Path

import races

ROOT = Path(__file__).resolve().parents[2]
SHOWERS = ROOT / "examples" / "showers.h5"


def qrace(*arguments, ranks=None, program="qrace", status=0, timeout=120, **options):
    """Runs qrace, under mpirun if `ranks` is given, and checks its exit status."""
    command = [*races.mpirun(ranks), program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def qrace_json(*arguments, **options):
    return json.loads(qrace(*arguments, "--json", **options).stdout)


def synthetic(*arguments, **options):
    """The same program with a made-up model family, which trains in no time."""
    return qrace(*arguments, program=races.PROGRAM, **options)
