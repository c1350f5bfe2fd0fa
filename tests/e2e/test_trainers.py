"""Users' own trainers, through `qrace run`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import ROOT, SHOWERS, qrace, qrace_json
from races import mpirun


def write_study(folder, script, keys="", race='rule = "exhaustive"\ninstances = 2'):
    study = folder / "study.toml"
    command = json.dumps(["sh", "-c", script])
    study.write_text(
        f'[race]\n{race}\n[[candidates]]\nfamily = "command"\ncommand = {command}\nown_randomness = true\n{keys}'
    )
    return study


def losses(log):
    with h5py.File(log) as file:
        return file["runs/loss"][:]


@pytest.fixture
def examples(tmp_path, monkeypatch):
    monkeypatch.setenv("QRACE_COMMAND_PATH", f"{Path(sys.executable).parent}:{os.defpath}")
    (tmp_path / "showers.h5").symlink_to(SHOWERS)
    return shutil.copytree(ROOT / "examples" / "trainers", tmp_path / "trainers")


@pytest.mark.parametrize("name", ["one_shot", "persistent"])
def test_the_pytorch_examples_learn(examples, name):
    study = examples / f"{name}.toml"
    # One candidate and one run, as PyTorch takes seconds to start.
    text = study.read_text().replace("[16, 64]", "16").replace("[race]", '[race]\nrule = "exhaustive"\ninstances = 1')
    study.write_text(text.replace("{ from = 1e-3, to = 1e-1, count = 3, log = true }", "0.01"))
    qrace("run", study, "--log", examples / "run.h5")
    assert losses(examples / "run.h5")[0] < 0.3
    assert len(list(examples.rglob("weights.pt"))) == (name == "one_shot")


def test_the_irace_example_runs(examples):
    qrace("run", examples / "irace.toml", "--log", examples / "run.h5", "--max-runs", 4)
    assert np.isfinite(losses(examples / "run.h5")).all()


def test_a_command_under_mpirun_is_no_rank_and_has_the_users_path(tmp_path, monkeypatch):
    monkeypatch.setenv("QRACE_COMMAND_PATH", "/usr/bin:/bin")
    study = write_study(tmp_path, "env > env.{seed}; echo {loss}", "loss = [2, 1]")
    assert qrace_json("run", study, "--log", tmp_path / "run.h5", ranks=3)["parameters"]["loss"] == 1
    environments = [path.read_text().splitlines() for path in tmp_path.glob("env.*")]
    assert len(environments) == 4
    for lines in environments:
        assert "PATH=/usr/bin:/bin" in lines
        assert not [
            line for line in lines if line.startswith(("OMPI_", "PMIX_", "PRTE_", "OPAL_")) and "ROOT" not in line
        ]


def test_a_timeout_and_a_crash_count_as_failed_runs(tmp_path):
    race = 'rule = "exhaustive"\ninstances = 1\nrun_timeout = 2'
    study = write_study(tmp_path, "{act}", 'act = ["echo 1", "sleep 100", "exit 1", "echo nan"]', race)
    assert qrace_json("run", study, "--log", tmp_path / "run.h5")["parameters"]["act"] == "echo 1"
    assert sorted(losses(tmp_path / "run.h5")) == [1, np.inf, np.inf, np.inf]


def test_a_trainer_that_always_crashes_stops_the_race_with_its_errors(tmp_path):
    study = write_study(tmp_path, "echo no module {name} >&2; exit 1", 'name = ["torch", "jax"]', race="")
    assert "no module" in qrace("run", study, "--log", tmp_path / "run.h5", status=2).stderr


def test_a_trainer_that_ignores_its_seed_is_certified_with_a_caution(tmp_path):
    for name, script in (("fixed", "echo 1.5"), ("random", "echo 1.500{seed}")):
        done = qrace("run", write_study(tmp_path, script, race=""), "--log", tmp_path / f"{name}.h5")
        assert ("very same loss" in " ".join(done.stdout.split())) == (name == "fixed")


def test_a_key_that_reaches_no_trainer_is_refused_with_both_cures(tmp_path):
    refused = qrace("plan", write_study(tmp_path, "echo 1", "rate = [1, 2]"), status=2)
    assert 'write {rate} in "command", or set persistent = true' in refused.stderr


def test_a_command_can_call_mpirun_inside_a_slurm_job(tmp_path):
    study = write_study(tmp_path, f"{' '.join(mpirun(1))} echo 0.5", race='rule = "exhaustive"\ninstances = 1')
    job = {"SLURM_JOBID": "7", "SLURM_NODELIST": "node[1-4]", "SLURM_TASKS_PER_NODE": "2(x4)"}
    qrace("run", study, "--log", tmp_path / "run.h5", env=os.environ | job | {"QRACE_COMMAND_PATH": os.environ["PATH"]})
    assert list(losses(tmp_path / "run.h5")) == [0.5]


@pytest.mark.parametrize("value", ["TRUE", None])
def test_a_command_has_the_users_hdf5_locking(tmp_path, value):
    study = write_study(tmp_path, "echo ${{HDF5_USE_FILE_LOCKING-None}} > seen; echo 1")
    environment = {name: text for name, text in (os.environ | {"HDF5_USE_FILE_LOCKING": value}).items() if text}
    qrace("run", study, "--log", tmp_path / "run.h5", env=environment)
    assert (tmp_path / "seen").read_text().strip() == str(value)


def test_numbers_reach_a_persistent_trainer_as_they_are_written(tmp_path):
    script = 'read -r line; echo "$line" > request; echo \'{{"id": 1, "loss": 1, "auc": 0.75}}\''
    keys = "persistent = true\nbeta = 0.0\nbetas = [[0.0, 1]]\nwidth = 16"
    qrace("run", write_study(tmp_path, script, keys, 'rule = "exhaustive"\ninstances = 1'), "--log", tmp_path / "a.h5")
    assert '{"beta":0.0,"betas":[0.0,1],"width":16}' in (tmp_path / "request").read_text()
    with h5py.File(tmp_path / "a.h5") as file:
        assert list(file["metrics/auc"]) == [0.75]


def test_the_irace_adapter_calls_and_reads_a_runner_as_irace_does(examples):
    def call(output):
        (examples / "runner").write_text(f'#!/bin/sh\necho "$@" > called; echo {output}')
        (examples / "runner").chmod(0o755)
        words = ["--instances-dir=in", "--bound=60", "./runner", "instances.txt", "1", "--step 0.1"]
        return subprocess.check_output([sys.executable, "irace.py", *words], cwd=examples, text=True)

    assert json.loads(call("3.5 0.25")) == {"loss": 3.5, "time": 0.25}
    assert (examples / "called").read_text().split()[1:] == ["1", "1", "in/2", "60", "--step", "0.1"]
    assert [call(output) for output in ("3 errors", "1 2 3", "nan", "")] == [""] * 4
