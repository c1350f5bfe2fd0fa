"""Submits a race to Slurm, through the project's own job scripts."""

import dataclasses
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from qrace import program
from qrace.errors import Error, InputError
from qrace.files import PathLike
from qrace.racing import folder_for
from qrace.result import Race, load
from qrace.study import Function, write_study


@dataclasses.dataclass(frozen=True)
class Job:
    id: int
    log: Path
    study: Path
    output: Path  # What the job prints.

    def load(self) -> Race:
        if not self.log.exists():
            raise Error(f"job {self.id} has not begun its race; see `squeue --job {self.id}` and {self.output}")
        return load(self.log)


def _job_script(slurm: Mapping[str, Any], launcher: str) -> Path:
    # Options such as gpus-per-node, gres=gpu:4 and partition=gpu.
    wants_gpus = any("gpu" in key or (key in ("gres", "partition") and "gpu" in str(slurm[key])) for key in slurm)
    name = f"{'gpu' if wants_gpus else 'cpu'}-{launcher}.sbatch"
    script = program.find_program().parents[1] / "share/qrace/slurm" / name
    if not script.exists():
        raise InputError(f'there is no job script {script}; launcher must be "mpirun" or "srun"')
    return script


def submit(
    function: Function | None,
    space: Any,
    *,
    log: PathLike | None = None,
    data: Mapping[str, Any] | None = None,
    slurm: Mapping[str, Any] | None = None,
    launcher: Literal["mpirun", "srun"] = "mpirun",
    script: PathLike | None = None,
    max_runs: int | None = None,
    device: str | None = None,
    extend: bool = False,
    accept_changed: bool = False,
    **settings: Any,
) -> Job:
    """As `race`, but in a Slurm job that requeues itself until the race ends. Returns at once.

    `slurm` holds options of sbatch, such as {"partition": "gpu", "nodes": 2, "time": "12:00:00"}, and `script` is
    your own copy of a job script. Each task is a worker. The nodes must see the log's folder and this Python.
    """
    if not (sbatch := shutil.which("sbatch")):
        raise Error("sbatch is not on PATH; call submit on a node that can submit jobs, or use qrace.race")
    slurm = dict(slurm or {})
    job_script = Path(script) if script else _job_script(slurm, launcher)
    folder = folder_for(function, log)
    output = Path(slurm.setdefault("output", folder.path / "slurm.out"))
    with folder.changing():
        _, words = write_study(folder, function, space, data, settings, accept_changed)
        program.call("plan", folder.study)  # A mistake should not wait in the queue.
        extend = extend and folder.has_race()
        options = program.flags({"log": folder.log, "max_runs": max_runs, "device": device, "extend": extend})
        command = [sbatch, "--parsable", *program.flags(slurm), str(job_script), str(folder.study), *options, *words]
        done = subprocess.run(command, env=program.environment(), capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise InputError(done.stderr.strip())
    return Job(int(done.stdout.split()[-1].partition(";")[0]), folder.log, folder.study, output)
