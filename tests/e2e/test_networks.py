"""Holds both engines to PyTorch's own modules, losses, optimisers and autograd, over whole short trainings."""

import os
import random
import shutil

import h5py
import numpy as np
import pytest
import torch
from program import qrace
from pytorch_network import ACTIVATIONS, OPTIMIZERS, SCHEDULES, Dropout, Network, Probe, extras_of, make_optimizer
from torch.nn import functional

torch.set_num_threads(1)

EVENTS = 120
# Name: device, and instruction set.
ENGINES = {"cpu": ("cpu", ""), "avx2": ("cpu", "avx2"), "scalar": ("cpu", "scalar"), "torch": ("torch-cpu", "")}
ENGINES["torch-cuda"] = ("torch-cuda", "")
DEFAULTS = {
    "layers": "conv5 pool2 conv18 pool2/1 +sum dense7",
    "activation": "tanh",
    "optimizer": "sgd",
    "learning_rate": 0.03,
    "schedule": "constant",
    "batch_size": 19,
    "epochs": 2,
}


@pytest.fixture(scope="module")
def arrays(tmp_path_factory):
    generator = np.random.default_rng(1)
    size = generator.uniform(1, 5, EVENTS)
    arrays = {
        "image": generator.exponential(size[:, None, None, None], (EVENTS, 1, 12, 11)),
        "layered": generator.normal(0, 1, (EVENTS, 3, 9, 10)) * [[[1]], [[30]], [[0.1]]] + [[[0]], [[500]], [[0]]],
        "deep": generator.normal(0, 1, (EVENTS, 21, 10, 9)),
        "flat": generator.normal(0, 1, (EVENTS, 21)) * np.geomspace(0.01, 100, 21),
        "few": generator.normal(0, 1, (EVENTS, 2)),
        "scalars": generator.normal(3, 1, (EVENTS, 2)),
        "size": size,
        "pair": np.stack([size, 40 - 3 * size + generator.normal(0, 1, EVENTS)], 1),
        "large": size > 3,
        "grade": size.astype(int) - 1,
        "weight": generator.uniform(0, 7, EVENTS),
        "square": generator.normal(0.5, 1, (EVENTS, 4, 6, 6)),
    }
    arrays = {name: values.astype(np.float32) for name, values in arrays.items()}
    path = tmp_path_factory.mktemp("networks") / "events.h5"
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return {"path": str(path)} | {name: torch.from_numpy(values).double() for name, values in arrays.items()}


@pytest.fixture(scope="module", params=ENGINES)
def check(request, arrays):
    """Trains a cohort, one member for each set of keys, and compares every member with PyTorch."""
    device, vectors = ENGINES[request.param]
    probe = Probe(vectors)

    def train_and_compare(*members, **data):
        data = {"path": arrays["path"], "inputs": "image", "target": "size", "train_size": 50, "test_size": 30} | data
        runs = [(seed, DEFAULTS | keys) for seed, keys in enumerate(members)]
        answer = probe.train(data, runs, device=device, details=True)
        if any(cause in answer.get("error", "") for cause in ("--device torch-cuda", "QRACE_VECTORS")):
            pytest.skip(answer["error"])
        assert "error" not in answer
        for (_, keys), run in zip(runs, answer["runs"], strict=True):
            if keys["learning_rate"] < 1e6:
                compare(Reference(arrays, data, keys, run), run, keys)
        return answer["runs"]

    yield train_and_compare
    probe.close()


def penalties(loss, prediction, target):
    if loss == "cross_entropy":
        return functional.cross_entropy(prediction, target[:, 0].long(), reduction="none")[:, None]
    if loss == "logistic":
        return functional.binary_cross_entropy_with_logits(prediction, target, reduction="none")
    error = (prediction - target) / (target if loss.startswith("relative") else 1)
    if loss == "pseudo_huber":
        return (1 + error**2).sqrt() - 1
    return error.abs() if loss.endswith("mae") else error**2


def event_key(seed, epoch, event):
    def scramble(bits):
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    return scramble((scramble((seed + (epoch + 1) * 0x9E3779B97F4A7C15) % 2**64) + event) % 2**64) >> 32


def augmented(cells, augment, key):
    if augment == "rotations":
        return cells.rot90([0, 1, 3, 2][key % 4], (1, 2))
    key &= {"none": 0, "flip_width": 1, "flip_height": 2, "flips": 3, "flips_and_rotations": 7}[augment]
    cells = cells.flip([axis for axis, bit in ((2, 1), (1, 2)) if key & bit])
    return cells.transpose(1, 2) if key & 4 else cells


