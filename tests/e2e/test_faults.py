"""Dead workers, damaged files and failing disks."""

import json
import os
import resource
import shutil
from pathlib import Path

import h5py
import pytest
from kills import kill_races
from program import synthetic
from races import (
    PROGRAM,
    ULFM,
    certificate,
    finish,
    has_ulfm,
    mpirun,
    racing,
    ranks_of,
    segments,
    stored_results,
    wait_for,
    write_study,
)

WIDE = ("--trainers", "32")
needs_ulfm = pytest.mark.skipif(not has_ulfm(), reason="this MPI has no fault tolerance")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "run.h5"


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, seconds=0.005)


@pytest.fixture
def undisturbed(study, tmp_path):
    return finish(study, tmp_path / "undisturbed.h5", *WIDE)


@pytest.fixture
def killed(study, log):
    """The one segment of a race that was killed, with all its results."""
    with racing(study, log):
        wait_for(lambda: len(stored_results(log)) > 20)
    return segments(log)[0]


def faulty(fault):
    library = Path(shutil.which(PROGRAM)).parents[1] / "lib/qrace/libfaulty_disk.so"
    return os.environ | {"LD_PRELOAD": str(library), "QRACE_FAULT": fault}


def test_random_kills_lose_nothing(tmp_path):
    assert kill_races(tmp_path, kills=10, seed=1)["results that outlived a kill"] > 0


@needs_ulfm
def test_race_outlives_a_worker(study, log, undisturbed):
    with racing(study, log, launcher=mpirun(4, ULFM)) as race:
        wait_for(lambda: stored_results(log))
        ranks_of(race)[1].kill()  # The one that holds the node's data.
        out, err = race.communicate(timeout=60)
    assert "rank 1 died" in err
    assert certificate(out) == undisturbed


@needs_ulfm
def test_workers_do_not_outlive_the_coordinator(study, log):
    with racing(study, log, launcher=mpirun(3, ULFM)) as race:
        wait_for(lambda: stored_results(log))
        ranks_of(race)[0].kill()
        race.communicate(timeout=30)
    assert json.loads(synthetic("status", log, "--json").stdout)["status"] == "interrupted"


def test_silent_worker_is_given_up_on(study, log, undisturbed):
    with racing(study, log, "--worker-timeout", "2s", launcher=mpirun(4)) as race:
        wait_for(lambda: stored_results(log))
        ranks_of(race)[2].suspend()
        out, err = race.communicate(timeout=60)
    assert "rank 2 has been silent" in err
    assert (race.returncode, certificate(out)) == (0, undisturbed)


def test_worker_that_answers_again_repeats_no_result(study, log, undisturbed):
    with racing(study, log, "--worker-timeout", "1s", launcher=mpirun(3)) as race:
        wait_for(lambda: stored_results(log))
        worker = ranks_of(race)[2]
        worker.suspend()
        assert any("rank 2 has been silent" in line for line in race.stderr)
        worker.resume()
        out, _ = race.communicate(timeout=60)
    assert certificate(out) == undisturbed
    assert len(stored_results(log)) == json.loads(out)["runs_trained"]


def test_long_run_is_not_taken_for_silence(tmp_path, log):
    study = write_study(tmp_path, seconds=4)
    done = synthetic("run", study, "--log", log, "--worker-timeout", "2s", "--max-runs", "1", ranks=2)
    assert "silent" not in done.stderr


def test_lost_run_is_trained_again_and_never_scored(tmp_path, log):
    terms = '[race]\nrule = "exhaustive"\ninstances = 4'
    finish(write_study(tmp_path, head=terms, diverging=0, flaky=0.03), log, *WIDE)
    with h5py.File(log) as file:
        assert file["runs/counted"][:].sum() == 48
        assert not file["runs/ending"][:].any()


def test_run_that_is_always_lost_stops_the_race(tmp_path, log):
    done = synthetic("run", write_study(tmp_path, flaky=1), "--log", log, status=75)
    assert "lost 4 times" in done.stderr
    assert "the made-up machine failed" in done.stderr
    assert not stored_results(log)


def test_run_timeout_scores_a_failure(tmp_path, log):
    study = write_study(tmp_path, [0, 600], "[race]\nrun_timeout = 1", level=1, spread=0, diverging=0)
    assert finish(study, log, *WIDE)["parameters"]["seconds"] == 0
    with h5py.File(log) as file:
        slow = file["runs/candidate"][:] == 1
        assert set(file["runs/ending"][slow]) == {3}
        assert set(file["runs/loss"][slow]) == {float("inf")}


