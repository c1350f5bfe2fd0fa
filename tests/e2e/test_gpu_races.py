"""Races on the stand-in for NVIDIA's driver, through the code that launches kernels on a real one."""

import json
import os

import gpus
import h5py
import numpy as np
import pytest
from logs import counted_losses
from program import SHOWERS, qrace, qrace_json

HEAD = f"""
guarantee = {{ criterion = "median", rival_quantile = 0.8, tolerance = 0.2 }}

[data]
path = "{SHOWERS}"
inputs = "deposits"
target = "energy"
loss = "relative_rmse"
train_size = 40
test_size = 32
holdout_size = 0
"""
NETWORKS = """
[[candidates]]
family = "network"
layers = "+sum dense4"
batch_size = [8, 20]
optimizer = ["adamw", "sgd"]
epochs = 2
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("kernels")


def repeats(instances, candidates=NETWORKS):
    return f'race = {{ rule = "exhaustive", instances = {instances} }}\n{HEAD}{candidates}'


def run(folder, text, *options, name="run", **popen):
    (folder / "study.toml").write_text(text)
    return qrace("run", folder / "study.toml", "--log", folder / f"{name}.h5", *options, **popen)


def column(folder, name):
    with h5py.File(folder / "run.h5") as log:
        return log[name][:]


def test_a_race_under_mpirun_is_certified_and_exports_what_it_scored(tmp_path, cache):
    environment = gpus.emulated(cache) | {"CUDA_VISIBLE_DEVICES": "MIG-a,MIG-b"}
    done = run(tmp_path, HEAD + NETWORKS, "--json", "--cohort", 3, ranks=3, env=environment)
    assert json.loads(done.stdout)["status"] == "certified"
    assert set(column(tmp_path, "runs/engine")) == {3}
    placement = column(tmp_path, "starts/placement")[0].decode()
    assert "Emulated GPU MIG-a" in placement
    assert "Emulated GPU MIG-b" in placement
    assert len(list(cache.glob("*.cubin"))) == 1

    run(tmp_path, HEAD + NETWORKS, "--device", "cpu", name="cpu")
    ours, theirs = counted_losses(tmp_path / "run.h5"), counted_losses(tmp_path / "cpu.h5")
    shared = sorted(ours.keys() & theirs.keys())
    assert len(shared) > 20
    assert np.median([abs(ours[key] / theirs[key] - 1) for key in shared]) < 1e-3

    qrace("export", tmp_path / "run.h5", "--out", tmp_path / "model.h5", env=environment)
    with h5py.File(SHOWERS) as source, h5py.File(tmp_path / "few.h5", "w") as few:
        few["deposits"] = source["deposits"][:600]
    predictions = {}
    for device in ("cuda", "cpu"):
        out = tmp_path / f"{device}.csv"
        qrace("predict", tmp_path / "model.h5", tmp_path / "few.h5", "--out", out, "--device", device, env=environment)
        predictions[device] = np.loadtxt(out, delimiter=",", skiprows=1, ndmin=2)[:, -1]
    assert predictions["cuda"] == pytest.approx(predictions["cpu"], rel=1e-5)


def test_a_loss_depends_on_neither_its_neighbours_nor_where_launches_end(tmp_path, cache):
    # In the emulator, these take several launches, which end where its speed has it.
    candidates = NETWORKS.replace("epochs = 2", "epochs = [3, 150]\nlearning_rate = [1e-3, 1e30]").replace(
        "[8, 20]", "8"
    )
    text = repeats(1, candidates.replace('["adamw", "sgd"]', '"sgd"'))
    run(tmp_path, text, "--cohort", 1, name="alone", env=gpus.emulated(cache))
    run(tmp_path, text, env=gpus.emulated(cache, order="falling"))
    alone = counted_losses(tmp_path / "alone.h5")
    assert np.isinf(list(alone.values())).sum() == 2
    assert counted_losses(tmp_path / "run.h5") == alone


def test_what_the_kernel_cannot_train_goes_to_another_engine(tmp_path, cache):
    others = '[[candidates]]\nfamily = "network"\nlayers = "dense4 batchnorm"\nepochs = 1\n'
    run(tmp_path, repeats(1, NETWORKS + others), "--device", "cuda", env=gpus.emulated(cache))
    engines = dict(zip(column(tmp_path, "runs/candidate"), column(tmp_path, "runs/engine"), strict=True))
    assert [engines[candidate] == 3 for candidate in range(5)] == [True] * 4 + [False]


def test_a_timeout_ends_an_endless_run_and_frees_the_card(tmp_path, cache):
    candidates = (
        NETWORKS.replace("epochs = 2", "epochs = [1000000, 1]")
        .replace("[8, 20]", "8")
        .replace('["adamw", "sgd"]', '"sgd"')
    )
    text = repeats(1, candidates).replace("instances = 1", 'instances = 1, run_timeout = "1s"')
    run(tmp_path, text, env=gpus.emulated(cache))
    endings = dict(zip(column(tmp_path, "runs/candidate"), column(tmp_path, "runs/ending"), strict=True))
    assert endings == {0: 3, 1: 0}


def test_a_sticky_error_is_scored_against_no_candidate_and_the_race_resumes(tmp_path, cache):
    options = ("--device", "cuda", "--trainers", 1, "--cohort", 2)
    done = run(tmp_path, repeats(4), *options, status=75, env=gpus.emulated(cache, fails_at=3))
    assert "an illegal memory access" in done.stderr
    assert 0 < len(column(tmp_path, "runs/loss")) < 16
    run(tmp_path, repeats(4), *options, env=gpus.emulated(cache))
    assert np.isfinite(column(tmp_path, "runs/loss")).sum() == len(column(tmp_path, "runs/loss")) == 16


def test_a_lack_of_memory_shrinks_cohorts_or_is_named(tmp_path, cache):
    data_bytes = 40_000 * (225 + 3 + 1) * 4
    run(tmp_path, repeats(8), "--trainers", 1, name="plenty", env=gpus.emulated(cache))
    run(tmp_path, repeats(8), "--trainers", 1, env=gpus.emulated(cache, memory=data_bytes + 200_000))
    assert counted_losses(tmp_path / "run.h5") == counted_losses(tmp_path / "plenty.h5")
    done = run(tmp_path, repeats(8), name="none", status=75, env=gpus.emulated(cache, memory=1000))
    assert "do not fit the GPU" in done.stderr


def test_a_damaged_cached_kernel_is_compiled_again(tmp_path, cache):
    run(tmp_path, repeats(1), name="first", env=gpus.emulated(cache))
    for file in cache.glob("*.cubin"):
        file.write_bytes(file.read_bytes()[:5000])
    run(tmp_path, repeats(1), env=gpus.emulated(cache))
    assert counted_losses(tmp_path / "run.h5") == counted_losses(tmp_path / "first.h5")


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({"FAKE_GPU_CAPABILITY": "75"}, "compute capability 7.5"), ({"CUDA_VISIBLE_DEVICES": ""}, "no GPU is visible")],
)
def test_a_gpu_that_cannot_be_used_is_named(tmp_path, cache, variables, cause):
    environment = gpus.emulated(cache) | variables
    assert cause in run(tmp_path, repeats(1), "--device", "cuda", status=2, env=environment).stderr
    assert cause in run(tmp_path, repeats(1), env=environment).stderr
    assert set(column(tmp_path, "runs/engine")) == {1}


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="this machine has a driver")
def test_a_missing_driver_is_named(tmp_path):
    assert "no NVIDIA driver" in run(tmp_path, repeats(1), "--device", "cuda", status=2).stderr
    assert qrace_json("run", tmp_path / "study.toml", "--log", tmp_path / "run.h5")["runs"] == 4
