"""`qrace convert`, and the same from Python."""

import h5py
import numpy as np
import pandas as pd
import program
import pytest

import qrace

RANDOM = np.random.default_rng(1)
COUNTS = np.array([3, 0, 40, 7, 1])
EVENT = np.repeat(np.arange(5), COUNTS)
X, Y = RANDOM.uniform(-2.2, 2.2, (2, len(EVENT)))
DEPOSIT = RANDOM.uniform(0.1, 1, len(EVENT))
ENERGY = np.array([10.0, 20, 30, 40, 50])
CELLS = np.histogramdd((EVENT, Y, X), (5, 2, 4), [(0, 5), (-2, 2), (-2, 2)], weights=DEPOSIT)[0]
BINS = {"y": (-2, 2, 2), "x": (-2, 2, 4)}


def read(file):
    with h5py.File(file) as stored:
        names = []
        stored.visit(names.append)
        return {name: stored[name][()] for name in names if isinstance(stored[name], h5py.Dataset)}


def lists(values):
    return np.split(values, COUNTS.cumsum()[:-1])


def test_an_npz_file_is_pointed_to_convert_and_then_read(tmp_path):
    cells = RANDOM.random((50, 4, 4), np.float32)
    np.savez_compressed(tmp_path / "a.npz", cells=cells, energy=cells.sum((1, 2)), label=np.array(["a"] * 50))
    assert "qrace convert" in program.qrace("inspect", "a.npz", status=2, cwd=tmp_path).stderr
    assert '"label" is left out' in program.qrace("convert", "a.npz", "a.h5", cwd=tmp_path).stdout
    assert read(tmp_path / "a.h5")["cells"].tobytes() == cells.tobytes()
    assert 'inputs = "cells"' in program.qrace("inspect", tmp_path / "a.h5").stdout


@pytest.mark.parametrize("form", ["csv", "pkl", "fixed.h5", "table.h5"])
def test_a_pandas_file_keeps_its_columns_in_order(tmp_path, form):
    frame = pd.DataFrame(RANDOM.random((6, 12)), columns=[f"cell_{i}" for i in range(12)]).assign(energy=range(6))
    file = tmp_path / f"frame.{form}"
    if form.endswith(".h5"):
        pytest.importorskip("tables")
        frame.to_hdf(file, key="df", format=form[:5])
    else:
        frame.to_csv(file, index=False) if form == "csv" else frame.to_pickle(file)
    qrace.convert(file, tmp_path / "out.h5", stack={"cells": "cell_*"})
    stored = read(tmp_path / "out.h5")
    assert stored.keys() == {"cells", "energy"} and list(stored["energy"]) == list(range(6))
    assert np.array_equal(stored["cells"], frame.to_numpy()[:, :12])


@pytest.mark.parametrize("kind", ["mktree", "mkrntuple"])
def test_a_root_tree_of_hit_lists_is_binned(tmp_path, kind):
    uproot, awkward = pytest.importorskip("uproot"), pytest.importorskip("awkward")
    hits = {name: awkward.unflatten(values, COUNTS) for name, values in {"x": X, "y": Y, "e": DEPOSIT}.items()}
    with uproot.recreate(tmp_path / "a.root") as file:
        getattr(file, kind)("events", hits | {"energy": ENERGY})
    result = qrace.convert(tmp_path / "a.root", tmp_path / "a.h5", bins=BINS, value="e")
    stored = read(tmp_path / "a.h5")
    assert np.allclose(stored["cells"], CELLS) and np.array_equal(stored["energy"], ENERGY)
    assert f"{np.count_nonzero(np.maximum(abs(X), abs(Y)) > 2)} hits lie outside" in result["notes"][0]


def test_a_table_of_hits_meets_its_table_of_events_by_id(tmp_path):
    ids, hits, events = np.array([7, 8, 20, 21, 90]), RANDOM.permutation(len(EVENT)), RANDOM.permutation(5)
    with h5py.File(tmp_path / "hits.h5", "w") as file:
        file.update({"steps/id": ids[EVENT][hits], "steps/at": np.c_[X, Y][hits], "steps/e": DEPOSIT[hits]})
        file.update({"primary/id": ids[events], "primary/energy": ENERGY[events]})
    options = ["--bins", "steps/at[1]=-2:2:2,steps/at[0]=-2:2:4", "--value", "steps/e", "--event", "steps/id"]
    result = program.qrace_json("convert", "hits.h5", "out.h5", *options, cwd=tmp_path)
    stored = read(tmp_path / "out.h5")
    assert result["datasets"]["cells"] == [5, 2, 4] and np.allclose(stored["cells"], CELLS)
    assert np.array_equal(stored["primary/energy"], ENERGY)


def test_a_frame_of_hits_keeps_the_columns_that_are_the_events(tmp_path):
    frame = pd.DataFrame({"n": EVENT, "x": X, "y": Y, "e": DEPOSIT, "energy": ENERGY[EVENT], "time": X})
    notes = qrace.convert(frame, tmp_path / "a.h5", bins=BINS, value="e", event="n")["notes"]
    stored = read(tmp_path / "a.h5")
    assert np.allclose(stored["cells"], CELLS[COUNTS > 0]) and np.array_equal(stored["energy"], ENERGY[COUNTS > 0])
    assert "time" not in stored and '"time" is left out' in notes[-1]


def test_padded_hits_are_binned(tmp_path):
    padded = np.stack([np.pad(hits, [(0, 40 - len(hits)), (0, 0)]) for hits in lists(np.c_[X, Y, DEPOSIT])])
    bins = {"hits[1]": BINS["y"], "hits[0]": BINS["x"]}
    qrace.convert({"hits": padded, "energy": ENERGY}, tmp_path / "a.h5", bins=bins, value="hits[2]")
    assert np.allclose(read(tmp_path / "a.h5")["cells"], CELLS)


@pytest.mark.parametrize(
    ("source", "out", "options", "message"),
    [
        ("a.npz", "mine.h5", {}, "no earlier output"),
        ("mine.h5", "mine.h5", {}, "is the input too"),
        ("a.npz", "b.h5", {"columns": "z"}, "the columns are x, y"),
        ("a.npz", "b.h5", {"bins": BINS}, "tells their event"),
        ("a.npz", "b.h5", {"bins": {"x": (1, 0, 3)}, "event": "y"}, "a low end"),
        ("gone.npz", "b.h5", {}, "No such file"),
        ("a.txt", "b.h5", {}, "the extension chooses"),
    ],
)
def test_mistakes_are_named_and_write_nothing(tmp_path, source, out, options, message):
    np.savez(tmp_path / "a.npz", x=X, y=Y)
    with h5py.File(tmp_path / "mine.h5", "w") as file:
        file["kept"] = ENERGY
    with pytest.raises(qrace.InputError, match=message):
        qrace.convert(tmp_path / source, tmp_path / out, **options)
    assert len(list(tmp_path.iterdir())) == 2 and list(read(tmp_path / "mine.h5")) == ["kept"]
