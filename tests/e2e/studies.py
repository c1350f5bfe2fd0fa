"""Writes small studies with their data, and asks study_probe what qrace makes of them."""

import json
import subprocess

import h5py
import numpy as np

EVENTS = 60
ANY_CANDIDATE = '[[candidates]]\nfamily = "command"\ncommand = ["true", "{seed}"]\n'


def showers(events=EVENTS):
    """Small whole numbers, which every numeric type holds exactly."""
    cells = np.random.default_rng(1).poisson(0.7, (events, 6, 7))
    return {"deposits": cells.astype("f4"), "energy": (1 + cells.sum(axis=(1, 2))).astype("f4")}


def write_file(path, datasets, **storage):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, **storage)
    return path


def write_study(folder, rest=ANY_CANDIDATE, seed=1, **data):
    data = {"path": "data.h5", "inputs": "deposits", "target": "energy"} | data
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in data.items())
    study = folder / "study.toml"
    study.write_text(f"seed = {seed}\n[data]\n{lines}{rest}")
    return study


def probe(study, *arguments, status=0):
    done = subprocess.run(["study_probe", study, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout[:500] + done.stderr
    return done.stderr if status else json.loads(done.stdout)


def load(folder, **data):
    return probe(write_study(folder, **data), "values")


def refusal(folder, **data):
    return probe(write_study(folder, **data), status=2)
