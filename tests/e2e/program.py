"""Runs the built program as a user would."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHOWERS = ROOT / "examples" / "showers.h5"


def command_line(*arguments, ranks=None, mpirun=()):
    launcher = ["mpirun", "-n", ranks, "--oversubscribe", "--bind-to", "none", *mpirun] if ranks else []
    return [str(word) for word in (*launcher, "qrace", *arguments)]


def qrace(*arguments, ranks=None, mpirun=(), status=0, timeout=120, **options):
    """Runs qrace, under mpirun if `ranks` is given, and checks its exit status."""
    command = command_line(*arguments, ranks=ranks, mpirun=mpirun)
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def qrace_json(*arguments, **options):
    return json.loads(qrace(*arguments, "--json", **options).stdout)
