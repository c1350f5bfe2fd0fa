"""`data=`: qrace draws a user's events and scores the predictions."""

import json
import re
import sys
from pathlib import Path

import h5py
import numpy as np
import program
import pytest

import qrace

RANDOM = np.random.default_rng(2)
CELLS = RANDOM.random((600, 2, 3, 4), np.float32)
ENERGY = CELLS[:, 1, 0].sum(1) + 1
ONCE = {"rule": "exhaustive", "instances": 3, "workers": 1, "progress": False}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("shape", "keys"), [((2, 3, 4), {}), ((2, 3, 4), {"layers_last": True}), ((24,), {}), ((1, 2, 3, 4), {})]
)
def test_the_function_gets_its_own_events_and_is_scored_on_the_test_set(shape, keys):
    cells = CELLS.reshape(-1, *shape)

    def fit(inputs, targets, seed, offset, output):
        np.savez(output / "seen.npz", inputs=inputs, targets=targets)

        def predict(test):
            test *= 2  # The next run must not see this.
            return test.reshape(-1, 2, 3, 4)[:, 1, 0].sum(1) / 2 * offset

        return {"predict": predict, "events": len(inputs)}

    data = {"inputs": cells, "target": ENERGY, "train_size": 100, "test_size": 50, **keys}
    race = qrace.race(fit, {"offset": [1, 2]}, data=data, **ONCE)
    test, pool = race.events("test"), race.events("train")
    assert np.array_equal(test["inputs"], cells[test["index"]]) and np.array_equal(
        pool["targets"], ENERGY[pool["index"]]
    )
    for offset, loss in zip(race.runs.offset, race.runs.loss, strict=True):
        assert loss == pytest.approx(np.sqrt(np.mean(((test["targets"] - 1) * offset - test["targets"]) ** 2)), 1e-5)
    assert (race.runs.events == 100).all()

    draws = set()
    for file in Path().glob("**/seen.npz"):
        seen = np.load(file)
        index = [np.flatnonzero((cells == event).reshape(600, -1).all(1)).item() for event in seen["inputs"]]
        assert np.array_equal(seen["targets"], ENERGY[index]) and set(index) <= set(pool["index"]) - set(test["index"])
        draws.add(frozenset(index))
    assert len(draws) == 6


@pytest.mark.parametrize(("loss", "labels"), [("logistic", [11, 22]), ("cross_entropy", [11, 22, 111])])
def test_a_classifier_is_scored_by_its_probabilities_and_the_weights(loss, labels):
    classes, weights = RANDOM.integers(len(labels), size=600), RANDOM.random(600) + 0.1
    probabilities = RANDOM.dirichlet(np.ones(len(labels)), 600)

    def fit(inputs, targets, seed, scalars, weights):
        assert set(targets) == set(range(len(labels))) and len(weights) == len(scalars) == len(inputs)
        return lambda inputs, scalars: scalars

    data = {"inputs": CELLS, "target": np.take(labels, classes), "scalars": probabilities, "weight": weights}
    race = qrace.race(fit, {}, data=data | {"loss": loss}, **ONCE)
    test = race.events("test")["index"]
    expected = np.average(-np.log(probabilities[test, classes[test]]), weights=weights[test])
    assert list(race.runs.loss) == pytest.approx([expected] * 3, 1e-4)


def linear(inputs, targets, seed, damping):
    design = np.c_[inputs.reshape(len(inputs), -1), np.ones(len(inputs))]
    weights = np.linalg.solve(design.T @ design + damping * np.eye(design.shape[1]), design.T @ targets)
    return lambda test: test.reshape(len(test), -1) @ weights[:-1] + weights[-1]