@pytest.mark.parametrize("tail", [b"", bytes(4096)], ids=["cut short", "zeros"])
def test_torn_last_record_is_dropped(study, log, killed, undisturbed, tail):
    whole = stored_results(log)
    killed.write_bytes(killed.read_bytes()[:-40] + tail)
    known = stored_results(log)
    assert 0 < len(known) < len(whole)
    assert finish(study, log, *WIDE) == undisturbed
    assert known.items() <= stored_results(log).items()


def test_damage_in_the_middle_is_reported_and_can_be_salvaged(study, log, killed, undisturbed):
    whole = stored_results(log)
    data = bytearray(killed.read_bytes())
    data[len(data) // 2] ^= 1
    killed.write_bytes(data)
    for command in (["status", log], ["run", study, "--log", log]):
        assert f"{killed.name} is damaged at byte" in synthetic(*command, status=2).stderr
    assert killed.read_bytes() == data

    done = synthetic("run", study, "--log", log, "--salvage", "--json", *WIDE)
    assert "is damaged at byte" in done.stderr
    assert certificate(done.stdout) == undisturbed
    assert len(whole.items() - stored_results(log).items()) == 1


def test_journal_without_its_log_is_kept(study, log, killed, undisturbed):
    known = stored_results(log)
    log.unlink()
    assert "--salvage" in synthetic("run", study, "--log", log, status=2).stderr
    assert finish(study, log, "--salvage", *WIDE) == undisturbed
    assert known.items() <= stored_results(log).items()


def test_journal_of_another_race_is_refused(tmp_path, log, killed):
    other = write_study(tmp_path, head="seed = 7")
    finish(other, tmp_path / "other.h5", "--max-runs", "5")
    shutil.copy(tmp_path / "other.h5", log)
    assert "another study" in synthetic("run", other, "--log", log, status=2).stderr
    assert killed.exists()


def test_full_disk_leaves_the_log_whole(tmp_path, log):
    study = write_study(tmp_path, head='[race]\nrule = "exhaustive"\ninstances = 400')

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    assert "cannot write" in synthetic("run", study, "--log", log, status=75, preexec_fn=limit_files).stderr
    known = stored_results(log)
    assert len(known) > 1500
    assert finish(study, log) == finish(study, tmp_path / "whole.h5")
    assert known.items() <= stored_results(log).items()


@pytest.mark.parametrize("fault", ["sync:1", "sync:2", "sync:3", "sync:20", "rename:1", "rename:2"])
def test_failing_disk_stops_the_race_and_loses_nothing(study, log, undisturbed, fault):
    done = synthetic("run", study, "--log", log, *WIDE, status=75, env=faulty(fault))
    assert "Input/output error" in done.stderr
    known = stored_results(log)
    assert finish(study, log, *WIDE) == undisturbed
    assert known.items() <= stored_results(log).items()
    assert not Path(f"{log}.journal").exists()


def test_without_locks_the_older_writer_gives_way(study, log, undisturbed):
    with racing(study, log, env=faulty("no-locks")) as older:
        wait_for(lambda: stored_results(log))
        assert json.loads(synthetic("status", log, "--json", env=faulty("no-locks")).stdout)["status"] == "running"
        newer = synthetic("run", study, "--log", log, "--json", *WIDE, env=faulty("no-locks"))
        _, err = older.communicate(timeout=30)
    assert (older.returncode, "taken over" in err) == (2, True)
    assert certificate(newer.stdout) == undisturbed
    assert json.loads(synthetic("status", log, "--json").stdout).items() >= undisturbed.items()


def test_journal_that_cannot_be_listed_is_not_taken_for_empty(study, log, killed):
    known = stored_results(log)
    assert "cannot list" in synthetic("run", study, "--log", log, status=75, env=faulty("list:1")).stderr
    assert stored_results(log) == known


def test_worker_that_loses_every_run_is_retired(tmp_path, log):
    study = write_study(tmp_path, seconds=2.5)
    environment = os.environ | {"QRACE_LOSING_RANK": "2"}
    assert (
        "rank 2 keeps losing runs"
        in synthetic("run", study, "--log", log, "--max-runs=2", ranks=3, env=environment).stderr
    )