class Reference:
    """The same training in double precision, from qrace's initial weights, scaling and order of events."""

    def __init__(self, arrays, data, keys, run):
        cells = arrays[data["inputs"]]
        cells = cells if cells.dim() == 4 else cells[:, :, None, None]
        scalars = arrays["scalars"] if "scalars" in data else torch.zeros(EVENTS, 0)
        units = {name: torch.tensor(run["scaling"][name]).double().T for name in ("cells", "extras", "outputs")}
        self.cells, self.scalars, self.units, self.keys = cells, scalars, units, keys
        self.offset, self.size = units["outputs"]
        self.targets = arrays[data["target"]].view(EVENTS, -1)
        self.event_weights = arrays["weight"] if "weight" in data else torch.ones(EVENTS).double()
        self.judged = data.get("loss", "rmse")
        self.logarithmic = (data | keys).get("target_scaling") == "log"
        self.loss = keys.get("loss", self.judged).removeprefix("relative_" * self.logarithmic)
        self.power = 0.5 if self.loss.endswith("rmse") else 1
        self.network = Network(keys["layers"], keys["activation"], cells.shape[1:], scalars.shape[1], len(self.size))
        self.network.double().set_weights(torch.tensor(run["initial_weights"]))
        self.curve = []
        self.train(keys, run)

    def outputs(self, events, noise=None):
        """With the `noise` of a seed and an epoch, as in training."""
        self.network.train(noise is not None)
        cells = self.cells[events]
        if noise:
            keys = [event_key(*noise, int(event)) for event in events]
            augment = self.keys.get("augment", "none")
            cells = torch.stack([augmented(own, augment, key) for own, key in zip(cells, keys, strict=True)])
            for module in self.network.modules():
                if isinstance(module, Dropout):
                    module.keys = torch.tensor(keys)
        extras = (extras_of(cells, self.scalars[events]) - self.units["extras"][0]) / self.units["extras"][1]
        if self.keys.get("cell_scaling") == "log":
            cells = cells.sign() * (cells.abs() / self.keys.get("log_offset", 1)).log1p()
        elif self.keys.get("cell_scaling") == "sqrt":
            cells = cells.sign() * cells.abs().sqrt()
        offset, size = self.units["cells"][:, :, None, None]
        return self.offset + self.size * self.network((cells - offset) / size, extras)

    def predict(self, events):
        return self.outputs(events).exp() if self.logarithmic else self.outputs(events)

    def weighted(self, events, noise=None):
        targets = self.targets[events].log() if self.logarithmic else self.targets[events]
        return self.event_weights[events] * penalties(self.loss, self.outputs(events, noise), targets).mean(1)

    def validate(self, events):
        return (self.weighted(events).sum() / self.event_weights[events].sum()).item() ** self.power

    def score(self, events):
        weights = self.event_weights[events]
        mean = weights @ penalties(self.judged, self.predict(events), self.targets[events]).mean(1) / weights.sum()
        return mean.item() ** (0.5 if self.judged.endswith("rmse") else 1)

    def train(self, keys, run):
        epochs = [torch.tensor(order).split(keys["batch_size"]) for order in run["orders"]]
        optimizer = make_optimizer(self.network.parameters(), keys)
        steps = sum(map(len, epochs))
        rising = round(keys.get("warmup", 0) * steps)

        def share(step):
            return (
                (step + 1) / rising
                if step < rising
                else SCHEDULES[keys["schedule"]]((step - rising) / (steps - rising))
            )

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share)
        history = []
        for epoch, batches in enumerate(epochs):
            total = 0
            for batch in batches:
                weighted = self.weighted(batch, (run["noise"], epoch))
                total += weighted.sum().item()
                optimizer.zero_grad()
                ((weighted.mean() / run["scaling"]["penalty"]) ** self.power).backward()
                optimizer.step()
                schedule.step()
            self.curve.append((total / self.event_weights[torch.cat(batches)].sum().item()) ** self.power)
            if "patience" in keys:
                history.append((self.validate(run["validation"]), len(history), self.network.weights()))
                if len(history) - 1 - min(history)[1] >= keys["patience"]:
                    break
        if history:
            self.network.set_weights(min(history)[2])


def compare(reference, run, keys):
    assert run["ending"] == "trained", keys
    assert run["curve"] == pytest.approx(reference.curve, rel=2e-4), keys
    assert run["loss"] == pytest.approx(reference.score(run["test"]), rel=2e-4), keys
    assert run["predictions"] == pytest.approx(reference.predict(run["test"]).flatten().tolist(), abs=2e-3), keys
    # Each tensor is judged by how far it moved, so a wrong gradient cannot hide behind a large weight.
    sizes = [view.numel() for view in reference.network.stored_views()]
    start = torch.tensor(run["initial_weights"])
    moves = [(weights - start).split(sizes) for weights in (torch.tensor(run["weights"]), reference.network.weights())]
    for ours, theirs in zip(*moves, strict=True):
        assert (ours - theirs).norm() <= 2e-3 * theirs.norm() + 1e-7 * len(theirs) ** 0.5, keys
    assert moves[1][0].abs().max() > 1e-5, keys