def test_a_function_races_beside_a_built_in_model_and_is_confirmed_on_sealed_events():
    space = [{"damping": [1.0, 1e6]}, {"family": "network", "layers": "dense2", "epochs": 1, "learning_rate": 1e-5}]
    data = {"path": program.SHOWERS, "inputs": "deposits", "target": "energy", "train_size": 300, "test_size": 300}
    call = {
        "data": data | {"holdout_size": 1000},
        "workers": 2,
        "progress": False,
        "tolerance": 0.2,
        "confirm_runs": 100,
    }
    with pytest.raises(qrace.InputError, match="sealed"):
        qrace.race(linear, space, max_runs=3, **call).events("holdout")
    race = qrace.race(linear, space, **call)
    assert (race.status, race.winner) == ("certified", {"damping": 1.0})
    assert sorted(race.candidates.family.dropna()) == ["network"]
    assert 900 < race.new_events["events"] <= len(race.events("holdout")["targets"]) == 1000
    assert race.new_events["estimate"] == pytest.approx(race.loss_bound, 0.5) and race.verify()["verified"]


def test_changed_arrays_are_refused_and_the_first_are_kept():
    data = {"inputs": CELLS, "target": ENERGY}
    race = qrace.race(linear, {"damping": 1}, data=data, **ONCE)
    with pytest.raises(qrace.InputError, match="not those that the race began with"):
        qrace.race(linear, {"damping": 1}, data=data | {"target": ENERGY + 1}, **ONCE)
    assert np.array_equal(race.events("test")["targets"], ENERGY[race.events("test")["index"]])


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        (0.5, {}, "must return a function that predicts"),
        (lambda test: test.reshape(len(test), -1), {}, r"have the shape \(\d+, 24\)"),
        (lambda test: -test[:, 0, 0, 0], {"target": ENERGY > 3, "loss": "logistic"}, "must give probabilities"),
    ],
)
def test_wrong_predictions_stop_the_race(model, keys, message):
    with pytest.raises(qrace.InputError, match=message):
        qrace.race(lambda inputs, targets, seed: model, {}, data={"inputs": CELLS, "target": ENERGY} | keys, **ONCE)


def test_the_manuals_server_gets_one_copy_a_node_and_no_test_target():
    page = (program.ROOT / "docs/trainers.md").read_text()
    server = next(text for text in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "predicted" in text)
    Path("serve.py").write_text(f"""
import json, os, sys, time, types
import numpy as np
def fit(inputs, targets, seed):
    time.sleep(0.1)
    with open(f"{{seed}}.request", "w") as file:
        json.dump([os.getppid(), os.stat(data["pool"]["inputs"]["file"]).st_ino, data], file)
    return types.SimpleNamespace(predict=lambda test: test[:, 1, 0].sum(1))
{server}""")
    with h5py.File("data.h5", "w") as file:
        file.update({"cells": CELLS, "energy": ENERGY})
    Path("study.toml").write_text(f"""
        data = {{ path = "data.h5", inputs = "cells", target = "energy" }}
        race = {{ rule = "exhaustive", instances = 6 }}
        candidates = [{{ family = "command", command = ["{sys.executable}", "serve.py"], persistent = true, predicts = true }}]
    """)  # noqa: E501
    program.qrace("run", "study.toml", ranks=3)
    assert list(qrace.load("study.log.h5").runs.loss) == pytest.approx([1] * 6, 1e-5)
    workers, pools, requests = zip(*(json.loads(file.read_text()) for file in Path().glob("*.request")), strict=True)
    assert len(set(workers)) == 2 and len(set(pools)) == 1
    assert all(request["test"].keys() == {"inputs"} for request in requests)


def test_a_function_is_judged_by_a_physics_metric():
    metrics = pytest.importorskip("sklearn.metrics")
    data = {"inputs": CELLS, "target": ENERGY > 3, "loss": "logistic", "metric": "auc"}
    race = qrace.race(lambda x, y, seed, layer: lambda test: test[:, layer, 0, 0], {"layer": [0, 1]}, data=data, **ONCE)
    test = race.events("test")
    assert race.winner == {"layer": 1}
    assert race.runs.loss.max() == pytest.approx(metrics.roc_auc_score(test["targets"], test["inputs"][:, 1, 0, 0]))


def test_built_in_models_need_no_function_and_export_to_onnx():
    pytest.importorskip("onnxruntime")
    space = {"family": "network", "layers": "dense{width}", "width": [2, 4], "epochs": 1}
    race = qrace.race(None, space, data={"inputs": CELLS, "target": ENERGY}, **ONCE)
    assert race.export("model.onnx")["parameters"] == race.winner and not h5py.is_hdf5("model.onnx")
