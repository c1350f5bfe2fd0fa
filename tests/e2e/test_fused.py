"""Holds the fused GPU engine to LibTorch: in the emulator, and on a GPU where there is one."""

import random

import gpus
import h5py
import numpy as np
import pytest
from program import SHOWERS
from pytorch_network import ACTIVATIONS, OPTIMIZERS, SCHEDULES, Probe

EVENTS = 100
SHAPES = {"image": (1, 12, 11), "square": (3, 8, 8), "deep": (9, 6, 7), "flat": (21,)}
TASKS = [
    *({"target": "size", "loss": loss} for loss in ("relative_rmse", "relative_mae", "mse", "pseudo_huber")),
    *({"target": "pair", "loss": loss} for loss in ("rmse", "mae")),
    {"target": "large", "loss": "logistic"},
    {"target": "grade", "loss": "cross_entropy"},
]
RATES = {"sgd": 0.02, "rmsprop": 0.0002, "adadelta": 1}
# Between them they have every operation. Each is: inputs, layers, activation, further keys.
CHOSEN = [
    ("image", "conv5:5:same pool3 conv18:2:bias +barycentre dense7 dropout0.2", "sigmoid", {"cell_scaling": "sqrt"}),
    ("square", "conv9:pad2/2 res20/2 avgpool2/1 layernorm +barycentre", "silu", {"augment": "flips_and_rotations"}),
    ("deep", "conv3d6:same pool3d2 conv10:2 globalpool res10", "prelu", {}),
    ("flat", "dense300 dense70 dense19", "tanh", {}),
]


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    generator = np.random.default_rng(2)
    size = generator.uniform(1, 5, EVENTS)
    path = tmp_path_factory.mktemp("fused") / "events.h5"
    with h5py.File(path, "w") as file:
        for name, shape in SHAPES.items():
            file[name] = (generator.exponential(1, (*shape, EVENTS)) * size).transpose(-1, *range(len(shape)))
        file.update(size=size, large=1 * (size > 3), grade=size.astype(int) - 1, weight=generator.uniform(0, 7, EVENTS))
        file["pair"] = np.stack([size, 40 - 3 * size + generator.normal(0, 1, EVENTS)], 1)
        file["scalars"] = generator.normal(3, 1, (EVENTS, 2))
    return str(path)


@pytest.fixture(scope="module")
def reference():
    probe = Probe()
    yield probe
    probe.close()


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("kernels")


def train(data, runs, environment=None):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (environment or {}).items():
            patch.setenv(name, value)
        probe = Probe()
    answer = probe.train(data, runs, device="cuda", details=True)
    probe.close()
    assert "error" not in answer
    assert {run["engine"] for run in answer["runs"]} == {"cuda"}
    return answer["runs"]


def emulate(data, runs, cache, capability):
    """With warps in both orders, which agree to the bit unless a barrier is missing."""
    rising, falling = (
        train(data, runs, gpus.emulated(cache, capability=capability, order=order)) for order in ("rising", "falling")
    )
    assert rising == falling
    return rising


def compare(ours, theirs):
    """TF32 keeps 11 bits, and a maximum or a ReLU that it tips changes one event's gradient."""
    assert ours["ending"] == theirs["ending"] == "trained"
    assert ours["curve"] == pytest.approx(theirs["curve"], rel=0.01)
    assert ours["loss"] == pytest.approx(theirs["loss"], rel=0.02)
    start = np.array(theirs["initial_weights"])
    moved, wanted = (np.split(run["weights"] - start, theirs["tensor_ends"]) for run in (ours, theirs))
    for number, (own, other) in enumerate(zip(moved, wanted, strict=True)):
        assert np.linalg.norm(own - other) <= 0.12 * np.linalg.norm(other) + 1e-6, f"tensor {number}"


def check(reference, data, runs, run_fused):
    expected = reference.train(data, runs, device="torch-cpu", details=True)
    assert "error" not in expected
    for ours, theirs in zip(run_fused(data, runs), expected["runs"], strict=True):
        compare(ours, theirs)


def random_layers(generator, inputs):
    words = []
    if inputs != "flat":
        words += [f"conv{generator.randint(1, 40)}{generator.choice(['', ':2', ':same', ':bias', ':4:pad1'])}"]
        words += [generator.choice(["", "pool2", "pool2", "pool2/1", "pool3/2", "avgpool2"])]
        words += [
            generator.choice(["", f"conv{generator.randint(1, 40)}{generator.choice([':1', ':same', ':same/2'])}"])
        ]
        words += [generator.choice(["", "+sum", "+barycentre", "+sum +barycentre"])]
    return " ".join(words + [f"dense{generator.randint(3, 60)}" for _ in range(generator.randint(0, 2))]).strip()


def random_case(seed, events):
    """A study's data, and a cohort whose members differ in all that they may."""
    generator = random.Random(seed)
    if seed < len(CHOSEN):
        inputs, layers, activation, further = CHOSEN[seed]
    else:
        inputs = generator.choice([*SHAPES, "image", "square"])
        layers, activation, further = (
            random_layers(generator, inputs) or "dense5",
            generator.choice(list(ACTIVATIONS)),
            {},
        )
    data = {"path": events, "inputs": inputs, "train_size": 70, "test_size": 21, "holdout_size": 0} | TASKS[
        seed % len(TASKS)
    ]
    data |= {key: key for key in ("weight", "scalars") if generator.random() < 0.5}
    optimizer = list(OPTIMIZERS)[seed % len(OPTIMIZERS)]
    shared = {
        "layers": layers,
        "activation": activation,
        "optimizer": optimizer,
        "batch_size": generator.choice([13, 37]),
    }
    shared |= further | ({"patience": 1, "validation_fraction": 0.2} if seed % 3 == 1 else {})
    return data, [
        (
            member,
            shared
            | {"epochs": 2 + member, "schedule": generator.choice(list(SCHEDULES))}
            | {"learning_rate": RATES.get(optimizer, 0.002) / (1 + member), "weight_decay": 0.01 * member},
        )
        for member in range(2)
    ]


def paper_case(layers, activation):
    data = {"path": str(SHOWERS), "inputs": "deposits", "target": "energy", "loss": "relative_rmse"}
    keys = {"layers": layers, "activation": activation, "optimizer": "sgd", "batch_size": 16, "epochs": 2}
    return data | {"train_size": 28, "test_size": 12}, [(1, keys)]


MODEL_2 = ("conv32 pool2 conv64 pool2/1 +sum dense9", "relu")
MODEL_4 = ("conv32 pool2 conv64 pool4 dense64 +barycentre dense9", "prelu")


@pytest.mark.parametrize("seed", range(8))
def test_the_emulated_kernel_agrees_with_libtorch(events, reference, cache, seed):
    capability = (90, 89, 80)[seed % 3]
    check(reference, *random_case(seed, events), lambda *request: emulate(*request, cache, capability))


@pytest.mark.parametrize(("model", "capability"), [(MODEL_2, 90), (MODEL_2, 89), (MODEL_4, 80)])
def test_the_papers_models_fit_each_card(reference, cache, model, capability):
    check(reference, *paper_case(*model), lambda *request: emulate(*request, cache, capability))


@pytest.mark.parametrize("seed", range(40))
def test_the_kernel_agrees_with_libtorch_on_cuda(events, reference, seed):
    gpus.require("cuda")
    check(reference, *random_case(seed, events), train)


@pytest.mark.parametrize("model", [MODEL_2, MODEL_4])
def test_the_papers_models_agree_with_libtorch_on_cuda(reference, model):
    gpus.require("cuda")
    check(reference, *paper_case(*model), train)
