"""`qrace export` and `qrace predict`."""

import csv
import json
import os
import runpy
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from program import ROOT, SHOWERS, qrace, qrace_json
from studies import showers, write_file, write_study

EXAMPLE = ROOT / "examples" / "models" / "to_pytorch.py"
ONE_RUN = '[race]\nrule = "exhaustive"\ninstances = 1\n'
NETWORK = '[[candidates]]\nfamily = "network"\nlayers = "+sum dense4"\nepochs = 3\nlearning_rate = [0.03, 1e-5]\n'


def race(folder, rest, datasets=None, *options, **data):
    write_file(folder / "data.h5", datasets or showers(300))
    qrace("run", write_study(folder, rest, **data), "--log", folder / "run.h5", *options)
    return folder / "run.h5"


def export(log, *options, **how):
    return qrace_json("export", log, "--out", log.with_name("model.h5"), *options, **how)


def predict(folder, data="data.h5", *options, model="model.h5", **how):
    qrace("predict", folder / model, folder / data, "--out", folder / "out.h5", *options, **how)
    with h5py.File(folder / "out.h5") as file:
        return {name: values[:] for name, values in file.items()}


def refusal(*arguments):
    return qrace(*arguments, status=2).stderr


@pytest.fixture(scope="module")
def certified(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certified")
    export(race(folder, "[guarantee]\ntolerance = 0.2\n" + NETWORK, holdout_size=40))
    return folder


@pytest.fixture
def folder(certified, tmp_path):
    """A copy, which also shows that a race may move together with its study."""
    return shutil.copytree(certified, tmp_path / "copy")


def test_export_repeats_the_median_run_of_the_certified_winner(folder):
    result = export(folder / "run.h5")
    with h5py.File(folder / "run.h5") as log:
        runs = {name: column[:] for name, column in log["runs"].items()}
        certificate = dict(log["certificate"].attrs)
    losses = np.sort(runs["loss"][(runs["candidate"] == certificate["winner"]) & (runs["counted"] == 1)])
    assert result["candidate"] == certificate["winner_name"]
    assert result["loss"] == result["logged_loss"] == losses[(len(losses) - 1) // 2] <= certificate["loss_bound"]
    assert result["meets_bound"] and result["matches_log"]
    with h5py.File(folder / "model.h5") as model:
        assert json.loads(model["origin"][0]).items() <= result.items()
    text = qrace("export", "run.h5", "--out", "model.h5", cwd=folder).stdout
    assert "the certified winner" in text and "meets the bound" in text and "holdout" in text


def test_the_losses_are_those_of_the_predictions(tmp_path):
    test = showers(400)
    write_file(tmp_path / "test.h5", {name: values[300:] for name, values in test.items()})
    result = export(race(tmp_path, ONE_RUN + NETWORK, test_path="test.h5", holdout_size=1))
    errors = predict(tmp_path, "test.h5")["predictions"] - test["energy"][300:]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(result["loss"], rel=1e-12)
    errors = predict(tmp_path)["predictions"] - test["energy"][:300]
    assert np.isclose(np.abs(errors), result["holdout_loss"], rtol=1e-12, atol=0).any()


def test_any_logged_run_repeats_and_a_miss_is_said(folder):
    with h5py.File(folder / "run.h5") as log:
        names, winner = log["candidates/name"].asstr()[:], log["certificate"].attrs["winner"]
        runs = {name: column[:] for name, column in log["runs"].items()}
    result = export(folder / "run.h5", "--candidate", names[1 - winner], "--instance", 0)
    assert result["matches_log"] and result["meets_bound"] is None and "not the winner" in result["role"]
    worst = runs["instance"][np.argmax(np.where(runs["candidate"] == winner, runs["loss"], 0))]
    assert "MISSES the bound" in qrace("export", folder / "run.h5", "--out", folder / "m", "--instance", worst).stdout
    for options, cause in [(["--candidate", "nobody"], "no candidate"), (["--instance", 10**6], "no instance")]:
        assert cause in refusal("export", folder / "run.h5", "--out", folder / "m", *options)


def test_a_typical_run_that_no_longer_meets_the_bound_is_not_exported(folder):
    with h5py.File(folder / "run.h5", "r+") as log:
        log["runs/loss"][:] = log["runs/loss"][:] / 100
        log["certificate"].attrs["loss_bound"] /= 100
    done = qrace("export", folder / "run.h5", "--out", folder / "new.h5", status=1)
    assert "did not repeat exactly" in done.stderr and not (folder / "new.h5").exists()


def test_a_leader_is_not_called_certified(tmp_path):
    log = race(tmp_path, NETWORK, None, "--max-runs", 6)
    assert "unfinished race: it is not certified" in export(log)["role"]
    log.unlink()
    assert "without a guarantee" in export(race(tmp_path, ONE_RUN + NETWORK))["role"]


def test_a_diverged_run_writes_no_model(tmp_path):
    log = race(tmp_path, ONE_RUN + NETWORK.replace("[0.03, 1e-5]", '1e30\noptimizer = "sgd"'))
    with h5py.File(log) as file:
        name = file["candidates/name"].asstr()[0]
    result = export(log, "--candidate", name, "--instance", 0, status=1)
    assert result["ending"] == "diverged" and result["model"] is None and not (tmp_path / "model.h5").exists()


@pytest.mark.parametrize(
    "name", ["run.h5", "study.toml", "data.h5", "link", "missing/model.h5", ".", "run.h5.journal/x"]
)
def test_nothing_else_is_written_over(folder, name):
    (folder / "link").symlink_to("data.h5")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert "--out" in refusal("export", folder / "run.h5", "--out", folder / name)
    for out in (name, "model.h5"):
        assert "--out" in refusal("predict", folder / "model.h5", folder / "data.h5", "--out", folder / out)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_changed_data_are_refused_and_moved_data_can_be_named(folder):
    (folder / "away").mkdir()
    (folder / "data.h5").rename(folder / "away" / "data.h5")
    assert "--study" in refusal("export", folder / "run.h5", "--out", folder / "m")
    assert export(folder / "run.h5", "--study", shutil.copy(folder / "study.toml", folder / "away"))["matches_log"]
    edited = write_study(folder, path="away/data.h5", loss="mae")
    assert export(folder / "run.h5", "--study", edited)["matches_log"]
    changed = showers(300)
    changed["deposits"][7, 0, 0] += 1
    write_file(folder / "data.h5", changed)
    assert "fingerprint" in refusal("export", folder / "run.h5", "--out", folder / "m")


def test_a_command_is_run_again_and_its_first_output_kept(tmp_path):
    command = json.dumps(["sh", "-c", "echo {seed} > '{output}/seed'; echo 0.5"])
    (tmp_path / "study.toml").write_text(f'{ONE_RUN}[[candidates]]\nfamily = "command"\ncommand = {command}\n')
    qrace("run", "study.toml", "--log", "run.h5", cwd=tmp_path)
    result = qrace_json("export", "run.h5", "--out", "again", cwd=tmp_path)
    assert result["matches_log"] and result["model"] is None
    first = tmp_path / "run.h5.outputs" / result["candidate"] / "0" / "seed"
    assert (tmp_path / result["output"] / "seed").read_text() == first.read_text()
    for out in ("run.h5.outputs", "run.h5"):
        assert "--out" in qrace("export", "run.h5", "--out", out, cwd=tmp_path, status=2).stderr


def test_a_command_that_no_longer_runs_stops_the_export(tmp_path):
    (tmp_path / "loss").write_text("0.5")
    (tmp_path / "study.toml").write_text(
        '[[candidates]]\nfamily = "command"\ncommand = ["cat", "loss"]\nown_randomness = true\n'
    )
    qrace("run", "study.toml", "--log", "run.h5", cwd=tmp_path)
    (tmp_path / "loss").unlink()
    said = qrace("export", "run.h5", "--out", "again", cwd=tmp_path, status=1).stderr
    assert said.count("retraining") == 1 and "cat: loss" in said and "processor" not in said


def test_a_mean_is_exported_by_its_capped_losses(tmp_path):
    guarantee = '[guarantee]\ncriterion = "mean"\nloss_cap = 0.01\ntolerance = 0.5\n'
    result = export(race(tmp_path, guarantee + NETWORK))
    assert result["loss"] > result["loss_bound"] and result["meets_bound"]
    assert "above the loss_cap" in qrace("report", tmp_path / "run.h5").stdout


def test_predictions_need_no_targets_and_do_not_depend_on_cores_or_format(folder):
    cells = showers(5000)["deposits"]
    write_file(folder / "new.h5", {"cells": cells.astype(">f8")}, compression="gzip")
    values = predict(folder, "new.h5", "--inputs", "cells")["predictions"]
    assert np.corrcoef(values, cells.sum((1, 2)))[0, 1] > 0.5
    one_core = {min(os.sched_getaffinity(0))}
    alone = predict(folder, "new.h5", "--inputs", "cells", preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert np.array_equal(alone["predictions"], values)
    result = qrace_json("predict", "model.h5", "new.h5", "--inputs", "cells", "--out", "out.CSV", cwd=folder)
    assert result == {
        "out": "out.CSV",
        "events": 5000,
        "columns": ["energy"],
        "files": ["new.h5"],
        "file_events": [5000],
    }
    assert np.array_equal(np.loadtxt(folder / "out.CSV", skiprows=1), values)


def test_a_name_stays_text_in_a_table(tmp_path):
    data = showers(300)
    export(race(tmp_path, ONE_RUN + NETWORK, data | {"=a,b": data["energy"]}, target=["=a,b", "energy"]))
    qrace("predict", "model.h5", "data.h5", "--out", "out.csv", cwd=tmp_path)
    assert next(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == ["'=a,b", "energy"]


@pytest.mark.parametrize(
    ("datasets", "cause"),
    [
        ({"deposits": np.ones((3, 7, 6))}, "gives 1 × 7 × 6 cells"),
        ({"cells": np.ones((3, 6, 7))}, "--inputs"),
        ({"deposits": np.full((3, 6, 7), np.nan)}, "NaN at event 0; predict reads every event"),
        ({"deposits": np.full((3, 6, 7), 3e38)}, "overflows on event 0"),
    ],
)
def test_unfit_inputs_are_refused(folder, datasets, cause):
    assert cause in refusal(
        "predict", folder / "model.h5", write_file(folder / "x.h5", datasets), "--out", folder / "o"
    )
    assert not (folder / "o").exists()


def test_other_and_newer_files_are_refused(folder):
    def why(model):
        return refusal("predict", folder / model, folder / "data.h5", "--out", folder / "o")

    assert "not a qrace model" in why("run.h5") and "not an HDF5 file" in why("study.toml")
    with h5py.File(folder / "model.h5", "r+") as model:
        model.attrs["height"] = 5
    assert "do not fit" in why("model.h5")
    with h5py.File(folder / "model.h5", "r+") as model:
        model.attrs["format_version"] = 3
    assert "use a newer qrace" in why("model.h5")


def test_a_damaged_model_never_predicts_otherwise(folder):
    sound = (folder / "model.h5").read_bytes()
    command = ["qrace", "predict", "bad.h5", "data.h5", "--out", "out.csv"]
    tables, refused = set(), 0
    for place in [-1, *np.random.default_rng(1).integers(len(sound), size=40)]:
        (folder / "bad.h5").write_bytes(bytes(byte ^ 4 * (i == place) for i, byte in enumerate(sound)))
        status = subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode
        assert status in (0, 2), place
        refused += status == 2
        tables.add((folder / "out.csv").read_text())
    assert len(tables) == 1 and refused > 10


CASES = [
    ("network", "conv3 pool2/1 conv4:2 +sum dense5 +barycentre", "prelu", {"target": "pair", "cell_scaling": "log"}),
    ("network", "pool2 dense5", "leaky_relu", {"target": "sign", "loss": "logistic", "cell_scaling": "sqrt"}),
    ("network", "dense6 dense3", "sigmoid", {"target": "kind", "loss": "cross_entropy"}),
    ("network", "conv3d3:same batchnorm pool3d2 res4/2 dropout0.1 globalpool res5", "silu", {"target": "pair"}),
    ("network", "conv3:2/2:pad1:bias layernorm avgpool2/1 res3 globalavgpool", "prelu", {"target": "pair"}),
    ("network", "dense5", "tanh", {"target": "sizes", "target_scaling": "log"}),
    ("vpboost", "conv2 +barycentre dense4 +sum", "tanh", {"target": "pair"}),
    ("vpboost", "conv2 pool3", "gelu", {"target": "kind", "loss": "cross_entropy"}),
    ("vpboost", "dense4", "elu", {"target": "sign", "loss": "logistic"}),
]


@pytest.mark.parametrize(("family", "layers", "activation", "data"), CASES)
def test_plain_pytorch_predicts_the_same(tmp_path, family, layers, activation, data):
    import torch

    random = np.random.default_rng(2)
    cells = random.normal(1, 2, (300, 2, 6, 7)).astype("f4")
    scalars = random.normal(5, 1, (300, 2)).astype("f4")
    pair = cells[:, 0, 0, :2] + scalars
    kind = np.array([-11, 22, 211])[np.digitize(pair[:, 0], [5, 7])]
    datasets = {"deposits": cells, "more": scalars, "pair": pair, "kind": kind, "sign": np.sign(pair[:, 0] - 6)}
    datasets["sizes"] = np.exp(pair / 4)
    block = f'[[candidates]]\nfamily = "{family}"\nlayers = "{layers}"\nactivation = "{activation}"\n'
    assert export(race(tmp_path, ONE_RUN + block, datasets, scalars="more", **data))["matches_log"]
    ours = predict(tmp_path)

    model = runpy.run_path(str(EXAMPLE))["Model"](tmp_path / "model.h5")
    theirs = model(torch.from_numpy(cells), torch.from_numpy(scalars)).detach()
    if "loss" not in data:
        assert ours["targets"].tolist() == [f"{data['target']}[{i}]".encode() for i in range(2)]
        np.testing.assert_allclose(ours["predictions"], theirs, atol=1e-4)
        return
    shares = theirs.softmax(1) if theirs.shape[1] > 1 else torch.cat([(-theirs).sigmoid(), theirs.sigmoid()], 1)
    np.testing.assert_allclose(ours["probabilities"], shares, atol=1e-5)
    assert np.array_equal(ours["labels"], np.unique(datasets[data["target"]])[ours["probabilities"].argmax(1)])


@pytest.mark.parametrize(
    ("shape", "keys"),
    [
        ((4, 4, 4), {"layers_last": True}),
        ((24,), {"layers_last": True, "shape": [3, 4, 2]}),
        ((6, 7), {}),
        ((5,), {}),
        ((40,), {}),
    ],
)
def test_plain_pytorch_takes_cells_as_the_file_stores_them(tmp_path, shape, keys):
    import torch

    random = np.random.default_rng(2)
    cells = (random.normal(size=(300, *shape)) * 10 ** random.uniform(0, 2, shape)).astype("f4")
    export(
        race(
            tmp_path,
            ONE_RUN + NETWORK,
            {"deposits": cells, "energy": 2 * cells.reshape(300, -1)[:, 1] + random.normal(size=300)},
            **keys,
        )
    )
    model = runpy.run_path(str(EXAMPLE))["Model"](tmp_path / "model.h5")
    np.testing.assert_allclose(
        model(torch.from_numpy(cells)).detach()[:, 0], predict(tmp_path)["predictions"], atol=1e-3
    )
    with pytest.raises(ValueError, match="cells an event"):
        model(torch.ones(3, 11))


FAMILIES = {
    "network": '[[candidates]]\nfamily = "network"\nlayers = "dense16"\nepochs = 15\nlearning_rate = 0.01\n',
    "vpboost": '[[candidates]]\nfamily = "vpboost"\nlearners = 3\nsteps = 200\n',
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("sparse", "shape"), [(False, (4,)), (True, (4,)), (True, (40,)), (True, (4, 1, 2))])
def test_inputs_in_unlike_units_are_all_learnt_from(tmp_path, family, sparse, shape):
    random, size = np.random.default_rng(4), (2000, *shape)
    values = random.exponential(size=size) * (random.random(size) < 0.7) if sparse else random.normal(size=size)
    target = values[:, 1:3].reshape(2000, -1).sum(1)
    values[:, 0] *= 5e4
    export(race(tmp_path, ONE_RUN + FAMILIES[family], {"deposits": values, "energy": target}))
    assert np.std(predict(tmp_path)["predictions"] - target) < 0.1 * target.std()


@pytest.mark.parametrize("noise", [0, 2e-4])
def test_flat_cells_train_as_well_as_their_grid(tmp_path, noise):
    with h5py.File(SHOWERS) as file:
        cells, energy = file["deposits"][:3000], file["energy"][:3000]
    cells = cells + np.random.default_rng(5).normal(0, noise * cells.max(), cells.shape)
    losses = []
    for shape in ([225], [15, 15]):
        datasets = {"deposits": cells.reshape(3000, -1), "energy": energy}
        log = race(tmp_path, ONE_RUN + FAMILIES["network"], datasets, shape=shape, loss="relative_rmse")
        losses.append(export(log)["loss"])
        log.unlink()
    assert losses[0] < 1.5 * losses[1]


def test_the_example_runs_as_a_script(folder):
    command = [sys.executable, EXAMPLE, folder / "model.h5", folder / "data.h5"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    values = [float(line.strip("[] ")) for line in printed.splitlines()]
    assert values == pytest.approx(predict(folder)["predictions"][:5], rel=1e-5)


def test_a_stored_model_of_format_1_predicts_as_it_did(tmp_path):
    stored = ROOT / "tests" / "stored"
    predicted = predict(tmp_path, stored / "model-1-events.h5", model=stored / "model-1.h5")
    with h5py.File(stored / "model-1-events.h5") as events:
        np.testing.assert_allclose(predicted["predictions"], events["predictions"][:], rtol=1e-5)
