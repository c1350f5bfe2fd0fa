"""The example study of each layout, and the study that `qrace inspect` prints for it, run on made-up files."""

import shutil
import tomllib

import h5py
import numpy as np
import pytest
from program import ROOT, qrace, qrace_json
from studies import probe, showers, write_file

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
