"""One sbatch on a Slurm of three nodes, through a node's death, a preemption and Slurm's own time limit.

It needs root, and takes about eight minutes, nearly all of them asleep.
usage: ./dev exec python tests/bench/slurm_faults.py [cpu-srun.sbatch | cpu-mpirun.sbatch]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from races import PROGRAM, certificate, finish, stored_results, wait_for, write_study
from sandbox import Sandbox
from slurm_cluster import job_fields, slurm, submit, wait_for_job


def crash(box: Sandbox, node: str) -> None:
    """Freezes a node and pulls its cable. Its file locks stay, as those of a crashed node do on NFSv3."""
    box.run("kill", "-STOP", *box.run("ip", "netns", "pids", f"198.18.0.{node[-1]}").split())
    box.run("ip", "link", "set", f"cable{node[-1]}", "down")


def disturb(box: Sandbox, script: str, study: Path) -> dict[str, str]:
    log = study.with_suffix(".log.h5")

    def wait_for_start(number: int) -> None:
        wait_for(lambda: any(start >= number for _, start, _ in stored_results(log).values()), 300, pause=1)

    # Two minutes leave time to wait out the dead node's lock.
    job = submit(box, script, study, sbatch=("--nodes=2", "--ntasks-per-node=2", "--cpus-per-task=1", "--time=2"))
    wait_for_start(0)
    crash(box, job_fields(box, job)["BatchHost"])  # The coordinator's. The job goes on with the third node.

    wait_for_start(1)
    box.run("sbatch", "--partition=urgent", "--exclusive", "--nodes=2", "--output=/dev/null", "--wrap=true")
    wait_for(lambda: job_fields(box, job)["Restarts"] == "2", 120, pause=1)
    box.run("scontrol", "update", f"JobId={job}", "TimeLimit=1")
    return wait_for_job(box, job, 900)


def main() -> None:
    script = sys.argv[1] if len(sys.argv) > 1 else "cpu-srun.sbatch"
    with slurm(three_nodes=True, SlurmdTimeout=15, KillWait=5) as box, tempfile.TemporaryDirectory() as name:
        study = write_study(Path(name), seconds=2.0)
        try:
            job = disturb(box, script, study)
        finally:
            said = (study.parent / "job.out").read_text()
            print(said)
        result = certificate(subprocess.check_output([PROGRAM, "report", "--json", f"{name}/study.log.h5"], text=True))
        subprocess.run([PROGRAM, "verify", f"{name}/study.log.h5"], check=True, stdout=subprocess.DEVNULL)
        undisturbed = finish(study, study.parent / "undisturbed.h5", "--trainers", "200")
    assert job["JobState"] == "COMPLETED"
    for event in ("this one takes over", "qrace-job: preempted", "qrace-job: requeuing"):
        assert event in said, event
    assert result.items() >= undisturbed.items()
    print(f"One sbatch, {job['Restarts']} requeues, and the undisturbed result:", json.dumps(undisturbed))


if __name__ == "__main__":
    main()
