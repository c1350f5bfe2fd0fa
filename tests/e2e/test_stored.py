"""Logs and journals that earlier releases wrote. These files are never regenerated."""

import shutil

import h5py
import numpy as np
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


def test_a_journal_of_format_1_is_salvaged_without_its_log(stored):
    log, study = stored / "killed-1.h5", stored / "race-1.toml"
    in_the_log = stored_results(log)
    log.unlink()
    assert "holdout_size = 0" in qrace("run", study, "--log", log, "--salvage", status=2).stderr
    study.write_text(study.read_text().replace("[data]", "[data]\nholdout_size = 0"))
    done = qrace("run", study, "--log", log, "--salvage")
    assert "Resuming 4 candidates from" in done.stderr
    salvaged = stored_results(log)
    assert [salvaged[run][0] for run in in_the_log] == pytest.approx(
        [loss for loss, *_ in in_the_log.values()], rel=1e-3
    )
    assert qrace_json("verify", log)["verified"]


def test_finished_log_of_format_2_opens_whole(stored):
    result = qrace_json("verify", stored / "finished-2.h5")
    assert (result["verified"], result["winner"], result["runs_trained"]) == (True, "w2ww2g5dkh", 72)
    assert result["loss_bound"] == 0.3589708124865761
    assert result["new_events"]["loss_bound"] == pytest.approx(0.3848544751849334)
    assert "1 candidate added" in qrace("status", stored / "finished-2.h5").stdout
    qrace("report", stored / "finished-2.h5", "--html", stored / "report.html")
    assert qrace_json("run", stored / "race-2.toml", "--log", stored / "finished-2.h5")["runs_trained"] == 72


def test_killed_race_of_format_2_resumes_with_its_metrics(stored):
    log = stored / "killed-2.h5"
    known = stored_results(log)
    assert qrace_json("status", log)["runs_trained"] == len(known) == 7
    result = qrace_json("run", stored / "scores-2.toml", "--log", log)
    assert (result["status"], result["parameters"]["level"]) == ("certified", 3)
    # The journal holds losses, and the log the scores that they are the negatives of.
    assert {run: (-loss, *rest) for run, (loss, *rest) in known.items()}.items() <= stored_results(log).items()
    with h5py.File(log) as file:
        assert file["metrics/val%2Flevel"][:].tolist() == np.floor(file["runs/loss"]).tolist()
    assert qrace_json("verify", log)["verified"]


def test_model_of_format_2_predicts_as_it_did(stored):
    qrace("predict", stored / "model-2.h5", stored / "model-2-events.h5", "--out", stored / "out.h5")
    with h5py.File(stored / "out.h5") as now, h5py.File(stored / "model-2-events.h5") as then:
        np.testing.assert_allclose(now["predictions"][:], then["predictions"][:], rtol=1e-4)
