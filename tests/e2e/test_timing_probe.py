"""What `plan` learns from the data and from real trainings."""

import json

import h5py
import numpy as np
import pytest
from program import ROOT, qrace, qrace_json, synthetic
from races import write_study


def tried(study, *options, **keys):
    return json.loads(synthetic("plan", study, "--try", "--json", *options, **keys).stdout)


def test_plan_gives_the_memory_of_the_data():
    memory = qrace_json("plan", ROOT / "examples/quickstart.toml")["memory"]
    assert memory["data_bytes"] == pytest.approx(40_000 * 226 * 4, rel=0.02)


def test_plan_refuses_a_bad_value(tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["x"], file["y"] = np.ones((50, 4)), np.r_[np.ones(49), np.nan]
    study = tmp_path / "study.toml"
    study.write_text('[data]\npath="data.h5"\ninputs="x"\ntarget="y"\n[[candidates]]\nfamily="network"\nlayers=""')
    assert "event 49" in qrace("plan", study, status=2).stderr


@pytest.mark.parametrize("ranks", [None, 3])
def test_wall_time_follows_from_the_trainings(tmp_path, ranks):
    plan = tried(write_study(tmp_path, seconds=0.05), "--slots", "10", ranks=ranks)
    assert plan["try"]["mean_seconds"] >= 0.05
    assert plan["try"]["wall_seconds"] == pytest.approx(plan["runs"]["likely"] * plan["try"]["mean_seconds"] / 10)
    assert not plan["try"]["warnings"]
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


def test_training_that_outlasts_the_time_limit_is_warned_of(tmp_path):
    plan = tried(write_study(tmp_path, seconds=600), "--time-limit", "0.2s", "--trainers", "9")
    assert "outlasted the time limit" in plan["try"]["warnings"][0]
