"""ONNX Runtime gives what `qrace predict` gives, for every operation and every form of input."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import ROOT, qrace, qrace_json
from studies import write_file, write_study

runtime = pytest.importorskip("onnxruntime")

EVENTS = 120
RANDOM = np.random.default_rng(6)
VOLUME = RANDOM.gamma(0.5, 1, (EVENTS, 4, 8, 9)) - 0.02
VOLUME[3] = 0
DATA = {
    "deposits": VOLUME,
    "small": VOLUME[:, 0] / 1000,
    "last": VOLUME.transpose(0, 2, 3, 1),
    "flat": VOLUME.reshape(EVENTS, -1),
    "coarse": RANDOM.random((EVENTS, 4, 3)),
    "angles": RANDOM.normal(5, 2, (EVENTS, 2)),
    "energy": 1 + VOLUME[:, 0, :3].sum((1, 2)),
    "pdg": np.array([22, -11, 211])[VOLUME[:, :3, 0].sum(2).argmax(1)],
}
BLOCKS = "conv5:same:bias batchnorm res5 avgpool2/1 conv6:3/2:pad1 layernorm dropout0.2 pool2 +sum res7 layernorm"
VOLUMES = "conv3d3:same pool3d2/1 conv3d4:2/2:pad1:bias batchnorm avgpool3d2/1 res4 layernorm conv5:2 globalavgpool"
# A candidate's keys, and those of [data].
CASES = {
    "linear": ({"layers": ""}, {"target": ["energy", "angles"]}),
    "extras": ({"layers": "conv4 pool2 +barycentre dense5 +sum", "activation": "prelu"}, {"scalars": "angles"}),
    "blocks": ({"layers": BLOCKS, "activation": "silu", "cell_scaling": "sqrt"}, {}),
    "volumes": ({"layers": VOLUMES, "activation": "gelu"}, {}),
    "last": (
        {"layers": "conv3 globalpool dense4 batchnorm", "activation": "elu"},
        {"inputs": "last", "layers_last": True},
    ),
    "flat": ({"layers": "conv3:8 dense4", "activation": "tanh"}, {"inputs": "flat", "shape": [4, 8, 9]}),
    "logs": ({"layers": "+sum dense4"}, {"inputs": "small", "cell_scaling": "log", "target_scaling": "log"}),
    "grids": ({"layers": "conv3 +barycentre", "activation": "leaky_relu"}, {"inputs": ["coarse", "deposits"]}),
    "classes": ({"layers": "dense6", "activation": "sigmoid"}, {"target": "pdg", "loss": "cross_entropy"}),
    "two": ({"layers": "dense6"}, {"inputs": "angles", "target": "pdg", "loss": "logistic", "cut": "pdg > 0"}),
    "vpboost": ({"family": "vpboost"}, {"scalars": "angles"}),
}


def export_both(folder, candidate, data, rule='[race]\nrule = "exhaustive"\ninstances = 1\n'):
    if "family" not in candidate:
        candidate = {"family": "network", "epochs": 3, "learning_rate": 0.02} | candidate
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in candidate.items())
    write_file(folder / "data.h5", DATA)
    qrace("run", write_study(folder, f"{rule}[[candidates]]\n{keys}", **data), "--log", folder / "run.h5")
    qrace("export", folder / "run.h5", "--out", folder / "model.h5")
    return qrace_json("export", folder / "run.h5", "--out", folder / "model.onnx")


def predict(folder, *paths):
    qrace("predict", folder / "model.h5", *(paths or [folder / "data.h5"]), "--out", folder / "out.h5")
    with h5py.File(folder / "out.h5") as file:
        return {name: values[:] for name, values in file.items()}


@pytest.fixture(scope="module")
def certified(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certified")
    return folder, export_both(folder, {"layers": "+sum dense4"}, {}, "[guarantee]\ntolerance = 0.5\n")


@pytest.mark.parametrize("case", CASES)
def test_onnx_runtime_agrees_with_predict(tmp_path, case):
    candidate, data = CASES[case]
    export_both(tmp_path, candidate, data)
    expected = predict(tmp_path)
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    columns = np.hstack([data.get("inputs", "deposits"), data.get("scalars", [])])
    inputs = dict(zip(session.get_inputs(), (DATA[name].astype("f4") for name in columns), strict=True))
    assert all(declared.shape == ["events", *values.shape[1:]] for declared, values in inputs.items())
    for events in (1, EVENTS):
        outputs = session.run(None, {declared.name: values[:events] for declared, values in inputs.items()})
        for declared, values in zip(session.get_outputs(), outputs, strict=True):
            wanted = expected[declared.name]
            assert wanted.std() > 1e-3 * abs(wanted).max() or declared.name == "labels"
            assert abs(values.ravel() - wanted[:events].ravel()).max() <= 1e-5 * abs(wanted).max()


def test_the_metadata_hold_the_certificate(certified):
    folder, record = certified
    metadata = runtime.InferenceSession(folder / "model.onnx").get_modelmeta().custom_metadata_map
    assert (metadata["status"], float(metadata["loss_bound"])) == ("certified", record["loss_bound"])
    assert metadata["certificate"] == record["citation"]
    assert json.loads(metadata["outputs"]) == ["energy"]


def test_export_writes_no_other_format_and_replaces_only_its_own(certified, tmp_path):
    log = certified[0] / "run.h5"
    assert "writes no .pt files" in qrace("export", log, "--out", tmp_path / "model.pt", status=2).stderr
    (tmp_path / "mine.onnx").write_text("another's model")
    assert "left as it is" in qrace("export", log, "--out", tmp_path / "mine.onnx", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine.onnx"]
    model = shutil.copy(certified[0] / "model.onnx", tmp_path / "Model.ONNX")
    qrace("export", log, "--out", model)
    assert model.read_bytes() == (certified[0] / "model.onnx").read_bytes()
    assert "ONNX Runtime applies" in qrace("predict", model, log, "--out", tmp_path / "out.csv", status=2).stderr


def test_the_cpp_example_applies_the_model(certified, tmp_path):
    folder = certified[0]
    prefix = Path(sys.prefix)
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={prefix / 'bin/g++'}", "-GNinja"]
    subprocess.run(["cmake", "-S", ROOT / "examples/onnx", "-B", tmp_path, *options], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    cells = " ".join(map(str, VOLUME[0].ravel()))
    printed = subprocess.check_output([tmp_path / "apply", folder / "model.onnx"], input=cells, text=True)
    assert float(printed) == pytest.approx(predict(folder)["predictions"][0], rel=1e-5)


def test_predict_takes_several_files_and_globs(certified, tmp_path):
    folder = certified[0]
    whole = predict(folder)["predictions"]
    files = [write_file(tmp_path / f"{i}.h5", {"deposits": part}) for i, part in enumerate(np.split(VOLUME, [50]))]
    for paths in (files, [tmp_path / "*.h5"]):
        result = predict(folder, *paths)
        assert np.allclose(result["predictions"], whole, rtol=1e-6)
        assert ([name.decode() for name in result["files"]], list(result["file_events"])) == (
            [*map(str, files)],
            [50, 70],
        )
    write_file(files[1], {"deposits": 0 * VOLUME})
    command = ("predict", folder / "model.h5", *files, "--out", tmp_path / "out.csv")
    assert "add --max-empty-events 1" in qrace(*command, status=2).stderr
    assert qrace_json(*command, "--max-empty-events", 1)["events"] == 170
