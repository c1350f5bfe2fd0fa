"""Candidates that fail, and trainers that are broken."""

import os

import h5py
import pytest
from program import qrace, qrace_json, synthetic
from races import certificate, finish, mpirun, stored_results, write_study


def broken(rank):
    return os.environ | {"QRACE_BROKEN_RANK": str(rank)}


def endings(log):
    with h5py.File(log) as file:
        return set(file["runs/ending"][:])


def test_failures_of_candidates_are_scored_alike_on_any_ranks(tmp_path):
    study = write_study(tmp_path, diverging=0, failing=[1, 0.3, 0.02])
    alone = finish(study, tmp_path / "alone.h5")
    assert (alone["status"], alone["parameters"]["failing"]) == ("certified", 0.02)
    assert endings(tmp_path / "alone.h5") == {0, 2}
    assert finish(study, tmp_path / "ranks.h5", "--trainers", "3", launcher=mpirun(4)) == alone


def test_first_candidates_may_all_fail(tmp_path):
    study = write_study(
        tmp_path, level=1, spread=0, diverging=0, failing=[*range(1, 60), *(i / 1e9 for i in range(60))]
    )
    assert finish(study, tmp_path / "run.h5", "--max-runs", "240")["runs"] == 240


def test_trainer_that_never_works_scores_nothing(tmp_path):
    study = write_study(tmp_path, seconds=0.15, level=1, spread=0, diverging=0, failing=1)
    done = synthetic("run", study, "--log", tmp_path / "run.h5", "--max-runs", "2", status=2)
    assert "the trainer itself seems broken" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


def test_resume_with_a_broken_trainer_scores_nothing(tmp_path):
    study, log = write_study(tmp_path), tmp_path / "run.h5"
    finish(study, log, "--max-runs", "30")
    known = stored_results(log)
    assert "the made-up trainer crashed" in synthetic("run", study, "--log", log, status=75, env=broken(0)).stderr
    assert stored_results(log) == known
    assert finish(study, log) == finish(study, tmp_path / "whole.h5")


def test_one_broken_worker_is_retired(tmp_path):
    study, log = write_study(tmp_path, seconds=0.001), tmp_path / "run.h5"
    finish(study, log, "--max-runs", "5")
    done = synthetic("run", study, "--log", log, "--json", ranks=4, env=broken(2))
    assert "rank 2 has a broken trainer" in done.stderr
    assert 2 not in endings(log)
    assert certificate(done.stdout) == finish(study, tmp_path / "whole.h5", "--trainers", "8")


@pytest.fixture
def own(tmp_path):
    """A study whose script removes itself in its 20th run."""
    (tmp_path / "train.sh").write_text('echo >> calls; [ "$(wc -l < calls)" = 20 ] && mv train.sh gone.sh; echo "$1"')
    (tmp_path / "own.toml").write_text(
        '[[candidates]]\nfamily="command"\ncommand=["sh", "train.sh", "{a}", "{seed}"]\na=[1, 2]'
    )
    return tmp_path / "own.toml"


def test_script_that_vanishes_harms_neither_the_race_nor_its_test(own):
    log, script, gone = (own.with_name(name) for name in ("run.h5", "train.sh", "gone.sh"))
    assert "train.sh" in qrace("run", own, "--log", log, status=75).stderr
    gone.rename(script)
    assert qrace_json("run", own, "--log", log)["loss_bound"] == 1
    assert endings(log) == {0}
    script.rename(gone)
    assert "worked in the race fails here" in qrace("verify", log, "--retrain", "3", status=2).stderr


def test_training_that_a_signal_cuts_short_is_not_scored(own):
    # As under scancel, the command and its worker both get the signal.
    own.with_name("train.sh").write_text('sleep 0.2; kill -TERM "$PPID"; echo 9.9')
    qrace("run", own, "--log", own.with_name("run.h5"), status=75)
    assert not stored_results(own.with_name("run.h5"))
