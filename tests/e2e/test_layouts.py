"""The example study of each layout, and the study that `qrace inspect` prints for it, run on made-up files."""

import shutil
import tomllib

import h5py
import numpy as np
import pandas as pd
import pytest
from program import ROOT, qrace, qrace_json
from studies import load, probe, showers, write_file

EVENTS = 20
RANDOM = np.random.default_rng(4)
ENERGY = RANDOM.uniform(2, 100, (EVENTS, 1))


def cells(*shape):
    values = RANDOM.random((EVENTS, np.prod(shape)))
    return (1000 * ENERGY * values / values.sum(axis=1, keepdims=True)).reshape(EVENTS, *shape)


# The files' names, their datasets, and the height, width and layers that a network sees.
LAYOUTS = {
    "calochallenge": (
        ["dataset_2_1.hdf5", "dataset_2_2.hdf5"],
        {"showers": cells(6480), "incident_energies": 1000 * ENERGY},
        [16, 9, 45],
    ),
    "calogan": (
        ["gamma.hdf5"],
        {
            "layer_0": cells(3, 96),
            "layer_1": cells(12, 12),
            "layer_2": cells(12, 6),
            "overflow": cells(3),
            "energy": ENERGY,
        },
        [12, 96, 3],
    ),
    "lhcb": (
        ["calo.h5"],
        {"EnergyDeposit": cells(900), "ParticleMomentum": ENERGY * [0.6, 0, 0.8], "ParticlePoint": cells(3)},
        [30, 30, 1],
    ),
    "3dgan": (
        ["EleEscan_1.h5"],
        {"ECAL": cells(25, 25, 25), "target": np.c_[np.full(EVENTS, 11), ENERGY]},
        [25, 25, 25],
    ),
}


def trains(study):
    log = study.with_suffix(".log.h5")
    qrace("run", study, "--log", log, "--max-runs", 1)
    with h5py.File(log) as file:
        return np.isfinite(file["runs/loss"][0])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_example_and_the_inspected_study_learn_the_energy(tmp_path, layout):
    names, datasets, shape = LAYOUTS[layout]
    files = [write_file(tmp_path / name, datasets, compression="gzip") for name in names]
    example = tmp_path / "example.toml"
    shutil.copy(ROOT / "examples" / "layouts" / f"{layout}.toml", example)
    inspected = tmp_path / "inspected.toml"
    inspected.write_text(qrace("inspect", files[0]).stdout)
    for study in (example, inspected):
        data = probe(study, "values")
        assert data["shape"] == shape
        assert np.allclose(np.array(data["targets"][:EVENTS]) / data["targets"][0], ENERGY.ravel() / ENERGY[0])
        assert trains(study)


def test_inspect_guesses_a_classification_of_a_table(tmp_path):
    rows = np.zeros(40, [("pt", "f4"), ("label", "i1"), ("eta", "f8")])
    rows["pt"], rows["label"] = np.arange(40), np.arange(40) % 2
    study = tmp_path / "study.toml"
    study.write_text(qrace("inspect", write_file(tmp_path / "jets.h5", {"jets": rows})).stdout)
    data = tomllib.loads(study.read_text())["data"]
    assert (sorted(data["inputs"]), data["target"], data["loss"]) == (
        ["jets/eta", "jets/pt"],
        "jets/label",
        "cross_entropy",
    )
    assert trains(study)


def test_inspect_keeps_the_path_as_given_and_passes_over_bookkeeping(tmp_path):
    def draft(datasets):
        write_file(tmp_path / "run 1.h5", datasets | {"event_id": np.arange(60), "cells": showers()["deposits"]})
        (tmp_path / "study.toml").write_text(qrace("inspect", "run 1.h5", cwd=tmp_path).stdout)
        probe(tmp_path / "study.toml")
        data = tomllib.loads((tmp_path / "study.toml").read_text())["data"]
        return data["path"], data["target"], data["loss"]

    assert draft({"truth/E_beam_MeV": showers()["energy"]}) == ("run 1.h5", "truth/E_beam_MeV", "relative_rmse")
    assert draft({"labels": np.eye(3)[np.arange(60) % 3]})[1:] == ("argmax(labels)", "cross_entropy")


def test_inspect_lists_anything_and_its_names_stay_text(tmp_path):
    data = showers()
    path = write_file(tmp_path / "odd.h5", {'cells "é"\nseed = 2': data["deposits"], "energy": data["energy"] * 0})
    with h5py.File(path, "a") as file:
        file["group/loop"] = file["/"]
        file["lost"] = h5py.ExternalLink("gone.h5", "/x")
        file["number"], file["nothing"], file["type"] = 1, h5py.Empty("f4"), np.dtype("f4")
        file[b"latin \xe9"] = np.zeros((0, 3))
        file.create_dataset("ragged", (3,), h5py.vlen_dtype("f4"))
    listed = {item["name"]: item for item in qrace_json("inspect", path)["datasets"]}
    assert (listed["energy"]["shape"], listed["energy"]["type"]) == ([60], "float32")
    assert (listed["lost"]["fault"], listed["ragged"]["type"]) == ("leads nowhere", "ragged")
    assert sum(item["usable"] for item in listed.values()) == 2
    study = tomllib.loads(qrace("inspect", path).stdout)
    assert (study["seed"], study["data"]["inputs"], study["data"]["loss"]) == (1, 'cells "é"\nseed = 2', "rmse")