def test_activations(check):
    for activation in ACTIVATIONS:
        check({"activation": activation, "learning_rate": 0.1})


def test_optimizers_with_decay_momentum_and_schedules(check):
    for optimizer in OPTIMIZERS:
        if optimizer == "nadam" and torch.__version__.startswith("1."):
            continue  # Its NAdam multiplies by one momentum twice, which PyTorch 2 mended.
        keys = {"optimizer": optimizer, "learning_rate": {"sgd": 0.03, "adadelta": 1}.get(optimizer, 0.002)}
        check(keys, keys | {"weight_decay": 0.1, "schedule": "linear"}, keys | {"momentum": 0.7, "schedule": "cosine"})


@pytest.mark.parametrize(
    "layers",
    [
        "",
        "dense70 +barycentre dense3 +sum",
        "conv32 pool2 conv64 pool2/1 dense9",
        "conv17 conv33:5 pool4 dense20 +barycentre dense9",
        "pool2 conv3:2 pool2/1 pool3/2",
        "conv4:1 conv6 conv5:4 pool2/3 +sum",
        "conv9:11",
        "conv35:2 conv40 pool2 dense4",
        "conv40:1 conv33:5",
    ],
)
def test_layers(check, layers):
    for activation in ("relu", "gelu"):
        check({"layers": layers, "activation": activation, "learning_rate": 0.01})


@pytest.mark.parametrize(
    "layers",
    [
        "conv5:same:bias pool2 conv18:5/2:pad3 conv3:2/3:pad1:bias",
        "conv33:same conv40:same:bias conv20:5:same:bias globalavgpool",
        "avgpool2/1 conv7 avgpool3/2 globalpool +sum",
        "conv20 globalpool dense6",
        "conv6 batchnorm pool2 conv19 batchnorm dense20 batchnorm dense4",
        "batchnorm conv4 pool2 batchnorm +sum batchnorm dense3",
        "layernorm conv18 layernorm pool3/2 dense21 layernorm +barycentre layernorm",
        "dropout0.1 conv5 dropout0.3 pool2 +sum dropout0.2 dense30 dropout0.5",
        "res3 res7 pool2 res7 res18/2 dense9 res9 +sum res10 res4",
        "conv6 res(conv4:1 batchnorm conv6:5:same batchnorm) res(layernorm conv6:same dropout0.2) res(dense5)",
        "conv3d5:same pool3d2 conv3d18:2:pad1:bias batchnorm avgpool3d2/1 pool2",
        "pool2 conv3d4:2 res4 res6/2 dropout0.2 globalavgpool",
        "conv3d17:same avgpool2 conv6 layernorm globalpool",
    ],
)
def test_further_layers(check, layers):
    for activation in ("relu", "prelu", "silu"):
        keys = {"layers": layers, "activation": activation, "learning_rate": 0.1, "epochs": 4}
        check(keys, keys | {"epochs": 3}, inputs="layered", scalars="scalars")


def test_normalisation_and_dropout_with_large_batches_and_early_stopping(check):
    keys = {"layers": "conv40:same batchnorm dropout0.2 pool2 dense8 layernorm", "batch_size": 70, "patience": 2}
    check(keys | {"epochs": 6, "learning_rate": 0.1}, train_size=90)
    check({"layers": "dropout0.1 res21 dense8 batchnorm", "learning_rate": 0.1}, inputs="flat")


def test_warm_up(check):
    check(*[{"warmup": 0.34, "schedule": schedule, "epochs": 3} for schedule in SCHEDULES])


def test_augmentation_moves_the_cells_and_their_barycentre(check):
    for augment in ("flip_width", "flip_height", "flips", "rotations", "flips_and_rotations"):
        check({"layers": "conv4 +barycentre +sum dense5", "augment": augment}, inputs="square", scalars="scalars")
    check({"augment": "flips"})


def test_a_candidates_own_loss_and_scalings(check):
    keys = {"layers": "conv4 pool2 +sum dense5"}
    check(keys | {"loss": "mae"}, keys | {"loss": "mae", "epochs": 3}, loss="relative_rmse", weight="weight")
    check(keys | {"loss": "relative_rmse", "patience": 1, "epochs": 5}, loss="mse")
    check(keys | {"patience": 1, "epochs": 5}, loss="relative_rmse", target="pair", target_scaling="log")
    check(keys | {"target_scaling": "none"}, target_scaling="log")
    check(keys | {"cell_scaling": "sqrt"}, inputs="square")
    check(keys | {"cell_scaling": "log", "log_offset": 0.3, "augment": "flips"}, inputs="square")


