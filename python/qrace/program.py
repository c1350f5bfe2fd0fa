"""Finds the `qrace` program and what is installed with it, and calls its quick commands."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qrace.errors import Error, InputError

BAD_INPUT = 2
# A kernel that srun or mpirun started has these, and the program would take itself for a rank of that job.
RANK_VARIABLES = re.compile(r"OMPI_COMM_WORLD_|PMI_|PMIX_(?!MCA_)|SLURM_PROCID|SLURM_STEP_NUM_TASKS")


def find_program() -> Path:
    if named := os.environ.get("QRACE_PROGRAM"):
        if found := shutil.which(named):
            return Path(found).resolve()
        raise Error(f'QRACE_PROGRAM is "{named}", which is no program')
    home = Path(__file__).resolve().parents[1]
    # A kernel's PATH often lacks its own environment, so look beside its Python too.
    folders = [os.environ.get("PATH", ""), Path(sys.executable).parent, home.parent / "build/release/bin"]
    if home.match("lib/qrace/python"):
        folders.insert(0, home.parents[2] / "bin")
    if found := shutil.which("qrace", path=os.pathsep.join(map(str, folders))):
        return Path(found).resolve()
    raise Error(
        "this package needs the qrace program, which is not on PATH. Install qrace's conda package, or run "
        "`./dev build` in a checkout; then put its bin folder on PATH, or set QRACE_PROGRAM to the program's path"
    )


def find_mpirun() -> Path | None:
    """That of the MPI which the program was built with. The one on PATH may be missing, or another MPI's."""
    noted = find_program().parents[1] / "lib/qrace/mpiexec.txt"
    found = noted.exists() and shutil.which("mpirun", path=Path(noted.read_text("utf-8").strip()).parent)
    return Path(found) if found else None


def environment() -> dict[str, str]:
    """Has the program and its MPI first on PATH. Trainers get the caller's PATH back."""
    path = os.environ.get("PATH", os.defpath)
    folders = [str(program.parent) for program in (find_program(), find_mpirun()) if program]
    own = {name: value for name, value in os.environ.items() if not RANK_VARIABLES.match(name)}
    if os.geteuid() == 0:  # As in most containers.
        own |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return {"QRACE_COMMAND_PATH": path, **own, "PATH": os.pathsep.join([*folders, path])}


def flags(options: Mapping[str, object]) -> list[str]:
    """`max_runs=5` gives `--max-runs=5`, True a bare flag, and None or False nothing."""
    given = {name.replace("_", "-"): value for name, value in options.items() if value is not None}
    return [
        f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items() if value is not False
    ]


def failure(status: int, errors: str) -> Error:
    """The error for an exit status, with the last thing that the program said."""
    message = ("\n" + errors).rpartition("\nqrace: ")[2].strip()
    return (InputError if status == BAD_INPUT else Error)(message or f"qrace ended with status {status}")


def call(*words: object, **options: object) -> str:
    done = subprocess.run(
        [find_program(), *map(str, words), *flags(options)],
        stdin=subprocess.DEVNULL,
        env=environment(),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        raise failure(done.returncode, done.stderr)
    return done.stdout


def call_json(*words: object, **options: object) -> dict[str, Any]:
    return dict(json.loads(call(*words, json=True, **options)))


def duration(time: str | float | None) -> str | None:
    return time if time is None or isinstance(time, str) else f"{time:f}s"