def test_inspect_says_why_there_is_no_study(tmp_path):
    path = write_file(tmp_path / "one.h5", {"x": np.ones(50)})
    assert "No study to start from" in qrace("inspect", path).stdout
    assert qrace_json("inspect", path)["study"] is None
    assert "not an HDF5 file" in qrace("inspect", __file__, status=2).stderr


def drafted(*paths):
    study = paths[0].parent / "study.toml"
    study.write_text(qrace("inspect", *paths).stdout)
    return study


@pytest.mark.parametrize("options", [{}, {"format": "table"}, {"format": "table", "data_columns": ["energy"]}])
@pytest.mark.parametrize("width", [3, 40])
def test_a_dataframe_has_its_own_column_names(tmp_path, options, width):
    pytest.importorskip("tables")
    values = RANDOM.random((EVENTS, width), "f4")
    frame = pd.DataFrame(values, columns=[f"cell_{i}" for i in range(width)]).assign(tag="x", event_id=range(EVENTS))
    frame.insert(1, "energy", ENERGY.astype("f4"))
    frame.to_hdf(tmp_path / "data.h5", key="df", **options)
    study = drafted(tmp_path / "data.h5")
    assert "df/cell_2" in study.read_text()
    assert "write the file again" not in study.read_text()
    data = probe(study, "values")
    assert data["settings"]["data"]["target"] == ["df/energy"]
    assert data["targets"] == frame["energy"].tolist()
    # With data_columns, pandas stores the others in another order.
    assert (np.sort(np.reshape(data["cells"], values.shape)) == np.sort(values)).all()
    named = load(tmp_path, inputs=["df/cell_2", "df/cell_0"], target="df/energy")
    assert named["cells"] == values[:, [2, 0]].ravel().tolist()


def test_the_row_labels_of_a_series_are_no_target(tmp_path):
    pytest.importorskip("tables")
    pd.DataFrame(cells(5)).to_hdf(tmp_path / "data.h5", key="X")
    pd.Series(ENERGY.ravel()).to_hdf(tmp_path / "data.h5", key="y")
    data = tomllib.loads(drafted(tmp_path / "data.h5").read_text())["data"]
    assert (data["inputs"], data["target"]) == ([f"X/{i}" for i in range(5)], "y/values")


def test_a_netcdf_dimension_is_no_fault(tmp_path):
    with h5py.File(write_file(tmp_path / "data.nc", showers()), "a") as file:
        file.create_dataset("event", (60,), ">f4").make_scale(
            "This is a netCDF dimension but not a netCDF variable. 60"
        )
    listed = {item["name"]: item for item in qrace_json("inspect", tmp_path / "data.nc")["datasets"]}
    assert (listed["event"]["type"], listed["event"]["fault"]) == ("dimension", None)


def test_inspect_leaves_a_target_open_that_it_cannot_tell(tmp_path):
    study = drafted(write_file(tmp_path / "data.h5", {"cells": cells(5, 5), "theta": ENERGY, "phi": -ENERGY}))
    assert "target" not in tomllib.loads(study.read_text())["data"]
    study.write_text(study.read_text().replace('# target = "theta"', 'target = "theta"'))
    assert np.allclose(probe(study, "values")["targets"], ENERGY.ravel())


HITS = {"x": RANDOM.normal(size=200), "y": RANDOM.normal(size=200), "energy": RANDOM.random(200)}
PADDED = RANDOM.normal(size=(EVENTS, 30, 4)) * (np.arange(30) < RANDOM.integers(5, 31, (EVENTS, 1)))[..., None]


@pytest.mark.parametrize(
    ("datasets", "cause"),
    [
        (HITS | {"event_id": np.arange(200) // 10}, "rows are hits"),
        (HITS | {"n_hits": np.full(20, 10)}, "those are hits"),
        (HITS | {"offsets": np.arange(0, 201, 10)}, "those are hits"),
        ({"points": PADDED, "energy": ENERGY}, "padded list of points"),
        ({"points": PADDED.transpose(0, 2, 1), "energy": ENERGY}, "padded list of points"),
    ],
)
def test_inspect_takes_no_points_for_events(tmp_path, datasets, cause):
    result = qrace_json("inspect", write_file(tmp_path / "data.h5", datasets))
    assert result["study"] is None
    assert cause in result["why_no_study"]


def test_inspect_finds_events_on_the_last_axis(tmp_path):
    data = showers()
    path = write_file(tmp_path / "data.mat", {"deposits": data["deposits"].T, "energy": data["energy"][None]})
    assert probe(drafted(path), "values")["cells"] == data["deposits"].ravel().tolist()


def test_inspect_takes_several_files_and_globs(tmp_path):
    files = [write_file(tmp_path / f"{i}.h5", {"deposits": cells(4), "energy": ENERGY}) for i in range(3)]
    for paths in (files, [tmp_path / "*.h5"]):
        assert len(probe(drafted(*paths), "values")["targets"]) == 3 * EVENTS
    write_file(files[2], {"deposits": cells(5), "energy": ENERGY})
    assert "all files must agree" in qrace_json("inspect", *files)["why_no_study"]