def test_many_input_layers(check):
    for layers in ("conv40 pool2 dense4", "conv7:2 pool3", "conv36:5", "conv20:4 pool2/1"):
        check({"layers": layers}, inputs="deep")


def test_pooling_follows_a_prelu_whose_slopes_turn_negative(check):
    keys = {"layers": "conv20 pool3", "activation": "prelu", "optimizer": "rmsprop", "learning_rate": 0.02}
    runs = check(*[keys] * 4, inputs="layered")
    assert min(min(run["weights"][20 * 27 : 20 * 28]) for run in runs) < -0.1


@pytest.mark.parametrize("inputs", ["layered", "flat", "few"])
def test_inputs_scalars_and_weights(check, inputs):
    layers = "conv7 pool2 conv4 +barycentre dense5" if inputs == "layered" else "dense19 +sum dense5"
    keys = {"layers": layers, "learning_rate": 0.2, "epochs": 4}
    check(keys, inputs=inputs)
    check(keys | {"batch_size": 200}, inputs=inputs, scalars="scalars", weight="weight", train_size=90)


def test_losses(check):
    keys = {"layers": "conv3 pool3 dense5"}
    for loss in ("rmse", "relative_rmse", "mse", "mae", "relative_mae", "pseudo_huber"):
        check(keys, loss=loss, target="pair", weight="weight")
    check(keys, loss="relative_rmse")
    check(keys, loss="logistic", target="large", weight="weight")
    check(keys, loss="cross_entropy", target="grade", weight="weight")


def test_members_of_a_cohort_stop_and_diverge_on_their_own(check):
    keys = {"layers": "conv4 pool2 dense30", "activation": "elu", "validation_fraction": 0.3, "patience": 2}
    runs = check(
        keys | {"epochs": 30, "learning_rate": 0.05},
        keys | {"epochs": 30, "learning_rate": 1e30},
        keys | {"epochs": 2},
        keys | {"epochs": 12, "learning_rate": 0.001, "patience": 5},
    )
    assert [run["ending"] for run in runs] == ["trained", "diverged", "trained", "trained"]
    assert 2 < len(runs[0]["curve"]) < 30
    assert [len(run["curve"]) for run in runs[2:]] == [2, 12]


def test_random_architectures(check):
    generator = random.Random(7)
    checked = 0
    while checked < 12:
        words = []
        for _ in range(generator.randint(1, 3)):
            words.append(f"conv{generator.randint(1, 70)}:{generator.randint(1, 4)}")
            words += [f"pool{generator.randint(2, 3)}/{generator.randint(1, 3)}"] * generator.randint(0, 1)
        words += generator.sample(["+sum", "+barycentre", f"dense{generator.randint(2, 90)}"], generator.randint(0, 3))
        keys = {"layers": " ".join(words), "activation": generator.choice(list(ACTIVATIONS))}
        try:
            Network(keys["layers"], "relu", (3, 9, 10), 0, 1)
        except (ValueError, RuntimeError):
            continue
        check(keys | {"batch_size": generator.randint(5, 20), "learning_rate": 0.03}, inputs="layered")
        checked += 1


def test_only_a_race_on_libtorch_needs_its_module(arrays, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(f"""
        data = {{ path = "{arrays["path"]}", inputs = "image", target = "size", test_size = 30 }}
        race = {{ rule = "exhaustive", instances = 3 }}
        candidates = [{{ family = "network", layers = ["conv4 pool2 dense4", "+sum"], epochs = 2 }}]
    """)
    losses = {}
    for device in ("cpu", "torch-cpu"):
        qrace("run", study, "--log", tmp_path / f"{device}.h5", "--device", device)
        with h5py.File(tmp_path / f"{device}.h5") as log:
            losses[device] = sorted(log["runs/loss"][:])
    assert losses["torch-cpu"] == pytest.approx(losses["cpu"], rel=1e-4)

    (tmp_path / "bin").mkdir()
    shutil.copy(shutil.which("qrace"), tmp_path / "bin")
    alone = os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    qrace("run", study, "--log", tmp_path / "alone.h5", "--device", "cpu", env=alone)
    refused = qrace("run", study, "--log", tmp_path / "refused.h5", "--device", "torch-cpu", env=alone, status=2)
    assert "libqrace_torch.so" in refused.stderr
