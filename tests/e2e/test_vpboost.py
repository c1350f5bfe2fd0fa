"""The `vpboost` family, through `qrace run`."""

import json

import h5py
import pytest
from program import ROOT, SHOWERS, qrace, qrace_json
from studies import showers, write_file, write_study

BLOCK = '[[candidates]]\nfamily = "vpboost"\n'
TWO_RUNS = '[race]\nrule = "exhaustive"\ninstances = 2\n'


def losses(study, name, *options, **how):
    qrace("run", study, "--log", study.with_name(name), *options, **how)
    with h5py.File(study.with_name(name)) as log:
        return [
            loss
            for *_, loss in sorted(zip(*(log["runs"][key] for key in ("candidate", "instance", "loss")), strict=True))
        ]


@pytest.mark.parametrize(("target", "loss", "most"), [("energy", "relative_rmse", 0.03), ("position[0]", "rmse", 0.88)])
def test_the_defaults_learn_the_showers_and_repeat_to_the_bit(tmp_path, target, loss, most):
    data = {"path": str(SHOWERS), "target": target, "loss": loss, "train_size": 2000, "test_size": 2000}
    study = write_study(tmp_path, TWO_RUNS + BLOCK, **data)
    alone = losses(study, "alone.h5", "--trainers", 1)
    assert alone[0] != alone[1] and max(alone) < most
    assert losses(study, "ranks.h5", ranks=3) == alone


def test_libtorch_trains_and_exports_it(tmp_path):
    write_file(tmp_path / "data.h5", showers(300))
    study = write_study(tmp_path, TWO_RUNS + BLOCK + "steps = 5\nlearners = 2\nlambda = 0.01\n")
    assert losses(study, "torch.h5", "--device", "torch-cpu") == pytest.approx(losses(study, "cpu.h5"), rel=1e-3)
    result = qrace_json("export", tmp_path / "torch.h5", "--out", tmp_path / "model.h5")
    assert result["backend"] == "torch-cpu" and result["matches_log"]


def test_the_example_races_both_families(tmp_path):
    text = (ROOT / "examples" / "vpboost.toml").read_text().replace('"showers.h5"', json.dumps(str(SHOWERS)))
    text = text.replace('"vpboost"\n', '"vpboost"\nlearners = 2\nsteps = 20\n').replace("epochs = 60", "epochs = 2")
    (tmp_path / "study.toml").write_text(text)
    qrace("run", tmp_path / "study.toml", "--log", tmp_path / "run.h5", "--max-runs", 32)
    ranking = qrace_json("report", tmp_path / "run.h5", "--top", 16)["ranking"]
    trained = [row["parameters"]["family"] for row in ranking if row["score"] is not None and row["failed"] == 0]
    assert set(trained) == {"network", "vpboost"}


def test_its_curves_count_learners(tmp_path):
    write_file(tmp_path / "data.h5", showers(300))
    losses(write_study(tmp_path, TWO_RUNS + BLOCK + "steps = 5\nlearners = 3\n"), "run.h5")
    qrace("report", tmp_path / "run.h5", "--plots", tmp_path)
    assert "Learners" in (tmp_path / "curves.svg").read_text()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('layers = "+sum"', "no weights"),
        ('layers = "conv64"', "1,280 features"),
        ("shrinkage = 0", "shrinkage"),
        ("lamda = 1", 'did you mean "lambda"'),
        ('vary = "weights"', "certif"),
    ],
)
def test_mistakes_are_named(tmp_path, keys, cause):
    write_file(tmp_path / "data.h5", showers())
    study = write_study(tmp_path, BLOCK + keys)
    assert cause in qrace("run", study, "--log", tmp_path / "run.h5", status=2).stderr
