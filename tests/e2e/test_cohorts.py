"""Races in cohorts, as a GPU's are. The cases for `cuda` skip where there is none."""

import resource
import subprocess

import gpus
import h5py
import numpy as np
import pytest
import races
from logs import counted_losses
from program import SHOWERS, qrace, synthetic
from scipy import stats

DATA = f'data = {{ path = "{SHOWERS}", inputs = "deposits", target = "energy", loss = "relative_rmse", '
SMALL = DATA + "train_size = 100, test_size = 64 }\n"
MIXED = """
guarantee = { criterion = "median", rival_quantile = 0.8, tolerance = 0.1 }

[[candidates]]
family = "network"
layers = ["conv4 pool2 +sum dense4", "dense4"]
learning_rate = [0.001, 0.03]
batch_size = [16, 32]
epochs = [2, 3]

[[candidates]]
family = "vpboost"
learners = [1, 2]
steps = 3
"""


@pytest.fixture(scope="module", params=["torch-cpu", "torch-cuda", "cuda"])
def device(request):
    gpus.require(request.param)
    return request.param


def repeats(instances, keys, head=SMALL):
    return (
        f'{head}race = {{ rule = "exhaustive", instances = {instances} }}\n[[candidates]]\nfamily = "network"\n{keys}'
    )


def race(folder, name, text, *options, **popen):
    """Returns the counted losses and the certificate."""
    (folder / "study.toml").write_text(text)
    done = qrace("run", folder / "study.toml", "--log", folder / f"{name}.h5", "--json", *options, **popen)
    return counted_losses(folder / f"{name}.h5"), races.certificate(done.stdout)


def test_cohorts_change_no_loss_and_no_certificate(tmp_path):
    alone = race(tmp_path, "alone", SMALL + MIXED, "--device", "cpu")
    assert alone[1]["status"] == "certified"
    options = ("--device", "cpu", "--cohort", "12", "--trainers", "3")
    race(tmp_path, "together", SMALL + MIXED, *options, "--max-runs", "7", ranks=3)
    assert race(tmp_path, "together", SMALL + MIXED, *options, ranks=3) == alone


def test_a_resumed_race_still_groups_its_candidates(tmp_path):
    text = repeats(1, 'layers = "dense64"\nepochs = 40\nlearning_rate = [1e-4, 2e-4, 3e-4, 4e-4, 5e-4, 6e-4, 7e-4]')
    options = ("--device", "cpu", "--cohort", "8", "--trainers", "1")
    race(tmp_path, "run", text, *options, "--max-runs", "1")
    race(tmp_path, "run", text, *options)
    with h5py.File(tmp_path / "run.h5") as log:
        ends, seconds = log["runs/finished_at"][1:], log["runs/seconds"][1:]
    # One after another, they would take longer in all than the start has lasted.
    assert seconds.sum() > 2 * (ends.max() - ends.min() + seconds.max())


def test_lost_and_cancelled_members_change_no_certificate(tmp_path):
    study = races.write_study(tmp_path, seconds=0.0002, flaky=0.001)
    together = synthetic("run", study, "--log", tmp_path / "a.h5", "--json", "--cohort", 20, "--trainers", 4, ranks=3)
    assert races.certificate(together.stdout) == races.finish(study, tmp_path / "b.h5")


def test_a_mixed_race_ends_certified_under_mpirun(tmp_path, device):
    losses, result = race(tmp_path, "run", SMALL + MIXED, "--device", device, "--cohort", 16, "--trainers", 3, ranks=2)
    assert result["status"] == "certified"
    reference, _ = race(tmp_path, "reference", SMALL + MIXED, "--device", "cpu")
    shared = losses.keys() & reference.keys()
    assert len(shared) > 30
    assert np.median([abs(losses[run] / reference[run] - 1) for run in shared]) < (2e-3 if device == "cuda" else 1e-4)


def test_200_short_trainings_are_distributed_as_on_the_cpu(tmp_path, device):
    text = repeats(
        200, 'layers = "conv8 pool2 conv8 pool2/1 dense9"\nlearning_rate = 0.01\nbatch_size = 16\nepochs = 3'
    )
    ours, _ = race(tmp_path, "ours", text, "--device", device, "--cohort", 50)
    reference, _ = race(tmp_path, "reference", text, "--device", "cpu")
    assert stats.ks_2samp(list(ours.values()), list(reference.values()), method="asymp").statistic < 0.05


def test_a_loss_does_not_depend_on_its_neighbours(tmp_path, device):
    keys = 'layers = "conv4 pool2 dense4"\nactivation = "elu"\noptimizer = "sgd"\nepochs = [2, 3]\n'
    text = repeats(4, keys + "learning_rate = [0.01, 1e30]")
    together, _ = race(tmp_path, "together", text, "--device", device, "--cohort", 16)
    alone, _ = race(tmp_path, "alone", text, "--device", device, "--cohort", 1)
    assert np.isinf(list(alone.values())).sum() == 8
    assert together == pytest.approx(alone, rel=1e-4)


@pytest.mark.skipif("asan" in subprocess.getoutput("ldd $(command -v qrace)"), reason="ASan reserves terabytes")
def test_a_cohort_that_runs_out_of_memory_shrinks(tmp_path):
    """LibTorch cannot see this limit. The whole cohort's first convolution gives 2.8 GB of sums."""
    text = repeats(
        64, 'layers = "conv64 pool13"\nbatch_size = 1000\nepochs = 1', DATA + "train_size = 1000, test_size = 8 }\n"
    )
    options = ("--device", "torch-cpu", "--cohort", 64, "--trainers", 1)
    cramped, _ = race(
        tmp_path, "cramped", text, *options, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    )
    assert cramped == pytest.approx(race(tmp_path, "reference", text, "--device", "cpu")[0], rel=1e-4)
