"""The job scripts, under a real Slurm."""

import json
import re
import subprocess

import pytest
from program import synthetic
from races import finish, stored_results, wait_for, write_study
from slurm_cluster import can_run_slurm, job_fields, slurm, submit, wait_for_job

pytestmark = pytest.mark.skipif(not can_run_slurm(), reason="needs root, Slurm and munge")
SMALL = ("--ntasks-per-node=2", "--cpus-per-task=1")


@pytest.fixture(scope="module")
def box():
    with slurm() as cluster:
        yield cluster


def status_of(folder):
    return json.loads(synthetic("status", folder / "study.log.h5", "--json").stdout)


def test_one_sbatch_finishes_a_race_of_three_slices(box, tmp_path):
    # No slice can hold half of these runs. The two launchers run side by side, since most of the time is waiting.
    terms = '[race]\nrule = "exhaustive"\ninstances = 5'
    jobs = {}
    for script in ("cpu-srun.sbatch", "cpu-mpirun.sbatch"):
        (tmp_path / script).mkdir()
        study = write_study(tmp_path / script, seconds=0.25, head=terms, diverging=0)
        jobs[study] = submit(box, script, study, "--time-limit=3.7s", sbatch=SMALL)
    undisturbed = finish(study, tmp_path / "undisturbed.h5", "--trainers", "60")
    for study, job in jobs.items():
        fields = wait_for_job(box, job)
        assert fields["JobState"] == "COMPLETED", (study.parent / "job.out").read_text()
        assert int(fields["Restarts"]) >= 2
        assert status_of(study.parent).items() >= undisturbed.items()


@pytest.mark.parametrize("script", ["gpu-srun.sbatch", "gpu-mpirun.sbatch"])
def test_coordinator_takes_no_task_from_the_workers(box, tmp_path, script):
    assert wait_for_job(box, submit(box, script, write_study(tmp_path)))["JobState"] == "COMPLETED"
    assert re.findall(r"^rank (\d)", (tmp_path / "job.out").read_text(), re.MULTILINE) == ["1", "2"]


@pytest.mark.parametrize("script", ["cpu-srun.sbatch", "cpu-mpirun.sbatch"])
def test_warning_requeues_and_scancel_does_not(box, tmp_path, script):
    job = submit(box, script, write_study(tmp_path, seconds=0.2), sbatch=SMALL)
    log = tmp_path / "study.log.h5"
    wait_for(lambda: stored_results(log))
    box.run("scancel", "--batch", "--signal=USR1", job)
    wait_for(lambda: any(start == 1 for _, start, _ in stored_results(log).values()), pause=0.3)
    assert "stopped by SIGUSR1" in (tmp_path / "job.out").read_text()
    box.run("scancel", job)
    fields = wait_for_job(box, job)
    assert (fields["JobState"], fields["Restarts"]) == ("CANCELLED", "1")
    assert status_of(tmp_path)["status"] == "interrupted"


def test_a_task_of_an_array_requeues_itself_alone(box, tmp_path):
    # The last task has the id of the whole array, and the first is held back.
    job = submit(box, "cpu-srun.sbatch", write_study(tmp_path, seconds=0.2), sbatch=(*SMALL, "--array=1-2", "--hold"))
    box.run("scontrol", "release", f"{job}_2")
    log = tmp_path / "study.log.h5"
    wait_for(lambda: stored_results(log))
    box.run("scancel", "--batch", "--signal=USR1", f"{job}_2")
    wait_for(lambda: any(start == 1 for _, start, _ in stored_results(log).values()), pause=0.3)
    assert [job_fields(box, f"{job}_{task}")["Restarts"] for task in (1, 2)] == ["0", "1"]
    box.run("scancel", job)
    wait_for_job(box, f"{job}_2")


@pytest.mark.parametrize(
    ("keys", "code", "said"),
    [({"levle": 1}, "2:0", "unknown key"), ({"flaky": 1}, "75:0", "was lost 4 times")],
    ids=["bad", "stuck"],
)
def test_no_requeue_after_bad_input_or_without_progress(box, tmp_path, keys, code, said):
    job = submit(box, "cpu-srun.sbatch", write_study(tmp_path, **keys), sbatch=SMALL)
    wait_for_job(box, job)
    fields = job_fields(box, job)
    assert (fields["ExitCode"], fields["Restarts"]) == (code, "0")
    assert (tmp_path / "job.out").read_text().count(said) == 1


@pytest.mark.parametrize("plugin", ["none", "pmi2"])
def test_srun_without_pmix_is_refused_with_the_cure(box, tmp_path, plugin):
    if plugin == "pmi2" and "Open MPI v4" in subprocess.check_output(["qrace", "--version"], text=True):
        pytest.skip("Open MPI 4 ends the job itself, and names PMIx")
    command = [*box.entering(tmp_path), "srun", f"--mpi={plugin}", "-n", "2", "qrace", "run", write_study(tmp_path)]
    done = subprocess.run(command, env=box.environment, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr.count("use `srun --mpi=pmix`") == 1
    assert not (tmp_path / "study.log.h5").exists()
