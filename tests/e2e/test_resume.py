"""Beginning, stopping and resuming a race."""

import json
import os
import pty
import re
import signal
import subprocess

import h5py
import pytest
from program import SHOWERS, synthetic
from races import certificate, finish, mpirun, racing, stored_results, wait_for, write_study


@pytest.fixture
def log(tmp_path):
    return tmp_path / "run.h5"


def status_of(log):
    return json.loads(synthetic("status", log, "--json").stdout)


def test_outcome_is_the_same_on_any_ranks(tmp_path):
    study = write_study(tmp_path, seconds=0.0005)
    alone = finish(study, tmp_path / "alone.h5")
    assert alone["status"] == "certified"
    for ranks in (1, 2, 5):
        assert finish(study, tmp_path / f"{ranks}.h5", launcher=mpirun(ranks)) == alone
    assert finish(study, tmp_path / "wide.h5", "--trainers", "100") == alone


def test_finished_race_is_one_plain_file(tmp_path, log):
    result = finish(write_study(tmp_path), log, launcher=mpirun(3))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.h5", "study.toml"]
    with h5py.File(log) as file:
        assert file.attrs["format_version"] == 2
        assert file["study"].attrs["text"] == (tmp_path / "study.toml").read_text()
        assert file["runs/counted"][:].sum() == result["runs"]
        assert set(file["runs/rank"]) == {1, 2}
        assert len(set(file["runs/seed"])) == len(file["runs/seed"])
        assert file["candidates/name"].asstr()[file["certificate"].attrs["winner"]] == result["winner"]
        assert file["rounds/loss_bound"][-1] == result["loss_bound"]


def test_finished_race_is_not_run_again(tmp_path, log):
    study = write_study(tmp_path)
    result = finish(study, log)
    before = log.read_bytes()
    assert finish(study, log, "--max-runs", "5") == result
    assert log.read_bytes() == before


def test_budget_may_grow_and_takes_nothing_back(tmp_path, log):
    study = write_study(tmp_path)
    first = finish(study, log, "--max-runs", "300", launcher=mpirun(3))
    assert (first["status"], first["runs"]) == ("budget", 300)
    assert finish(study, log, "--max-runs", "10") == first
    assert finish(study, log, launcher=mpirun(2)) == finish(study, tmp_path / "whole.h5")


def test_time_limit_leaves_a_resumable_log(tmp_path, log):
    study = write_study(tmp_path, seconds=0.02)
    done = synthetic("run", study, "--log", log, "--time-limit", "1s", "--json", ranks=3, status=75)
    assert json.loads(done.stdout)["status"] == "interrupted"
    assert "time limit" in done.stderr
    assert finish(study, log, "--trainers", "64") == finish(study, tmp_path / "whole.h5", "--trainers", "64")


@pytest.mark.parametrize(
    ("ranks", "stop"),
    [(None, signal.SIGINT), (None, signal.SIGTERM), (3, signal.SIGUSR1), (3, signal.SIGUSR2), (3, signal.SIGINT)],
)
def test_signal_leaves_a_resumable_log(tmp_path, log, ranks, stop):
    with racing(write_study(tmp_path, seconds=0.05), log, launcher=mpirun(ranks)) as race:
        wait_for(lambda: stored_results(log))
        known = stored_results(log)
        race.send_signal(stop)
        _, err = race.communicate(timeout=30)
    # On INT mpirun kills its ranks at once, and chooses its own exit status.
    if not (ranks and stop == signal.SIGINT):
        assert race.returncode == 75
        assert f"stopped by {stop.name}. Run the same command to resume" in err
    assert known.items() <= stored_results(log).items()
    assert status_of(log)["status"] == "interrupted"


def test_status_is_safe_at_any_moment(tmp_path, log):
    study = write_study(tmp_path, seconds=0.003)
    with racing(study, log) as race:
        wait_for(log.exists)
        seen = []
        while race.poll() is None:
            seen.append(status_of(log))
        result = certificate(race.stdout.read())
    assert {status["status"] for status in seen} <= {"running", "certified"}
    trained = [status["runs_trained"] for status in seen]
    assert trained == sorted(trained)
    assert any(status["status"] == "running" and (status["seconds_left"] or 0) > 0 for status in seen)
    assert status_of(log).items() >= result.items()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"head": "seed = 2"}, "seed was 1 and is now 2"),
        ({"head": "[guarantee]\nconfidence = 0.9"}, "guarantee.confidence was 0.95 and is now 0.9"),
        ({"head": "[race]\nrun_timeout = 9"}, "race.run_timeout was not set and is now 9"),
        ({"spread": [0.02, 0.3]}, "lost 12 candidates and gained 12 (the first: spread was 0.1 and is now 0.3)"),
        ({"spread": 0.02}, "lost 12 candidates and gained 0"),
    ],
)
def test_changed_study_is_refused_by_name(tmp_path, log, change, named):
    finish(write_study(tmp_path), log, "--max-runs", "50")
    before = log.read_bytes()
    assert named in synthetic("run", write_study(tmp_path, **change), "--log", log, status=2).stderr
    assert log.read_bytes() == before


def test_rewording_a_study_changes_nothing(tmp_path, log):
    whole = finish(write_study(tmp_path), tmp_path / "whole.h5")
    finish(write_study(tmp_path), log, "--max-runs", "50")
    assert finish(write_study(tmp_path, head="# again\n[guarantee]\nquantile = 0.90", spread=[0.1, 0.02]), log) == whole


@pytest.mark.parametrize("content", [b"my thesis", SHOWERS], ids=["text", "data"])
def test_another_file_is_never_overwritten(tmp_path, log, content):
    content = content if isinstance(content, bytes) else content.read_bytes()
    log.write_bytes(content)
    assert "choose another --log" in synthetic("run", write_study(tmp_path), "--log", log, status=2).stderr
    assert log.read_bytes() == content
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.h5", "study.toml"]


def test_second_writer_is_refused_and_a_dead_one_leaves_no_lock(tmp_path, log):
    study = write_study(tmp_path, seconds=0.05)
    with racing(study, log) as first:
        wait_for(log.exists)
        assert "another qrace is writing" in synthetic("run", study, "--log", log, "--wait", "0s", status=2).stderr
        assert first.poll() is None
    assert finish(study, log, "--wait", "0s", "--max-runs", "30", "--trainers", "30")["status"] == "budget"


@pytest.mark.parametrize("option", [["--max-runs", "-1"], ["--time-limit", "90"], ["--device", "tpu"], ["--lgo", "x"]])
def test_bad_option_is_said_once(tmp_path, option):
    done = synthetic("run", write_study(tmp_path), *option, ranks=3, status=2, cwd=tmp_path)
    assert done.stderr.count("qrace: ") == 1
    assert option[0] in done.stderr


@pytest.mark.parametrize("ranks", [None, 2])
def test_terminal_gets_a_bar_and_a_file_does_not(tmp_path, log, ranks):
    study = write_study(tmp_path, seconds=0.0005)
    ours, theirs = pty.openpty()
    command = [*mpirun(ranks), "synthetic_qrace", "run", study, "--log", log]
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert re.search(rb"\[#+\] 24 candidates settled, bound [\d.]+", os.read(ours, 1 << 16))
    assert "\x1b" not in synthetic("run", study, "--log", tmp_path / "plain.h5", ranks=ranks).stderr
