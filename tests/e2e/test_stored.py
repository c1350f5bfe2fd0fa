"""Logs and journals that earlier releases wrote. These files are never regenerated."""

import shutil

import pytest
from program import ROOT, SHOWERS, qrace, qrace_json
from races import stored_results


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(ROOT / "tests/stored", tmp_path, dirs_exist_ok=True)
    (tmp_path / "showers.h5").symlink_to(SHOWERS)
    return tmp_path


def test_finished_log_of_format_1_opens_whole(stored):
    result = qrace_json("verify", stored / "finished-1.h5")
    assert (result["verified"], result["winner"], result["runs_trained"]) == (True, "xcpdpmdb27", 54)
    assert result["loss_bound"] == 0.03346122039390524
    qrace("report", stored / "finished-1.h5", "--html", stored / "report.html")
    assert qrace_json("export", stored / "finished-1.h5", "--out", stored / "model.h5")["meets_bound"]


def test_killed_race_of_format_1_resumes(stored):
    log = stored / "killed-1.h5"
    known = stored_results(log)
    assert qrace_json("status", log)["runs_trained"] == len(known) == 24
    assert qrace_json("run", stored / "race-1.toml", "--log", log)["status"] == "certified"
    assert known.items() <= stored_results(log).items()
    assert qrace_json("verify", log)["verified"]
