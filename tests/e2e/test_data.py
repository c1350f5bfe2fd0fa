"""What the keys of [data] mean, checked against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from studies import EVENTS, load, probe, refusal, showers, write_file, write_study

RANDOM = np.random.default_rng(3)
DATA = showers() | {
    "momentum": RANDOM.normal(size=(EVENTS, 3)),
    "volume": RANDOM.normal(size=(EVENTS, 2, 3, 4)),
    "pdg": np.resize([211, -11, 22], EVENTS),
    "one_hot": np.eye(3)[np.arange(EVENTS) % 3],
    "good": np.arange(EVENTS) % 4 > 0,
    "short": np.ones(EVENTS - 1),
    "name": np.full(EVENTS, b"photon"),
}


@pytest.fixture
def folder(tmp_path):
    write_file(tmp_path / "data.h5", DATA)
    return tmp_path


def close(values, expected):
    assert_allclose(values, np.ravel(expected), rtol=1e-6)


def test_columns_give_targets_scalars_and_weights(folder):
    momentum = DATA["momentum"]
    targets = ["momentum[1:]", "norm(momentum)", "sum(volume[1])"]
    data = load(folder, target=targets, scalars=["momentum[0]", "energy"], weight="good")
    close(data["targets"], np.c_[momentum[:, 1:], np.linalg.norm(momentum, axis=1), DATA["volume"][:, 1].sum((1, 2))])
    close(data["scalars"], np.c_[momentum[:, 0], DATA["energy"]])
    close(data["weights"], DATA["good"])
    assert data["outputs"] == 4


def test_cells_are_stored_with_layers_last(folder):
    first = load(folder, inputs="volume")
    assert first["shape"] == [3, 4, 2]
    close(first["cells"], DATA["volume"].transpose(0, 2, 3, 1))
    last = load(folder, inputs="volume", layers_last=True)
    assert last["shape"] == [2, 3, 4]
    close(last["cells"], DATA["volume"])
    assert load(folder, inputs=["volume[0]", "volume[1]"])["cells"] == first["cells"]


def test_unlike_layers_share_their_finest_grid_or_one_row(tmp_path):
    layers = {"a": RANDOM.random((EVENTS, 2, 6)), "b": RANDOM.random((EVENTS, 3, 3))}
    write_file(tmp_path / "data.h5", layers | {"energy": DATA["energy"]})
    spread = [np.kron(layers["a"], np.ones((3, 1))) / 3, np.kron(layers["b"], np.ones((2, 2))) / 4]
    close(load(tmp_path, inputs=["a", "b"])["cells"], np.stack(spread, axis=-1))
    rows = np.hstack([layer.reshape(EVENTS, -1) for layer in layers.values()])
    close(load(tmp_path, inputs=["a", "b"], shape=[21])["cells"], rows)


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8"])
def test_a_cut_means_the_numbers_as_they_are_stored(tmp_path, dtype):
    write_file(tmp_path / "data.h5", showers() | {"energy": np.resize([0.1, 0.3, 0.7], EVENTS).astype(dtype)})
    cuts = {"0.1 <= energy <= 0.3": 40, "energy >= 0.7": 20, "energy == 0.3": 20, "0.1 < energy < 1e300": 40}
    assert {cut: len(load(tmp_path, cut=cut)["targets"]) for cut in cuts} == cuts


def test_cell_scalings_keep_the_sign(folder):
    cells = DATA["momentum"]
    close(load(folder, inputs="momentum", cell_scaling="sqrt")["cells"], np.sign(cells) * np.sqrt(abs(cells)))
    logs = load(folder, inputs="momentum", cell_scaling="log", log_offset=0.1)["cells"]
    close(logs, np.sign(cells) * np.log1p(abs(cells) / 0.1))


def test_a_cut_drops_events_and_their_faults(folder):
    cells = DATA["deposits"].copy()
    cells[5, 0, 0] = np.nan
    write_file(folder / "data.h5", DATA | {"deposits": cells})
    data = load(folder, cut=["25 <= energy < 35 or momentum[0] > 1", "sum(deposits) >= 0 and good == true"])
    energy = DATA["energy"]
    kept = (((energy >= 25) & (energy < 35)) | (DATA["momentum"][:, 0] > 1)) & DATA["good"] & (np.arange(EVENTS) != 5)
    close(data["cells"], cells[kept])
    close(data["targets"], energy[kept])


def test_labels_become_the_numbers_of_classes(folder):
    data = load(folder, target="pdg", loss="cross_entropy")
    assert (data["settings"]["data"]["classes"], data["outputs"]) == ([-11, 22, 211], 3)
    assert data["targets"][:3] == [2, 0, 1]
    assert load(folder, target="argmax(one_hot)", loss="cross_entropy")["targets"][:3] == [0, 1, 2]
    binary = load(folder, target="pdg", loss="logistic", classes=[211, 22], cut="pdg > 0")
    assert (binary["targets"][:2], binary["outputs"]) == ([0, 1], 1)


def test_a_file_sorted_by_energy_gives_a_fair_test_set(tmp_path):
    write_file(tmp_path / "data.h5", {"deposits": np.ones((5000, 2)), "energy": np.arange(5000)})
    data = load(tmp_path, holdout_size=500)
    assert (len(data["test"]), len(data["holdout"]), data["train_size"]) == (1000, 500, 2800)
    assert sorted(data["pool"] + data["test"] + data["holdout"]) == list(range(5000))
    assert_allclose(np.histogram(data["test"], 5, (0, 5000))[0], 200, atol=40)
    assert load(tmp_path)["test"] == data["test"]
    assert load(tmp_path, seed=2)["test"] != data["test"]


def test_a_test_file_is_never_trained_on(folder):
    write_file(folder / "test.h5", {name: values + 1 for name, values in showers(20).items()})
    data = load(folder, test_path="test.h5", holdout_size=10)
    assert data["test"] == list(range(EVENTS, EVENTS + 20))
    assert sorted(data["pool"] + data["holdout"]) == list(range(EVENTS))
    assert set(load(folder, test_path="test.h5", test_size=5)["test"]) < set(data["test"])


def test_the_resolved_table_gives_the_same_data(folder):
    first = load(folder, target="pdg", loss="Cross_Entropy", shape=[42.0], cell_scaling="LOG", cut="energy > 22")
    again = load(folder, **{key: value for key, value in first["settings"]["data"].items() if key != "split_version"})
    assert (again["settings"], again["cells"], again["pool"]) == (first["settings"], first["cells"], first["pool"])


def test_inputs_alone_are_read_from_a_file_without_targets(folder):
    keys = {"inputs": "volume", "scalars": "momentum[0]", "cell_scaling": "sqrt"}
    new = write_file(folder / "new.h5", {name: DATA[name] for name in ("volume", "momentum")})
    data = load(folder, **keys)
    inputs = probe(write_study(folder, weight="good", cut="energy > 30", **keys), "inputs", new)
    assert inputs == {"cells": data["cells"], "scalars": data["scalars"]}


@pytest.mark.parametrize(
    ("name", "value", "keys", "message"),
    [
        ("deposits", np.nan, {}, '"deposits" is NaN at event 43'),
        ("deposits", 1e300, {}, "at event 43"),
        ("momentum", -np.inf, {"scalars": "momentum"}, '"momentum" is infinite at event 43'),
        ("energy", 0, {"loss": "relative_rmse"}, '"energy" is 0 at event 43, and relative_rmse divides by it'),
        ("good", -1, {"weight": "good"}, '"good" is -1 at event 43, and a weight cannot be negative'),
        ("pdg", 0.5, {"target": "pdg", "loss": "cross_entropy"}, '"pdg" is 0.5 at event 43, and a label is a whole'),
    ],
)
def test_a_bad_value_is_named_with_its_file_and_event(folder, name, value, keys, message):
    values = DATA[name].astype("f8")
    values[43] = value
    write_file(folder / "second.h5", DATA | {name: values})
    error = refusal(folder, path=["data.h5", "second.h5"], **keys)
    assert message in error
    assert "second.h5" in error


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"path": "gone.h5"}, "gone.h5: No such file"),
        ({"path": "*.hdf5"}, "no file matches"),
        ({"path": "study.toml"}, "not an HDF5 file"),
        ({"test_path": "./data.h5"}, "is named twice"),
        ({"target": "enrgy"}, '"enrgy" is not in the file; did you mean "energy"?'),
        ({"target": "short"}, '"short" has 59 events, and "deposits" has 60'),
        ({"target": "name"}, '"name" holds text values'),
        ({"target": "momentum[3]"}, "they count from 0 to 2"),
        ({"cut": "abs(energy) < 5"}, "is written -1 < x < 1"),
        ({"target": "momentum[:, 0]"}, "pick columns as name[0]"),
        ({"shape": [6, 6]}, 'has 42 values an event, and "shape" is 6 × 6'),
        ({"inputs": ["deposits", "momentum"]}, 'move it to "scalars"'),
        ({"weight": "momentum"}, '"weight" takes one'),
        ({"cut": "energy > 1000"}, 'no event of "path" passes "cut"'),
        ({"train_size": 58}, '"train_size" is 58'),
        ({"test_size": 60}, "leave none to train on"),
        ({"loss": "logistic", "target": "pdg"}, 'use loss = "cross_entropy"'),
        ({"target": "one_hot", "loss": "cross_entropy"}, "argmax(one_hot)"),
        ({"weights": "good"}, 'did you mean "weight"?'),
    ],
)
def test_a_mistake_names_its_line_and_the_cure(folder, keys, message):
    error = refusal(folder, **keys)
    lines = (folder / "study.toml").read_text().splitlines()
    line = 1 + [text.split()[0] for text in lines].index(next(iter(keys)))
    assert f"study.toml:{line}: " in error
    assert message in error
