"""The job scripts and qrace under the settings and faults that real clusters have."""

import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from races import PROGRAM, ULFM, has_ulfm, mpirun, racing, stored_results, wait_for, write_study
from slurm_cluster import SCRIPTS, can_run_slurm, job_fields, slurm, submit, wait_for_job

SMALL = ("--ntasks-per-node=2", "--cpus-per-task=1")


@pytest.fixture(scope="module")
def box():
    if not can_run_slurm():
        pytest.skip("needs root, Slurm and munge")
    with slurm(KillWait=5) as cluster:
        yield cluster


def submit_after(box, folder, setup, *sbatch):
    """A job whose script runs `setup`, and then races the folder's study."""
    script = folder / "job.sh"
    script.write_text(f"#!/bin/bash\n{setup}\nexec {SCRIPTS}/qrace-job srun cpu study.toml\n")
    options = ("--parsable", "--output=job.out", "--open-mode=append", "--requeue", *SMALL, *sbatch)
    return box.run("sbatch", *options, script, folder=folder).strip()


def stand_in(folder, name, body):
    """Puts a script in a program's place, and returns the line that makes a job use it."""
    (folder / name).write_text(f"#!/bin/bash\n{body}\n")
    (folder / name).chmod(0o755)
    return f"export PATH={folder}:$PATH"


def test_a_job_requeues_though_squeue_is_filtered_and_slurm_fails_for_a_while(box, tmp_path):
    write_study(tmp_path, seconds=0.2)
    every_other = (
        f'mkdir {tmp_path}/failed 2>/dev/null && exit 1; rmdir {tmp_path}/failed; exec {shutil.which("scontrol")} "$@"'
    )
    setup = f"export SQUEUE_STATES=PENDING; mkdir -p failed; {stand_in(tmp_path, 'scontrol', every_other)}"
    job = submit_after(box, tmp_path, setup)
    wait_for(lambda: stored_results(tmp_path / "study.log.h5"))
    box.run("scancel", "--batch", "--signal=USR1", job)
    wait_for(lambda: job_fields(box, job)["Restarts"] == "1", pause=0.3)
    box.run("scancel", job)
    wait_for_job(box, job)


def test_a_job_needs_no_exported_environment_and_no_count_of_tasks(box, tmp_path):
    write_study(tmp_path)
    wanted = ("PATH", "SLURM_CONF", "TMPDIR", "OMPI_MCA_pml", "OMPI_MCA_btl")
    setup = "".join(f"export {name}='{box.environment[name]}'\n" for name in wanted) + "unset SLURM_NTASKS SLURM_NPROCS"
    job = wait_for_job(box, submit_after(box, tmp_path, setup, "--export=NONE"))
    said = (tmp_path / "job.out").read_text()
    assert (job["JobState"], job["Restarts"]) == ("COMPLETED", "0"), said
    assert re.findall(r"^rank (\d)", said, re.MULTILINE) == ["1", "2"]


def test_a_launch_that_fails_is_tried_three_times(box, tmp_path):
    write_study(tmp_path)
    job = wait_for_job(box, submit_after(box, tmp_path, stand_in(tmp_path, "srun", "exit 1")))
    assert (job["JobState"], job["Restarts"]) == ("FAILED", "2")
    assert not list(tmp_path.glob("*failed-launches*"))


def test_a_preempted_job_is_left_to_slurm(box, tmp_path):
    study = write_study(tmp_path, seconds=0.2)
    job = submit(box, "cpu-srun.sbatch", study, sbatch=(*SMALL, "--partition=scavenger"))
    wait_for(lambda: stored_results(tmp_path / "study.log.h5"))
    box.run("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true")
    fields = wait_for_job(box, job)
    assert (fields["JobState"], fields["Restarts"]) == ("PREEMPTED", "0"), (tmp_path / "job.out").read_text()


@pytest.mark.parametrize(
    ("plugin", "typed", "ranks"),
    [("none", "", ["0"]), ("pmix", "", ["0"]), ("none", "srun --overlap --mpi=pmix -n 3 timeout 50", ["1", "2"])],
)
def test_qrace_runs_in_an_interactive_shell(box, tmp_path, plugin, typed, ranks):
    write_study(tmp_path)
    # Only the first task has the terminal; a real shell in the others reads the end of its input and leaves.
    shell = f'[ "$SLURM_PROCID" = 0 ] || exit 0; {typed} qrace run study.toml >said 2>&1; echo $? >status'
    command = [*box.entering(tmp_path), "srun", f"--mpi={plugin}", "-n", "4", "--pty", "bash", "-c", shell]
    ours, theirs = pty.openpty()
    subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, env=box.environment, timeout=60, check=False)
    os.close(ours)
    os.close(theirs)
    said = (tmp_path / "said").read_text()
    assert (tmp_path / "status").read_text() == "0\n", said
    assert re.findall(r"^rank (\d)", said, re.MULTILINE) == ranks


@pytest.mark.skipif(not has_ulfm(), reason="this MPI has no fault tolerance")
def test_a_rank_that_never_joins_does_not_hang_the_job(tmp_path):
    stand_in(tmp_path, "rank", f'[ "$OMPI_COMM_WORLD_RANK" = 2 ] && kill -KILL $$; exec {PROGRAM} "$@"')
    study, log, rank = write_study(tmp_path), tmp_path / "run.h5", str(Path(tmp_path, "rank"))
    with racing(study, log, "--worker-timeout=1s", launcher=mpirun(3, ULFM), program=rank) as race:
        _, err = race.communicate(timeout=90)
    assert "starting MPI did not finish" in err
